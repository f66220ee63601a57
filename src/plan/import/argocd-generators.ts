import { posix } from 'node:path';
import { matchesGlob } from '../glob.js';
import { entriesOf, isMapping, valueAt } from '../json.js';
import type { Path } from '../validation.js';
import { entryKey, folderAt, LOCAL_CLUSTER, LOCAL_SERVER, wordAt } from './argocd-sources.js';

// The generators of an ApplicationSet, as far as they can be worked out from files.

const MAX_PARAMETER_SETS = 1000;

export interface Parameter {
  value: string;
  /** Where the ApplicationSet has it, as `via.git.field` spells that. */
  field?: string;
}

/** By their names with dots, as `values.version`. */
export type Parameters = ReadonlyMap<string, Parameter>;

export interface Generated {
  sets: Parameters[];
  /** The kinds of generator that make, or may make, more than these. */
  unknown: string[];
}

/** `folders` are those of the repository that hold a chart. */
export function generate(generator: unknown, field: string, folders: readonly string[]): Generated {
  const kind = Object.keys(isMapping(generator) ? generator : {}).find((key) => key !== 'selector') ?? 'empty';
  const body = valueAt(generator, [kind]);
  const { sets, unknown } = generateKind(kind, body, `${field}.${kind}`, folders);
  const values = flatten(valueAt(body, ['values']), 'values', `${field}.${kind}.values`);
  const selector = valueAt(generator, ['selector']);
  return {
    sets: sets
      .map((set) => new Map([...set, ...values.map(([name, it]) => [name, resolved(it, set)] as const)]))
      .filter((set) => isSelected(selector, set)),
    unknown,
  };
}

function generateKind(kind: string, body: unknown, field: string, folders: readonly string[]): Generated {
  if (kind === 'list') {
    const elements = entriesOf(valueAt(body, ['elements']));
    const sets = elements.map(
      (it, index) => new Map(flatten(it, '', `${field}.elements.${entryKey(elements, index)}`)),
    );
    return { sets, unknown: wordAt(body, 'elementsYaml') ? ['elementsYaml'] : [] };
  }
  if (kind === 'git' && valueAt(body, ['directories'])) return { sets: directories(body, folders), unknown: [] };
  if (kind === 'clusters') {
    // Argo CD's own cluster has no Secret, so only a generator without a selector is sure to take it.
    const local = new Map(flatten({ name: LOCAL_CLUSTER, nameNormalized: LOCAL_CLUSTER, server: LOCAL_SERVER }, ''));
    const isSelective = Object.keys(valueAt(body, ['selector']) ?? {}).length > 0;
    return { sets: isSelective ? [] : [local], unknown: [kind] };
  }
  if (kind !== 'matrix' && kind !== 'merge') return { sets: [], unknown: [kind] };
  const parts = entriesOf(valueAt(body, ['generators'])).map((it, index) =>
    generate(it, `${field}.generators.${index}`, folders),
  );
  const [first = [], ...others] = parts.map(({ sets }) => sets);
  const unknown = parts.flatMap((it) => it.unknown);
  if (kind === 'matrix') return { sets: product(first, others[0] ?? []), unknown };
  // What is not known may override any parameter.
  if (parts.slice(1).some((it) => it.unknown.length > 0)) return { sets: [], unknown };
  return { sets: merge(first, others.flat(), entriesOf(valueAt(body, ['mergeKeys'])).map(String)), unknown };
}

function product(first: Parameters[], second: Parameters[]): Parameters[] {
  const pairs = first.slice(0, Math.ceil(MAX_PARAMETER_SETS / Math.max(second.length, 1)));
  return pairs.flatMap((a) =>
    second.map((b) => new Map([...[...b].map(([name, it]) => [name, resolved(it, a)] as const), ...a])),
  );
}

function merge(base: Parameters[], overrides: Parameters[], keys: string[]): Parameters[] {
  return base.map((set) => {
    const fitting = overrides.filter((other) => keys.every((key) => other.get(key)?.value === set.get(key)?.value));
    return new Map([set, ...fitting].flatMap((it) => [...it]));
  });
}

function directories(body: unknown, folders: readonly string[]): Parameters[] {
  const rules = entriesOf(valueAt(body, ['directories']));
  const prefix = wordAt(body, 'pathParamPrefix');
  const above = folders.flatMap((it) => it.split('/').map((_, end, parts) => parts.slice(0, end + 1).join('/')));
  return [...new Set(above)]
    .filter((folder) => {
      const fitting = rules.filter((rule) => matchesGlob(folderAt(wordAt(rule, 'path')).replace(/\*+/g, '*'), folder));
      return fitting.length > 0 && !fitting.some((rule) => valueAt(rule, ['exclude']) === true);
    })
    .map((path) => {
      const basename = posix.basename(path);
      const segments = path.split('/');
      const basenameNormalized = basename.toLowerCase().replace(/[^-a-z\d.]/g, '-');
      const root = prefix ? `${prefix}.path` : 'path';
      const named = flatten({ path, basename, basenameNormalized, segments, ...segments }, root);
      return new Map([...named, [root, { value: path }]]);
    });
}

function isSelected(selector: unknown, set: Parameters): boolean {
  const labels = Object.entries(valueAt(selector, ['matchLabels']) ?? {});
  return (
    labels.every(([key, value]) => set.get(key)?.value === String(value)) &&
    entriesOf(valueAt(selector, ['matchExpressions'])).every((expression) => {
      const value = set.get(wordAt(expression, 'key'))?.value;
      const operator = wordAt(expression, 'operator');
      if (operator.includes('Exist')) return (value !== undefined) === (operator === 'Exists');
      return entriesOf(valueAt(expression, ['values'])).includes(value) === (operator === 'In');
    })
  );
}

function flatten(value: unknown, name: string, field?: string): [string, Parameter][] {
  if (typeof value === 'string' || typeof value === 'number' || typeof value === 'boolean')
    return [[name, { value: String(value), field }]];
  return Object.entries(value ?? {}).flatMap(([key, entry]) =>
    flatten(entry, name ? `${name}.${key}` : key, field && `${field}.${key}`),
  );
}

/** A value that is another parameter is written where that one is. */
function resolved(parameter: Parameter, set: Parameters): Parameter {
  if (!parameter.value.includes('{{')) return parameter;
  return set.get(soleParameterIn(parameter.value) ?? '') ?? { value: render(parameter.value, set) };
}

const PLACEHOLDER = /\{\{-?([^{}]*?)-?\}\}/g;

/** The parameter that a placeholder names, in either template language. Undefined for functions and pipes. */
function nameIn(expression: string): string | undefined {
  const text = expression.trim();
  const [, base, keys = ''] = /^index\s+\.(\S*)((?:\s+(?:\d+|"[^"]*"))+)$/.exec(text) ?? [];
  if (base !== undefined) return [base, ...keys.replaceAll('"', '').trim().split(/\s+/)].filter(Boolean).join('.');
  return /^[\w./[\]-]+$/.test(text) ? text.replace(/^\./, '').replace(/\[(\d+)\]/g, '.$1') : undefined;
}

/** The parameter that is the whole of a text. */
export function soleParameterIn(text: string): string | undefined {
  const [match, more] = text.matchAll(PLACEHOLDER);
  return match?.[0] === text.trim() && !more ? nameIn(match[1] ?? '') : undefined;
}

/** Placeholders that cannot be filled stay as they are. */
export function render(text: string, set: Parameters): string {
  return text.replace(PLACEHOLDER, (whole, expression: string) => set.get(nameIn(expression) ?? '')?.value ?? whole);
}

/** Every place under the generators that gives a parameter, also in those that cannot be worked out. */
export function placesOf(generators: unknown, name: string, at: Path = ['spec', 'generators']): Parameter[] {
  return entriesOf(generators).flatMap((generator, index) =>
    Object.entries(isMapping(generator) ? generator : {}).flatMap(([kind, body]) => {
      const field = [...at, index, kind].join('.');
      const own = [new Map(flatten(valueAt(body, ['values']), 'values', `${field}.values`))];
      const sets = kind === 'list' ? generateKind(kind, body, field, []).sets : own;
      const nested = placesOf(valueAt(body, ['generators']), name, [field, 'generators']);
      return [...sets.flatMap((set) => set.get(name) ?? []), ...nested];
    }),
  );
}
