import { isMapping, valueAt } from '../../plan/json.js';
import type { Values } from '../../plan/model.js';
import { TidegateError } from '../../protocol/errors.js';

const MAX_PATH_DEPTH = 30;
const MAX_INDEX = 65_536;

type Segment = string | number;

/**
 * A `targetPath` as Flux reads it: `path=text` in the grammar of `helm --set`, where text in quotes stays text.
 * The text may be a secret, so no error repeats any of it.
 */
export function setAtPath(values: Values, path: string, text: string): Values {
  const quoted = /^(['"]).*\1$/s.test(text);
  const line = new Scanner(`${path}=${quoted ? withoutQuotes(text) : text}`);
  let result: unknown = values;
  while (!line.ended) {
    const segments = readPath(line);
    result = put(result, segments, readValue(line, quoted ? String : typed));
  }
  return isMapping(result) ? result : values;
}

function withoutQuotes(text: string): string {
  const isQuote = (at: number): boolean => text[at] === '"' || text[at] === "'";
  let [start, end] = [0, text.length];
  while (start < end && isQuote(start)) start++;
  while (start < end && isQuote(end - 1)) end--;
  return text.slice(start, end);
}

class Scanner {
  private at = 0;

  constructor(private readonly text: string) {}

  get ended(): boolean {
    return this.at >= this.text.length;
  }

  skip(char: string): boolean {
    if (this.text[this.at] !== char) return false;
    this.at++;
    return true;
  }

  /** Reads up to the first of `stops` that no backslash escapes, and consumes it. */
  until(stops: string): { text: string; stop?: string } {
    let text = '';
    while (!this.ended) {
      const char = this.text.charAt(this.at++);
      if (stops.includes(char)) return { text, stop: char };
      text += char === '\\' ? this.text.charAt(this.at++) : char;
    }
    return { text };
  }
}

function readPath(line: Scanner): Segment[] {
  const segments: Segment[] = [];
  let afterIndex = false;
  while (segments.length <= MAX_PATH_DEPTH) {
    const { text, stop } = line.until('=[,.');
    if (stop === undefined || stop === ',') throw new TidegateError('a comma ends a value there; write it as \\,');
    if (afterIndex !== (text === ''))
      throw new TidegateError('a key is empty or follows an index; write it as a.b[0].c');
    if (!afterIndex) segments.push(text);
    if (stop === '=') return segments;
    afterIndex = stop === '[';
    if (afterIndex) segments.push(readIndex(line));
  }
  throw new TidegateError(`the path is over ${MAX_PATH_DEPTH} levels deep; shorten it`);
}

function readIndex(line: Scanner): number {
  const { text } = line.until(']');
  if (/^\d+$/.test(text) && Number(text) <= MAX_INDEX) return Number(text);
  throw new TidegateError(`a list index must be a number from 0 to ${MAX_INDEX}`);
}

function readValue(line: Scanner, read: (text: string) => unknown): unknown {
  if (!line.skip('{')) return read(line.until(',').text);
  const items: unknown[] = [];
  for (;;) {
    const { text, stop } = line.until(',}');
    if (stop === undefined) throw new TidegateError('a { opens a list there; close it, or write it as \\{');
    items.push(read(text));
    if (stop === '}') break;
  }
  line.skip(',');
  return items;
}

function typed(text: string): unknown {
  const word = text.toLowerCase();
  if (word === 'null') return null;
  if (word === 'true' || word === 'false') return word === 'true';
  // As text a long number keeps its digits, and one from a Secret stays off helm's command line.
  return /^(0|[1-9]\d{0,5}|[+-]\d{1,6})$/.test(text) ? Number(text) : text;
}

function put(target: unknown, [segment, ...rest]: Segment[], value: unknown): unknown {
  if (segment === undefined) return value;
  if (typeof segment === 'string') {
    return { ...(isMapping(target) ? target : {}), [segment]: put(valueAt(target, [segment]), rest, value) };
  }
  const list: unknown[] = Array.isArray(target) ? target : [];
  return Array.from({ length: Math.max(list.length, segment + 1) }, (_, index) =>
    index === segment ? put(list[index], rest, value) : (list[index] ?? null),
  );
}
