import { afterAll, expect, test } from '@jest/globals';
import { mkdtempSync, rmSync } from 'node:fs';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { accessFromSecret } from '../../src/adapters/http/access.js';
import { HttpClient } from '../../src/adapters/http/client.js';
import { proxyFor } from '../../src/adapters/http/proxy.js';
import { TransientError } from '../../src/protocol/errors.js';
import { makeCertificate, useWebServers } from '../support/web-server.js';

const folder = mkdtempSync(join(tmpdir(), 'tidegate-http-'));
const tls = makeCertificate(folder);
const servers = useWebServers();
afterAll(() => {
  rmSync(folder, { recursive: true });
});

const request = (url, more = {}) => ({ url: new URL(url), timeoutMs: 60_000, maxBytes: 2 ** 20, ...more });
const send = (url, more = {}, env = {}) => new HttpClient(env).send(request(url, more));
const redirect = (location) => ({ status: 302, headers: { location } });
const problem = (pattern) => ({ name: 'Problem', message: expect.stringMatching(pattern) });

test.concurrent('credentials follow a redirect on their own host, and not to another', async () => {
  const other = await servers.start(() => 'there');
  const own = await servers.start(({ url }) => redirect(url === '/a' ? '/b' : other.url));
  const { body } = await send(`${own.url}/a`, { access: accessFromSecret({ token: 'abc\n' }) });
  expect(body.toString()).toBe('there');
  const sent = [...own.requests, ...other.requests].map(({ headers }) => headers.authorization);
  expect(sent).toEqual(['Bearer abc', 'Bearer abc', undefined]);
});

test.concurrent('redirects in a circle, or down to plain HTTP, are refused', async () => {
  const plain = await servers.start(() => redirect('/'));
  const secure = await servers.start(() => redirect(plain.url), tls);
  await expect(send(secure.url, { access: { ca: tls.cert } })).rejects.toMatchObject(problem('to plain HTTP'));
  expect(plain.requests).toEqual([]);
  await expect(send(plain.url)).rejects.toMatchObject(problem('more than 10 times'));
});

test.concurrent("a private authority is trusted when it is given, or is the system's", async () => {
  const { url } = await servers.start(() => 'ok', tls);
  await expect(send(url)).rejects.toMatchObject(problem('is not trusted .* ca.crt'));
  expect((await send(url, { access: { ca: tls.cert } })).status).toBe(200);
  expect((await send(url, {}, { SSL_CERT_FILE: tls.certFile })).status).toBe(200);
});

test.concurrent('a client certificate is shown to its own host only', async () => {
  const options = { ...tls, ca: tls.cert, requestCert: true, rejectUnauthorized: false };
  const other = await servers.start((_, { socket }) => `${socket.authorized}`, options);
  const own = await servers.start(() => redirect(other.url), { ...options, rejectUnauthorized: true });
  const access = accessFromSecret({ 'ca.crt': tls.cert, 'tls.crt': tls.cert, 'tls.key': tls.key });
  expect((await send(own.url, { access })).body.toString()).toBe('false');
  await expect(send(own.url, { access: { ...access, key: 'nonsense' } })).rejects.toMatchObject(problem('as PEM'));
});

test.concurrent('a proxy is handed plain requests, and tunnels TLS', async () => {
  const target = await servers.start(() => 'tunnelled', tls);
  const proxy = await servers.start(({ url, headers }) => `${url} ${headers['proxy-authorization']}`);
  const tunnels = [];
  proxy.server.on('connect', ({ url }, socket) => {
    const upstream = connect(target.server.address().port, '127.0.0.1');
    tunnels.push(url);
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    for (const end of [socket, upstream]) end.on('error', () => end.destroy());
    socket.pipe(upstream).pipe(socket);
  });
  const env = { http_proxy: `http://u:p@${proxy.host}`, HTTPS_PROXY: proxy.host };
  expect((await send('http://charts.test/a', {}, env)).body.toString()).toBe('http://charts.test/a Basic dTpw');
  expect((await send('https://charts.test/a', { access: { ca: tls.cert } }, env)).body.toString()).toBe('tunnelled');
  expect(tunnels).toEqual(['charts.test:443']);
});

test.each([
  ['', 'https://localhost', false],
  ['*', 'https://a.test', false],
  ['b.test, A.test', 'https://x.a.test', false],
  ['a.test', 'https://xa.test', true],
  ['.a.test', 'https://a.test', true],
  ['*.a.test', 'https://x.a.test', false],
  ['a.test:443', 'https://a.test', false],
  ['a.test:8443', 'https://a.test', true],
  ['192.0.2.0/24', 'https://192.0.2.7', false],
  ['192.0.2.0/30,192.0.2.0/99', 'https://192.0.2.7', true],
  ['2001:db8::/32', 'https://[2001:db8::1]', false],
])('with NO_PROXY=%s, %s is proxied: %s', (NO_PROXY, url, isProxied) => {
  expect(proxyFor(new URL(url), { HTTPS_PROXY: 'proxy.test:3128', NO_PROXY }) !== undefined).toBe(isProxied);
});

test.concurrent('an answer past the limit is refused, packed or not', async () => {
  const huge = Buffer.alloc(2 ** 21);
  const packed = { headers: { 'content-encoding': 'gzip' }, body: gzipSync(huge) };
  const { url } = await servers.start(({ url }) => (url === '/packed' ? packed : huge));
  await expect(send(url)).rejects.toMatchObject(problem('limit of 1 MiB'));
  await expect(send(`${url}/packed`, { headers: { 'accept-encoding': 'gzip' } })).rejects.toMatchObject(
    problem('limit of 1 MiB'),
  );
  expect((await send(`${url}/packed`)).body.equals(packed.body)).toBe(true);
});

test.concurrent('a silent server is an outage, whose message holds no password or query', async () => {
  const { host } = await servers.start(() => undefined);
  const error = await send(`http://user:hunter2@${host}/x?sig=abc`, { timeoutMs: 200 }).catch((error) => error);
  expect(error).toBeInstanceOf(TransientError);
  expect(error.message).toBe(`http://${host}/x did not answer in time; check the address, the network and any proxy`);
});

test.concurrent('a cut connection, a 503 and a 429 are tried again', async () => {
  const answers = [({ socket }) => void socket.destroy(), () => ({ status: 503 }), () => ({ status: 429 }), () => 'ok'];
  const { url } = await servers.start((_, response) => answers.shift()(response));
  expect((await new HttpClient({}).sendWithRetry(request(url))).body.toString()).toBe('ok');
});

test.concurrent('a server that stays broken is an outage, and one that asks for a long pause gets it', async () => {
  const client = new HttpClient({});
  const broken = await servers.start(() => ({ status: 502 }));
  const busy = await servers.start(() => ({ status: 429, headers: { 'retry-after': '120' } }));
  for (const { url } of [broken, busy, busy])
    await expect(client.sendWithRetry(request(url))).rejects.toBeInstanceOf(TransientError);
  expect([broken.requests.length, busy.requests.length]).toEqual([4, 1]);
});

test.concurrent.each(['PUT', 'PATCH'])('a %s carries its JSON, and follows no redirect', async (method) => {
  const { url, requests } = await servers.start((_, { req }) => ({ ...redirect('/next'), body: req.method }));
  const { status, body } = await send(url, { method, json: '{}' });
  expect([status, body.toString()]).toEqual([302, method]);
  expect(requests).toMatchObject([{ body: '{}', headers: { 'content-type': expect.stringContaining('json') } }]);
});

test.concurrent('a busy answer that the caller calls final is not retried', async () => {
  const { url, requests } = await servers.start(() => ({ status: 429 }));
  const answer = await new HttpClient({}).sendWithRetry(request(url, { isFinal: ({ status }) => status === 429 }));
  expect([answer.status, requests.length]).toEqual([429, 1]);
});
