import * as z from 'zod';
import { entriesOf, isMapping, sizeOf, valueAt } from './json.js';
import { formatSize, LIMITS } from './limits.js';
import { formatPath, InvalidDocument, type ValidationIssue, type Path, quote } from './validation.js';
import { fillItem } from './placeholders.js';
import { check } from './schema/check.js';
import { groupOf, item } from './schema/document.js';

/** A step as it was written, but with `{{item}}` filled in. */
export interface UnrolledStep {
  written: unknown;
  path: Path;
  /** `group/item/`, or empty. */
  prefix: string;
}

const STEPS: Path = ['spec', 'steps'];
const group = groupOf(z.unknown());

export function tooLarge(): InvalidDocument {
  const message = `the plan is larger than the limit of ${formatSize(LIMITS.planBytes)}, as JSON with its groups unrolled. Move values to valuesFiles or valuesFrom, or split the plan.`;
  return new InvalidDocument([{ path: [], message }]);
}

/** The steps in the order in which they run. */
export function unrollSteps(document: unknown, issues: ValidationIssue[], kinds: string[]): UnrolledStep[] {
  const entries = entriesOf(valueAt(document, STEPS));
  refuseOverflow(entries, kinds);
  findRepeats(namesOf(entries, kinds), (index) => [...STEPS, index, 'name'], issues);
  return entries.flatMap((written, index) => {
    const path = [...STEPS, index];
    return isGroup(written, kinds) ? unrollGroup(written, path, issues, kinds) : [{ written, path, prefix: '' }];
  });
}

function isGroup(entry: unknown, kinds: string[]): boolean {
  return isMapping(entry) && ('for' in entry || 'steps' in entry) && !kinds.some((kind) => kind in entry);
}

function nameOf(step: unknown): unknown {
  return valueAt(step, ['name']);
}

/** Groups may share a name if they share no item, since their steps' names then still differ. */
function namesOf(entries: unknown[], kinds: string[]): unknown[] {
  const itemsOf = (entry: unknown): string[] => (isGroup(entry, kinds) ? listAt(entry, 'for').map(String) : []);
  const areApart = (a: string[], b: string[]): boolean => a.length * b.length > 0 && !a.some((it) => b.includes(it));
  return entries.map((entry, index) => {
    const namesakes = entries.slice(0, index).filter((other) => nameOf(other) === nameOf(entry));
    const isDistinct = namesakes.length > 0 && namesakes.every((other) => areApart(itemsOf(entry), itemsOf(other)));
    return isDistinct ? undefined : nameOf(entry);
  });
}

function listAt(entry: unknown, key: 'for' | 'steps'): unknown[] {
  return entriesOf(valueAt(entry, [key]));
}

/** Judged before anything is unrolled, so that a small file cannot ask for much work. */
function refuseOverflow(entries: unknown[], kinds: string[]): void {
  let [count, bytes] = [0, 0];
  for (const entry of entries) {
    const times = isGroup(entry, kinds) ? Math.max(listAt(entry, 'for').length, 1) : 1;
    const steps = isGroup(entry, kinds) ? listAt(entry, 'steps') : [entry];
    count += times * Math.max(steps.length, 1);
    bytes += times * sizeOf(steps);
  }
  if (count > LIMITS.steps) {
    const message = `there are ${count} steps, with groups unrolled, and the limit is ${LIMITS.steps}. Split the plan.`;
    throw new InvalidDocument([{ path: STEPS, message }]);
  }
  if (bytes > LIMITS.planBytes) throw tooLarge();
}

function unrollGroup(written: unknown, path: Path, issues: ValidationIssue[], kinds: string[]): UnrolledStep[] {
  const name = check(group, written, path, issues)?.name;
  const items = listAt(written, 'for').map((entry) => item.safeParse(entry).data);
  findRepeats(items, (index) => [...path, 'for', index], issues);

  return items.flatMap((value) => {
    if (value === undefined) return [];
    const steps = listAt(written, 'steps').map((step) => fillItem(step, value));
    findRepeats(steps.map(nameOf), (index) => [...path, 'steps', index, 'name'], issues);
    return steps.flatMap((step, index) => {
      const at = [...path, 'steps', index];
      if (!isGroup(step, kinds)) return [{ written: step, path: at, prefix: `${name}/${value}/` }];
      issues.push({ path: at, message: 'a group cannot hold another group. Write its steps out.' });
      return [];
    });
  });
}

function findRepeats(names: unknown[], pathOf: (index: number) => Path, issues: ValidationIssue[]): void {
  const texts = names.map((name) =>
    typeof name === 'string' || typeof name === 'number' ? String(name).trim() : undefined,
  );
  for (const [index, text] of texts.entries()) {
    const first = texts.indexOf(text);
    if (text === undefined || first === index) continue;
    const message = `${quote(text)} is a duplicate of ${formatPath(pathOf(first))}. Names identify steps, so make each one different.`;
    issues.push({ path: pathOf(index), message });
  }
}
