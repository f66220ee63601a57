import * as z from 'zod';
import { isMapping } from '../json.js';
import { LIMITS } from '../limits.js';
import { listOf } from '../suggest.js';
import type { Field } from './fields.js';

/** What a rule about several keys sees. It runs even when some of them are wrong, so that all errors show at once. */
export interface Keys<T> {
  /** The keys that were read without an error. */
  valid: Partial<T>;
  has: (key: keyof T & string) => boolean;
  /** Without a key, the complaint is about the whole mapping. */
  complain: (message: string, key?: keyof T & string) => void;
}

type Block<Shape extends z.ZodRawShape> = z.ZodObject<Shape, z.core.$strict>;

/** A mapping with known keys. The issue for an unknown key carries the known ones as its message. */
export function block<Shape extends z.ZodRawShape>(
  shape: Shape,
  rule?: (keys: Keys<z.output<Block<Shape>>>) => void,
): Block<Shape> {
  const error = (issue: { code?: string }): string | undefined =>
    issue.code === 'unrecognized_keys' ? Object.keys(shape).join(' ') : undefined;
  const object = z.strictObject(shape, { error });
  if (!rule) return object;
  return object.superRefine(
    (value, context) => {
      const wrong = new Set(context.issues.map((issue) => issue.path?.[0]));
      const given = Object.entries(value).filter(([, entry]) => entry !== undefined);
      rule({
        valid: Object.fromEntries(given.filter(([key]) => !wrong.has(key))) as Partial<typeof value>,
        has: (key) => wrong.has(key) || given.some(([name]) => name === key),
        complain: (message, key) => context.addIssue({ code: 'custom', message, path: key ? [key] : [] }),
      });
    },
    { when: ({ value }) => isMapping(value) },
  );
}

export function exactlyOne<T>({ has, complain }: Keys<T>, ...keys: (keyof T & string)[]): void {
  const given = keys.filter(has);
  if (given.length === 0) complain(`this needs ${listOf(keys, 'or')}. Add one of them.`);
  if (given.length > 1) complain(`${listOf(given, 'and')} cannot be used together. Keep one.`, given[1]);
}

export function list<T>(entry: Field<T>, most: number = LIMITS.listEntries): z.ZodArray<Field<T>> {
  return z.array(entry).max(most, `this has more than ${most} entries. Use fewer.`);
}

/** A list that may be left out, or left empty, as when all its entries are commented out. */
export function optionalList<T>(entry: Field<T>, most?: number): Field<T[] | undefined> {
  return list(entry, most)
    .nullish()
    .transform((entries) => entries ?? undefined);
}

/** A word, or else a list or a mapping. Errors are reported for the form that was written. */
export function either<A, B>(word: Field<A>, structure: Field<B>): Field<A | B> {
  return z.union([word, structure]);
}
