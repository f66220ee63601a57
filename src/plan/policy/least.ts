import { Document, visit } from 'yaml';
import { plansOf } from '../fleet/cluster-plan.js';
import type { Fleet } from '../fleet/model.js';
import type { Plan } from '../model.js';
import { entryFor } from './entries.js';
import { allows } from './judge.js';
import type { Rules, Use } from './model.js';
import { POLICY_KIND, SPEC_KEYS } from './schema.js';
import { planUses, stepUses } from './uses.js';

const MAX_FLOW_WIDTH = 100;

/** All that a plan, or the plans of a fleet, ask for. */
export function allUses(given: Plan | Fleet, env: NodeJS.ProcessEnv): Use[] {
  return plansOf(given).flatMap((plan) => [...planUses(plan, env), ...plan.steps.flatMap((it) => stepUses(it, env))]);
}

/** Rules that allow these uses, and from which no entry can be taken without refusing one of them. */
export function leastRules(all: readonly Use[]): Rules {
  const uses = distinct(all);
  const rules: Record<string, unknown[]> = {};
  // URLs last, since a repository's own need no entry.
  const keys = [...new Set(uses.map(({ key }) => key))].sort((a, b) => Number(isUrlKey(a)) - Number(isUrlKey(b)));
  for (const key of keys) {
    const own = uses.filter((use) => use.key === key);
    const isAllowed = (use: Use, entries: unknown[]): boolean => allows({ ...rules, [key]: entries }, use, String);
    let entries = distinct(own.map(entryFor));
    for (const entry of entries) {
      const others = entries.filter((other) => other !== entry);
      if (own.every((use) => !isAllowed(use, [entry]) || isAllowed(use, others))) entries = others;
    }
    if (entries.length > 0) rules[key] = entries;
  }
  return rules;
}

/** The document that `readPolicyText` reads as these rules. */
export function policyDocumentOf(rules: Rules): object {
  const urls = Object.entries(rules).flatMap(([key, entries]) => (isUrlKey(key) ? [[key.slice(5), entries]] : []));
  const lists: Record<string, unknown> = {
    ...rules,
    nodes: rules.nodes?.map((entry) => ({ ...entry, selector: entry.selector || '*' })),
    urls: urls.length > 0 ? Object.fromEntries(urls) : undefined,
  };
  const spec: unknown = Object.fromEntries(SPEC_KEYS.map((key) => [key, lists[key]]));
  return JSON.parse(JSON.stringify({ apiVersion: 'tidegate/v1', kind: POLICY_KIND, spec })) as object;
}

export function policyTextOf(rules: Rules, comments: readonly string[]): string {
  const document = new Document(policyDocumentOf(rules), { aliasDuplicateObjects: false });
  visit(document, {
    Seq(_, list) {
      const items = list.toJSON();
      list.flow = items.every((item) => typeof item === 'string') && items.join(', ').length < MAX_FLOW_WIDTH - 20;
    },
  });
  document.commentBefore = comments.map((line) => ` ${line}`).join('\n');
  return document.toString({ lineWidth: 0, flowCollectionPadding: false });
}

function isUrlKey(key: string): boolean {
  return key.startsWith('urls.');
}

function distinct<T>(items: readonly T[]): T[] {
  return [...new Map(items.map((item) => [JSON.stringify(item), item])).values()];
}
