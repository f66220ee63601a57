import { stripVTControlCharacters } from 'node:util';

export const REDACTED = '[redacted]';

/** Shorter values, like these words, are everywhere: hiding them would garble a log and hide nothing. */
const MIN_SECRET_LENGTH = 3;
const COMMON_WORDS = new Set(['true', 'false', 'null', 'yes', 'off', '---']);
/** A value shorter than this is hidden only where it stands alone, not inside a longer word or number. */
const MIN_LENGTH_INSIDE_WORDS = 6;
const MIN_FRAGMENT_LENGTH = 8;
const WORD_CHARACTER = /[\p{L}\p{N}]/u;
const UNPRINTABLE = /[^\P{Cc}\n\t]|[\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;
const GO_ESCAPES: Record<string, string> = { '0007': '\\a', '000b': '\\v' };

/** Hides secrets in text, also in the encodings in which programs tend to print them. */
export class Redactor {
  readonly #secrets = new Set<string>();
  readonly #forms = new Set<string>();

  constructor(secrets: Iterable<string> = []) {
    for (const secret of secrets) this.add(secret);
  }

  add(secret: string): void {
    if (this.#secrets.has(secret) || !isWorthHiding(secret.trim())) return;
    this.#secrets.add(secret);
    const lines = secret.split(/\r?\n/).map((line) => line.trim());
    const pieces = new Set([secret, secret.trim(), ...lines.filter(isWorthHiding)]);
    for (const piece of pieces) for (const form of spellingsOf(piece)) this.#forms.add(form);
    for (const form of [...base64Of(secret), ...base64Of(secret.trim())]) this.#forms.add(form);
  }

  /** What it was fed, to hand on to a subprocess's supervisor. */
  get secrets(): string[] {
    return [...this.#secrets];
  }

  /** The length of the longest text that it hides. */
  get longest(): number {
    return [...this.#forms].reduce((longest, form) => Math.max(longest, form.length), 0);
  }

  redact(text: string): string {
    // Secrets may overlap, so all are found before any is replaced.
    const hidden = new Uint8Array(text.length);
    for (const [start, end] of occurrences(text, this.#forms)) hidden.fill(1, start, end);
    // Each program that passes an error on quotes it again, so the backslashes in a secret may be any number.
    if (text.includes('\\')) {
      const places = Array.from(text.matchAll(/[^\\]/g), ({ index }) => index);
      const escaped = [...this.#forms].filter((form) => form.includes('\\')).map(withoutBackslashes);
      for (const [start, end] of occurrences(withoutBackslashes(text), escaped.filter(isWorthHiding))) {
        hidden.fill(1, places[start], (places[end - 1] ?? 0) + 1);
      }
    }
    let result = '';
    let shownFrom = 0;
    for (let at = hidden.indexOf(1); at !== -1; at = hidden.indexOf(1, shownFrom)) {
      result += text.slice(shownFrom, at) + REDACTED;
      shownFrom = hidden.indexOf(0, at);
      if (shownFrom === -1) return result;
    }
    return result + text.slice(shownFrom);
  }
}

/** Text without colours, cursor movements or other control characters, apart from newlines and tabs. */
export function printable(text: string): string {
  return stripVTControlCharacters(text).replace(/\r\n?/g, '\n').replace(UNPRINTABLE, '');
}

/** The end of a log, fit to be shown. Redact first: a secret that has been cut in two is no longer found. */
export function lastLines(text: string, { lines = 20, characters = 2000 } = {}): string {
  const tail = printable(text)
    .split('\n')
    .map((line) => line.trimEnd())
    .filter((line) => line !== '')
    .slice(-lines)
    .join('\n');
  return tail.length > characters ? `…${wellFormed(tail.slice(1 - characters))}` : tail;
}

/** Someone else's words, fit to stand inside a one-line message. Redact first. */
export function oneLine(text: string, characters = 200): string {
  const line = printable(text).replace(/\s+/g, ' ').trim();
  return line.length > characters ? `${wellFormed(line.slice(0, characters - 1))}…` : line;
}

function wellFormed(text: string): string {
  return text.replace(/\p{Cs}/gu, '');
}

function isWorthHiding(value: string): boolean {
  return value.length >= MIN_SECRET_LENGTH && !COMMON_WORDS.has(value.toLowerCase());
}

function* occurrences(text: string, forms: Iterable<string>): Generator<[start: number, end: number]> {
  for (const form of forms) {
    for (let at = text.indexOf(form); at !== -1; at = text.indexOf(form, at + form.length)) {
      const end = at + form.length;
      if (form.length >= MIN_LENGTH_INSIDE_WORDS || standsAlone(text, at, end)) yield [at, end];
    }
  }
}

function withoutBackslashes(text: string): string {
  return text.replaceAll('\\', '');
}

function standsAlone(text: string, start: number, end: number): boolean {
  return !WORD_CHARACTER.test(text[start - 1] ?? '') && !WORD_CHARACTER.test(text[end] ?? '');
}

function spellingsOf(value: string): string[] {
  const json = jsonQuoted(value);
  const goJson = json.replace(/[<>&]/g, (character) => `\\u00${hexOf(character)}`);
  const goQuoted = json.replace(/\\u(00[01].)/g, (_, code: string) => GO_ESCAPES[code] ?? `\\x${code.slice(2)}`);
  const url = encodeURIComponent(wellFormed(value));
  const goUrl = url.replace(/[!'()*]/g, (character) => `%${hexOf(character).toUpperCase()}`);
  const yaml = value.replaceAll("'", "''");
  return [value, json, jsonQuoted(json), goJson, goQuoted, yaml, url, goUrl, goUrl.replaceAll('%20', '+')].filter(
    Boolean,
  );
}

function jsonQuoted(value: string): string {
  return JSON.stringify(value).slice(1, -1);
}

function hexOf(character: string): string {
  return character.charCodeAt(0).toString(16);
}

/** Inside a longer text, as in `user:password`, a value's base64 depends on its offset, and its ends on its neighbours. */
function base64Of(value: string): string[] {
  const bytes = Buffer.from(value);
  const fragments = [0, 1, 2].map((offset) =>
    Buffer.concat([Buffer.alloc(offset), bytes])
      .toString('base64')
      .slice(Math.ceil((offset * 4) / 3), Math.floor(((offset + bytes.length) * 4) / 3)),
  );
  const long = fragments.filter((fragment) => fragment.length >= MIN_FRAGMENT_LENGTH);
  return [bytes.toString('base64'), bytes.toString('base64url'), ...long];
}
