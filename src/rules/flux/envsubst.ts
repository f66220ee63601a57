import { matchesGlob } from '../../plan/glob.js';

const MAX_DEPTH = 16;
const HEAD = /\$\{(#?)([\p{L}\p{N}_]+)(:[=?+-]|[=:]|,,?|\^\^?|##?|%%?|\/[/#%]?|(?=\}))/uy;
const DEFAULTS = new Set(['=', ':=', ':-', ':?', ':+']);

/** A variable's value: null if it is known to be unset, and undefined if that cannot be known. */
export type Lookup = (name: string) => string | null | undefined;

interface Expansion {
  /** Undefined if it cannot be known. */
  value: string | undefined;
  end: number;
}

/**
 * Substitutes as Flux's `postBuild` does: only `${...}`, with `$$` for a dollar. Undefined if a variable is unknown, or
 * unset without a default, or if Flux could not parse the text.
 */
export function envsubst(text: string, lookup: Lookup): string | undefined {
  let result = '';
  for (let at = 0; at < text.length;) {
    const isVariable = text.startsWith('${', at);
    const { value, end } = isVariable
      ? expand(text, at, lookup, 0)
      : { value: text[at], end: at + (text.startsWith('$$', at) ? 2 : 1) };
    if (value === undefined) return undefined;
    result += value;
    at = end;
  }
  return result;
}

function expand(text: string, start: number, lookup: Lookup, depth: number): Expansion {
  HEAD.lastIndex = start;
  const [head, length, name = '', operator = ''] = HEAD.exec(text) ?? [];
  if (head === undefined || depth > MAX_DEPTH) return { value: undefined, end: text.length };
  const { value: argument, end } = argumentAt(text, start + head.length, lookup, depth);
  const value = lookup(name);
  // Unlike a shell, Flux takes `:?` and `:+` for defaults too.
  if (DEFAULTS.has(operator)) return { value: value === undefined ? undefined : value || argument, end };
  if (typeof value !== 'string' || argument === undefined) return { value: undefined, end };
  return { value: length ? String(Buffer.byteLength(value)) : applied(operator, value, argument), end };
}

/** The text up to the closing brace, with its own variables expanded. */
function argumentAt(text: string, start: number, lookup: Lookup, depth: number): Expansion {
  const parts: (string | undefined)[] = [];
  let at = start;
  while (at < text.length && text[at] !== '}') {
    const part = text.startsWith('${', at) ? expand(text, at, lookup, depth + 1) : { value: text[at], end: at + 1 };
    parts.push(part.value);
    at = part.end;
  }
  return { value: at >= text.length || parts.includes(undefined) ? undefined : parts.join(''), end: at + 1 };
}

function applied(operator: string, value: string, argument: string): string | undefined {
  if (operator === '') return value;
  if (operator === ':') return substring(value, argument);
  if (operator.startsWith('/')) return replaced(operator, value, argument);
  if (/^[#%]/.test(operator)) return trimmed(operator, value, argument);
  const count = operator.length === 1 ? 1 : value.length;
  const changed = value.slice(0, count);
  return (operator.startsWith('^') ? changed.toUpperCase() : changed.toLowerCase()) + value.slice(count);
}

function substring(value: string, argument: string): string {
  const [, offset, length] = /^([-+]?\d+)(?::+(\d+))?$/.exec(argument) ?? [];
  if (offset === undefined) return value;
  return value.slice(Number(offset)).slice(0, length === undefined ? undefined : Number(length));
}

/** What is replaced is plain text, and no pattern. */
function replaced(operator: string, value: string, argument: string): string | undefined {
  const parts = /^((?:\\.|[^/\\])+)\/+(.*)$/s.exec(argument)?.slice(1);
  const [old, fresh = ''] = parts?.map((part) => part.replace(/\\([/\\])/g, '$1')) ?? [];
  if (old === undefined) return undefined;
  if (operator === '//') return value.split(old).join(fresh);
  if (operator === '/') return value.replace(old, () => fresh);
  if (fresh === '') return value;
  if (operator === '/#') return value.startsWith(old) ? fresh + value.slice(old.length) : value;
  return value.endsWith(old) ? value.slice(0, -old.length) + fresh : value;
}

function trimmed(operator: string, value: string, pattern: string): string {
  const lengths = Array.from(value, (_, index) => index + 1);
  const isPrefix = operator.startsWith('#');
  // Here a star also fits a slash.
  const fits = (count: number): boolean =>
    matchesGlob(
      pattern.replaceAll('/', '\0'),
      (isPrefix ? value.slice(0, count) : value.slice(-count)).replaceAll('/', '\0'),
    );
  const count = (operator.length === 1 ? lengths.find(fits) : lengths.findLast(fits)) ?? 0;
  return isPrefix ? value.slice(count) : value.slice(0, value.length - count);
}
