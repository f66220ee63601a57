import { afterAll, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { environmentForPrograms, secretsIn } from '../../src/adapters/process/environment.js';
import { Redactor } from '../../src/adapters/redaction.js';
import { UsageError } from '../../src/protocol/errors.js';
import { configuredKeys, parseKeys } from '../../src/temporal/encryption/keys.js';
import { configuredTarget } from '../../src/temporal/target.js';
import { envWith, newKey, secretOf } from './keys.js';

const [A, B] = [newKey('a'), newKey('2027-01.b')];
const folder = mkdtempSync(join(tmpdir(), 'keys-'));
afterAll(() => rmSync(folder, { recursive: true }));

function fileWith(contents: string | Buffer) {
  writeFileSync(join(folder, 'keys'), contents);
  return { TIDEGATE_ENCRYPTION_KEYS_FILE: join(folder, 'keys') };
}

const read = (env) => configuredKeys(env).map(({ id, secret }) => `${id}:${secret.export().toString('base64')}`);

function errorOf(env) {
  try {
    configuredKeys(env);
  } catch (error) {
    expect(error).toBeInstanceOf(UsageError);
    return error.message;
  }
  return undefined;
}

test.each([
  ['commas', `${A},${B}`],
  ['lines, and a last line break', `${A}\n${B}\n`],
  ['a BOM and CRLF', `\uFEFF${A}\r\n${B}\r\n`],
  ['comments, blanks and spaces', `# keys, newest first\n\n ${A.replace(':', ': ')} , # January\n\t${B},\n`],
  ['the URL alphabet, unpadded', `${A}\n${B}`.replaceAll('+', '-').replaceAll('/', '_').replaceAll('=', '')],
])('a file with %s reads like a clean one', (_, contents) => {
  expect(read(fileWith(contents))).toEqual([A, B]);
});

test('an empty variable is not set, as Compose passes it', () => {
  expect(read({ TIDEGATE_ENCRYPTION_KEYS: '', TIDEGATE_ENCRYPTION_KEYS_FILE: '' })).toEqual([]);
  expect(read({ ...envWith(B, A), TIDEGATE_ENCRYPTION_KEYS_FILE: '' })).toEqual([B, A]);
});

test.each([
  [() => envWith(A, secretOf(B)), /^TIDEGATE_ENCRYPTION_KEYS: key 2 has no id\. Write it as ID:BASE64/],
  [() => envWith(`${secretOf(A)}:a`), /key 1 has a bad id/],
  [() => envWith(`${A} ${B}`), /key 1 \(a\) is not base64\. Put commas/],
  [() => envWith(A.slice(0, 24)), /key 1 \(a\) has 128 bits, and must have 256.*openssl rand -base64 32/],
  [() => envWith(`a:${'0f'.repeat(32)}`), /has 384 bits/],
  [() => envWith(A, newKey('a')), /two keys with the id a/],
  [() => envWith(...Array.from({ length: 21 }, (_, n) => newKey(`k${n}`))), /21 keys, and the limit is 20/],
  [() => fileWith(Buffer.from(`\uFEFF${A}\r\n`, 'utf16le')), /key 1 has a bad id.*in UTF-8/],
  [() => fileWith('# none yet\n'), /_FILE \(.*keys\) holds no key/],
  [() => fileWith(`${A}\n`.repeat(2000)), /over the limit of 64 KiB/],
  [() => ({ ...fileWith(A), ...envWith(A) }), /are both set\. Unset one/],
  [() => ({ TIDEGATE_ENCRYPTION_KEYS_FILE: join(folder, 'absent') }), /_FILE \(.*absent\) cannot be read: ENOENT/],
  [() => ({ TIDEGATE_ENCRYPTION_KEYS_FILE: folder }), /cannot be read: EISDIR/],
  [() => ({ TIDEGATE_ENCRYPTION_KEYS_FILE: A }), /^TIDEGATE_ENCRYPTION_KEYS_FILE cannot be read/],
  [() => ({ TIDEGATE_ENCRYPTION_KEYS_FILE: `${'/abc+'.repeat(8)}abc=` }), /^TIDEGATE_ENCRYPTION_KEYS_FILE cannot/],
])('bad keys are refused, and not quoted: %#', (env, expected) => {
  const message = errorOf(env());
  expect(message).toMatch(expected);
  for (const key of [A, B]) expect(message).not.toContain(secretOf(key).slice(0, 12));
});

test('no slip of the hand gets a key printed', () => {
  const text = `${A},${B}`;
  const slip = fc.tuple(fc.nat(text.length), fc.nat(3), fc.constantFrom('', ',', ':', ' ', '\n', '"', '=', '#'));
  fc.assert(
    fc.property(slip, ([at, cut, typed]) => {
      const message = errorOf(envWith(text.slice(0, at) + typed + text.slice(at + cut))) ?? '';
      const pieces = [A, B].flatMap((key) => secretOf(key).match(/.{8}/g));
      expect(pieces.filter((piece) => message.includes(piece))).toEqual([]);
    }),
    { seed: 1, numRuns: 1000 },
  );
});

test('a target that is printed shows no key', async () => {
  const target = await configuredTarget({
    TEMPORAL_ADDRESS: '127.0.0.1:1',
    TEMPORAL_CONFIG_FILE: '/dev/null',
    ...envWith(A),
  });
  expect(target.encryptionKeys.map(({ id }) => id)).toEqual(['a']);
  const printed = JSON.stringify(target) + inspect(target, { depth: null });
  const bytes = parseKeys(A)[0].secret.export();
  for (const form of [secretOf(A), bytes.join(','), inspect(bytes)]) expect(printed).not.toContain(form);
});

test('programs get neither keys nor token, and a key that one prints is hidden', () => {
  const env = { ...envWith(A, B), TIDEGATE_ENCRYPTION_KEYS_FILE: '/keys', TIDEGATE_CODEC_TOKEN: 'x', HOME: '/home' };
  expect(environmentForPrograms(env)).toEqual({ HOME: '/home' });
  expect(new Redactor(secretsIn(env)).redact(`read ${B} from /keys`)).toBe('read 2027-01.b:[redacted]= from /keys');
});
