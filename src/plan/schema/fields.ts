import * as z from 'zod';
import { formatDuration, parseDuration } from '../../protocol/duration.js';
import { UsageError } from '../../protocol/errors.js';
import { isMapping, type Mapping } from '../json.js';
import { LIMITS } from '../limits.js';
import { quote } from '../validation.js';
import { simplify, suggest } from '../suggest.js';

type JsonSchema = z.core.JSONSchema.JSONSchema;
export type Field<T> = z.ZodType<T, unknown>;

/**
 * A value that is read by a function, which throws UsageError. People spell values in more ways than JSON Schema can
 * say, so `shape` describes the usual ones, for editors; its `title` names the type in the reference.
 */
export function field<T>(shape: JsonSchema, read: (value: unknown) => T): Field<T> {
  return z
    .unknown()
    .meta(shape)
    .transform((value, context) => {
      try {
        return read(value);
      } catch (error) {
        if (!(error instanceof UsageError)) throw error;
        context.issues.push({ code: 'custom', input: value, message: error.message });
        return z.NEVER;
      }
    });
}

/** A field that is read from text that is not empty. */
export function textField<T>(title: string, read: (text: string) => T): Field<T> {
  return field({ title, type: ['string', 'number'] }, (value) => {
    const text = readText(value).trim();
    if (text === '') throw new UsageError('this is empty. Give it a value.');
    return read(text);
  });
}

export function readText(value: unknown): string {
  if (value === null) throw new UsageError('this has no value. Give it one, or remove it.');
  if (typeof value === 'number' && !Number.isInteger(value)) {
    throw new UsageError(`${value} is a number, so its spelling is lost (1.10 becomes 1.1). Put it in quotes.`);
  }
  if (typeof value !== 'string' && typeof value !== 'number' && typeof value !== 'boolean') {
    throw new UsageError(
      `expected text, but found ${quote(value)}. Write one value, in quotes if it has brackets or ": ".`,
    );
  }
  const text = String(value);
  if (text.length > LIMITS.textLength)
    throw new UsageError(`this is over ${LIMITS.textLength} characters. Shorten it.`);
  if (text.includes('\0')) throw new UsageError('this holds a NUL character. Remove it.');
  return text;
}

export const text = textField('text', (value) => value);

/** Text that is kept exactly, and may be empty. */
export const verbatim = field({ title: 'text', type: ['string', 'number', 'boolean'] }, readText);

export function matching(title: string, pattern: RegExp, remedy: string): Field<string> {
  return textField(title, (value) => {
    if (pattern.test(value)) return value;
    throw new UsageError(`${quote(value)} is not a valid ${title}. ${remedy}`);
  });
}

export const flag = field({ type: 'boolean' }, (value) => {
  const word = typeof value === 'string' || typeof value === 'boolean' ? String(value).trim().toLowerCase() : '';
  if (['true', 'yes', 'on', 'y'].includes(word)) return true;
  if (['false', 'no', 'off', 'n'].includes(word)) return false;
  throw new UsageError(`${quote(value)} is neither true nor false. Use one of them.`);
});

export function choice<const T extends string>(...words: T[]): Field<T> {
  return field({ enum: words }, (value) => {
    const word = words.find((known) => typeof value === 'string' && simplify(known) === simplify(value));
    if (word !== undefined) return word;
    throw new UsageError(`${quote(value)} is not allowed here. ${suggest(value, words)}`);
  });
}

export function wholeNumber(minimum: number, maximum: number): Field<number> {
  return field({ type: 'integer', minimum, maximum }, (value) => {
    const number = typeof value === 'string' && /^\s*\d+\s*$/.test(value) ? Number(value) : value;
    if (typeof number === 'number' && Number.isInteger(number) && number >= minimum && number <= maximum) return number;
    throw new UsageError(`${quote(value)} is not allowed here. Use a whole number from ${minimum} to ${maximum}.`);
  });
}

export function durationWithin(leastMs: number, mostMs = Infinity): Field<number> {
  return textField('duration', (value) => {
    const ms = parseDuration(value);
    if (ms === undefined && /^\d+$/.test(value))
      throw new UsageError(`${value} has no unit. Write ${value}s, ${value}m or ${value}h.`);
    if (ms === undefined)
      throw new UsageError(`${quote(value)} is not a duration of up to ten years. Write it as 90s, 1h30m or 2d.`);
    if (ms < leastMs) throw new UsageError(`${quote(value)} is too short. Use at least ${formatDuration(leastMs)}.`);
    if (ms > mostMs) throw new UsageError(`${quote(value)} is too long. Use at most ${formatDuration(mostMs)}.`);
    return ms;
  });
}

export const duration = durationWithin(0);

/** Zero is refused, because other tools read it as "no limit". */
export const timeLimit = durationWithin(1);

/** A mapping that is passed on as it is. A key with nothing after it is an empty one. */
export const anyMapping = field({ type: 'object' }, (value): Mapping => {
  if (value === null || isMapping(value)) return value ?? {};
  throw new UsageError(`expected a mapping, but found ${quote(value)}. Write "key: value" pairs.`);
});
