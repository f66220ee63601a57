import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { lastLines, oneLine, Redactor } from '../../src/adapters/redaction.js';

const SECRET = 'p@ss "w<rd> it\'s/\\é';
const base64 = (text) => Buffer.from(text).toString('base64');

test.each([
  ['as it is', SECRET],
  ['in base64', base64(SECRET)],
  ['JSON-quoted', JSON.stringify(SECRET).slice(1, -1)],
  ["quoted by Go's JSON", String.raw`p@ss \"w\u003crd\u003e it's/\\é`],
  ['single-quoted in YAML', SECRET.replace("'", "''")],
  ['in a URL', encodeURIComponent(SECRET)],
  ['in a form', new URLSearchParams({ a: SECRET }).toString().slice(2)],
])('a secret is hidden %s', (_, printed) => {
  expect(new Redactor([SECRET]).redact(`got [${printed}].`)).toBe('got [[redacted]].');
});

test.each(['a:', 'ab:', 'abc:'])('a password is hidden inside the base64 of %spassword', (user) => {
  expect(new Redactor(['correct-horse-battery']).redact(base64(`${user}correct-horse-battery`))).toMatch(
    /^.{1,6}\[redacted\].{0,3}$/,
  );
});

test('each line of a key is hidden by itself, also when indented anew', () => {
  const redactor = new Redactor(['first-line-of-key\r\nsecond-line-of-key\n']);
  expect(redactor.redact('key: |\n    second-line-of-key')).toBe('key: |\n    [redacted]');
});

test('secrets that overlap leave nothing of either', () => {
  expect(new Redactor(['abcdefgh', 'efghijkl']).redact('<abcdefghijkl>')).toBe('<[redacted]>');
});

test('short values do not garble a log', () => {
  const redactor = new Redactor(['', '1', 'on', 'true', 'pod', '4711']);
  expect(redactor.redact('1 of 2 pods on port 47110 is true; pin 4711')).toBe(
    '1 of 2 pods on port 47110 is true; pin [redacted]',
  );
});

test('no secret survives, whatever surrounds it', () => {
  const secrets = fc.string({ minLength: 11 }).filter((text) => text.trim().length >= 11);
  fc.assert(
    fc.property(secrets, fc.string(), fc.string(), (secret, before, after) => {
      expect(new Redactor([secret]).redact(before + secret + after + secret)).not.toContain(secret);
    }),
    { seed: 1, numRuns: 300 },
  );
});

test('a log tail is bounded and cannot steer a terminal', () => {
  expect(lastLines('one\r\n\n\x1b[31mtwo\x1b[0m\x00\u202e\nthree\n', { lines: 2 })).toBe('two\nthree');
  expect(lastLines(`${'x'.repeat(10_000)}end`, { characters: 6 })).toBe('…xxend');
  expect(oneLine('a\n\tb\x07 and more', 8)).toBe('a b and…');
});
