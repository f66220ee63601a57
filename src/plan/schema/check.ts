import type * as z from 'zod';
import { isMapping, valueAt } from '../json.js';
import { LIMITS } from '../limits.js';
import { formatPath, type ValidationIssue, type Path, quote } from '../validation.js';
import { didYouMean, listOf, nearest, simplify } from '../suggest.js';
import type { Field } from './fields.js';

type ZodIssue = z.core.$ZodIssue;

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

/** Reads a value that is found at `at`, and adds what is wrong with it to `issues`. */
export function check<T>(schema: Field<T>, value: unknown, at: Path, issues: ValidationIssue[]): T | undefined {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const zodIssues = result.error.issues.flatMap((zodIssue) => flatten(zodIssue, value));
  const misspelt = new Set(zodIssues.flatMap((zodIssue) => meantPaths(zodIssue, value)));
  for (const zodIssue of zodIssues) {
    // A key that is only misspelt is not also missing.
    if (misspelt.has(formatPath(zodIssue.path as Path)) && zodIssue.code !== 'unrecognized_keys') continue;
    for (const issue of explain(zodIssue, value)) issues.push({ ...issue, path: [...at, ...issue.path] });
  }
  return undefined;
}

function flatten(zodIssue: ZodIssue, root: unknown): ZodIssue[] {
  if (zodIssue.code !== 'invalid_union') return [zodIssue];
  const value = valueAt(root, zodIssue.path as Path);
  // A union is of a word and a structure, or of a mapping and a list of those.
  const isSecond = Array.isArray(value) || (isMapping(value) && !takesMapping(zodIssue.errors[0] ?? []));
  const written = zodIssue.errors[isSecond ? 1 : 0] ?? [];
  return written.flatMap((inner) => flatten({ ...inner, path: [...zodIssue.path, ...inner.path] }, root));
}

/** A word's field refuses a mapping as a whole, where a block finds fault with its keys. */
function takesMapping(zodIssues: ZodIssue[]): boolean {
  return zodIssues.some(({ code, path }) => code === 'unrecognized_keys' || path.length > 0);
}

function meantKey(key: string, known: string[]): string | undefined {
  const synonym = SYNONYMS.get(simplify(key));
  return synonym !== undefined && known.includes(synonym) ? synonym : nearest(key, known);
}

function meantPaths(zodIssue: ZodIssue, root: unknown): string[] {
  if (zodIssue.code !== 'unrecognized_keys') return [];
  return zodIssue.keys
    .slice(0, LIMITS.errorsShown)
    .flatMap((key) => meantKey(key, zodIssue.message.split(' ')) ?? [])
    .map((key) => [...(zodIssue.path as Path), key])
    .filter((path) => valueAt(root, path) === undefined)
    .map(formatPath);
}

function explain(zodIssue: ZodIssue, root: unknown): ValidationIssue[] {
  const path = zodIssue.path as Path;
  if (zodIssue.code === 'unrecognized_keys') {
    return zodIssue.keys.map((key, index) => ({
      path: [...path, key],
      inKey: true,
      message: index < LIMITS.errorsShown ? unknownKey(key, zodIssue.message.split(' ')) : 'unknown key. Remove it.',
    }));
  }
  if (zodIssue.code === 'invalid_key') {
    return [{ path, inKey: true, message: 'this is not a label key. Write it as name or example.com/name.' }];
  }
  const value = valueAt(root, path);
  if (value === undefined && path.length > 0)
    return [{ path, message: `this key is required, but missing. Add ${path.at(-1)}.` }];
  if (zodIssue.code === 'invalid_type' && zodIssue.message.startsWith('Invalid input')) {
    const [expected, remedy] =
      zodIssue.expected === 'array'
        ? ['a list', 'Put it in [brackets], or begin each entry with "- ".']
        : ['a mapping', 'Write "key: value" pairs, and check their indentation.'];
    return [
      {
        path,
        message: `expected ${expected}, but found ${typeof value === 'string' ? 'text' : quote(value)}. ${remedy}`,
      },
    ];
  }
  return [{ path, message: zodIssue.message }];
}

function unknownKey(key: string, known: string[]): string {
  if (NOT_BUILT.includes(key)) return `${key} is not supported by this version of Tidegate. Remove it.`;
  const meant = meantKey(key, known);
  return `unknown key ${quote(key)}. ${meant ? didYouMean(meant) : `The keys here are ${listOf(known, 'and')}.`}`;
}
