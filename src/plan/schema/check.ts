import type * as z from 'zod';
import { valueAt } from '../json.js';
import { LIMITS } from '../limits.js';
import { formatPath, type Mistake, type Path, quote } from '../validation.js';
import { didYouMean, listOf, nearest, simplify } from '../suggest.js';
import type { Field } from './fields.js';

type Issue = z.core.$ZodIssue;

/** Keys of the format that this release cannot honour. */
const NOT_BUILT = ['via'];

/** What other tools call the same thing. */
const SYNONYMS = new Map(
  Object.entries({
    start: 'from',
    starttime: 'from',
    end: 'to',
    endtime: 'to',
    until: 'to',
    tz: 'timeZone',
    zone: 'timeZone',
    schedule: 'cron',
    nodeselector: 'selector',
    labelselector: 'selector',
    repo: 'repository',
    url: 'repository',
    releasename: 'name',
    parallelism: 'concurrency',
    deletelocaldata: 'deleteEmptyDirData',
    expression: 'expr',
    cmd: 'command',
    message: 'reason',
    items: 'for',
    foreach: 'for',
    stops: 'path',
    notifications: 'notify',
    maintenancewindows: 'windows',
  }),
);

/** Reads a value that is found at `at`, and adds what is wrong with it to `mistakes`. */
export function check<T>(schema: Field<T>, value: unknown, at: Path, mistakes: Mistake[]): T | undefined {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const issues = result.error.issues.flatMap((issue) => flatten(issue, value));
  const misspelt = new Set(issues.flatMap((issue) => meantPaths(issue, value)));
  for (const issue of issues) {
    // A key that is only misspelt is not also missing.
    if (misspelt.has(formatPath(issue.path as Path)) && issue.code !== 'unrecognized_keys') continue;
    for (const mistake of explain(issue, value)) mistakes.push({ ...mistake, path: [...at, ...mistake.path] });
  }
  return undefined;
}

function flatten(issue: Issue, root: unknown): Issue[] {
  if (issue.code !== 'invalid_union') return [issue];
  const value = valueAt(root, issue.path as Path);
  const written = issue.errors[typeof value === 'object' && value !== null ? 1 : 0] ?? [];
  return written.flatMap((inner) => flatten({ ...inner, path: [...issue.path, ...inner.path] }, root));
}

function meantKey(key: string, known: string[]): string | undefined {
  const synonym = SYNONYMS.get(simplify(key));
  return synonym !== undefined && known.includes(synonym) ? synonym : nearest(key, known);
}

function meantPaths(issue: Issue, root: unknown): string[] {
  if (issue.code !== 'unrecognized_keys') return [];
  return issue.keys
    .slice(0, LIMITS.errorsShown)
    .flatMap((key) => meantKey(key, issue.message.split(' ')) ?? [])
    .map((key) => [...(issue.path as Path), key])
    .filter((path) => valueAt(root, path) === undefined)
    .map(formatPath);
}

function explain(issue: Issue, root: unknown): Mistake[] {
  const path = issue.path as Path;
  if (issue.code === 'unrecognized_keys') {
    return issue.keys.map((key, index) => ({
      path: [...path, key],
      inKey: true,
      message: index < LIMITS.errorsShown ? unknownKey(key, issue.message.split(' ')) : 'unknown key. Remove it.',
    }));
  }
  if (issue.code === 'invalid_key') {
    return [{ path, inKey: true, message: 'this is not a label key. Write it as name or example.com/name.' }];
  }
  const value = valueAt(root, path);
  if (value === undefined && path.length > 0)
    return [{ path, message: `this key is required, but missing. Add ${path.at(-1)}.` }];
  if (issue.code === 'invalid_type' && issue.message.startsWith('Invalid input')) {
    const [expected, remedy] =
      issue.expected === 'array'
        ? ['a list', 'Put it in [brackets], or begin each entry with "- ".']
        : ['a mapping', 'Write "key: value" pairs, and check their indentation.'];
    return [
      {
        path,
        message: `expected ${expected}, but found ${typeof value === 'string' ? 'text' : quote(value)}. ${remedy}`,
      },
    ];
  }
  return [{ path, message: issue.message }];
}

function unknownKey(key: string, known: string[]): string {
  if (NOT_BUILT.includes(key)) return `${key} is not supported by this version of Tidegate. Remove it.`;
  const meant = meantKey(key, known);
  return `unknown key ${quote(key)}. ${meant ? didYouMean(meant) : `The keys here are ${listOf(known, 'and')}.`}`;
}
