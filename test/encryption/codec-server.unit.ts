import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { mkdtempSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { listenAt } from '../../src/listen.js';
import { createCodecServer } from '../../src/temporal/codec-server/server.js';
import { configuredToken, homeToken } from '../../src/temporal/codec-server/token.js';
import { codecWith, newKey } from './keys.js';

const TOKEN = 'right'.repeat(8);
const UI = 'https://temporal.example.com';
const CLEAR = { payloads: [{ metadata: { encoding: btoa('json/plain') }, data: btoa('"planted"') }] };
const log = [];
const server = createCodecServer({
  codec: codecWith(newKey('a')),
  token: TOKEN,
  origins: [UI],
  namespaces: ['prod'],
  log: (line) => log.push(line),
});
let url;

beforeAll(async () => (url = await listenAt(server, { host: '127.0.0.1', port: 0 })));
afterAll(() => server.close().closeAllConnections());

async function post(path: string, body: unknown = CLEAR, headers = {}, method = 'POST') {
  const text = typeof body === 'string' ? body : JSON.stringify(body);
  const response = await fetch(url + path, { method, body: text, headers: { 'x-namespace': 'prod', ...headers } });
  return { status: response.status, headers: Object.fromEntries(response.headers), json: await response.json() };
}

test('it encrypts and decrypts for a token in the path or in a header', async () => {
  const { json: encrypted, headers } = await post(`/${TOKEN}/encode`, CLEAR, { origin: UI });
  expect(headers).toMatchObject({ 'access-control-allow-origin': UI, 'cache-control': 'no-store' });
  expect(atob(encrypted.payloads[0].data)).not.toContain('planted');
  const nothing = { metadata: { encoding: btoa('binary/null') } };
  const mixed = { payloads: [...encrypted.payloads, nothing] };
  for (const [path, more] of [
    [`/${TOKEN}/decode`],
    [`/behind/a/proxy/${TOKEN}//decode?preserveStorageRefs=true`],
    ['/decode', { authorization: `Bearer ${TOKEN}` }],
    [`/${TOKEN}/decode`, { authorization: 'Bearer of-single-sign-on' }],
  ])
    expect((await post(path, mixed, more)).json).toEqual({ payloads: [...CLEAR.payloads, nothing] });
});

test('only a named origin passes the preflight, and health needs no token', async () => {
  const ask = (origin) => fetch(`${url}/${TOKEN}/decode`, { method: 'OPTIONS', headers: { origin } });
  const [named, other] = await Promise.all([ask(UI), ask(`${UI}.example.org`)]);
  expect([named.status, other.status, (await fetch(`${url}/healthz`)).status]).toEqual([204, 403, 200]);
  expect(named.headers.get('access-control-allow-headers')).toContain('x-namespace');
  expect(other.headers.get('access-control-allow-origin')).toBeNull();
});

const foreign = { metadata: { encoding: btoa('binary/encrypted'), 'encryption-key-id': btoa('z') }, data: 'AAAA' };

test.each([
  [401, /token is missing or wrong/, '/decode'],
  [401, /token is missing or wrong/, `/${TOKEN}x/encode`],
  [401, /token is missing or wrong/, '/decode', CLEAR, { authorization: `Bearer ${TOKEN.slice(1)}` }],
  [403, /"null" may not call this server.*--origin/, `/${TOKEN}/decode`, CLEAR, { origin: 'null' }],
  [403, /Namespace "test".*--namespace/, `/${TOKEN}/decode`, CLEAR, { 'x-namespace': 'test' }],
  [404, /Only \/decode and \/encode/, `/${TOKEN}`],
  [405, /Only POST/, `/${TOKEN}/decode`, CLEAR, {}, 'PUT'],
  [400, /no list of payloads/, `/${TOKEN}/decode`, '{"planted'],
  [400, /no list of payloads/, `/${TOKEN}/decode`, { payloads: [null] }],
  [400, /no list of payloads/, `/${TOKEN}/encode`, { payloads: [{ data: 'planted?' }] }],
  [413, /limit of 8 MiB/, `/${TOKEN}/decode`, ' '.repeat(2 ** 23 + 1)],
  [422, /key z, but TIDEGATE_ENCRYPTION_KEYS has only a/, `/${TOKEN}/decode`, { payloads: [foreign] }],
])('it answers %i, and logs neither token nor body: %s', async (status, error, ...request) => {
  const answer = await post(...request);
  expect([answer.status, answer.json]).toEqual([status, { error: expect.stringMatching(error) }]);
  expect(log.at(-1)).toMatch(error);
  expect(log.join()).not.toMatch(/right|planted/);
});

test("a payload of Temporal's largest size goes there and back", async () => {
  const large = { payloads: [{ metadata: {}, data: Buffer.alloc(2 ** 21, 'x').toString('base64') }] };
  const { json } = await post(`/${TOKEN}/decode`, (await post(`/${TOKEN}/encode`, large)).json);
  expect(json.payloads[0].data === large.payloads[0].data).toBe(true);
});

test('a token is long enough, or made once and kept private', () => {
  expect(() => configuredToken({ TIDEGATE_CODEC_TOKEN: 'hunter2' })).toThrow(/^TIDEGATE_CODEC_TOKEN must hold 32 to/);
  const folder = mkdtempSync(join(tmpdir(), 'token-'));
  try {
    const { token, file } = homeToken(join(folder, 'home'));
    expect([token.length, statSync(file).mode & 0o777]).toEqual([64, 0o600]);
    expect(homeToken(join(folder, 'home')).token).toBe(token);
  } finally {
    rmSync(folder, { recursive: true });
  }
});
