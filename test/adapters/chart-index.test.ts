import { afterAll, describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { dump } from 'js-yaml';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { digestOf } from '../../src/adapters/charts/archives.js';
import { catalogOf } from '../../src/adapters/charts/index-entries.js';
import { IndexFile } from '../../src/adapters/charts/index-file.js';
import { outlineOf } from '../../src/adapters/charts/index-outline.js';
import { ChartRepositories } from '../../src/adapters/charts/repositories.js';
import { makeCertificate, useWebServers } from '../support/web-server.js';

const root = mkdtempSync(join(tmpdir(), 'tidegate-index-'));
const servers = useWebServers();
afterAll(() => {
  rmSync(root, { recursive: true });
});

const archiveOf = (version) => Buffer.from(`archive ${version}`);
const entryOf = (version, more = {}) => ({
  version,
  digest: digestOf(archiveOf(version)).slice(7),
  urls: [`app-${version}.tgz`],
  ...more,
});
const indexOf = (entries, options = {}) => dump({ apiVersion: 'v1', entries }, { noArrayIndent: true, ...options });
const failure = (name, pattern) => ({ name, message: expect.stringMatching(pattern) });

/** A repository whose `files` a test may change. Archives that are not among them are made up from their names. */
async function repository(index, { tls = undefined, authorization = undefined } = {}) {
  const files = { 'index.yaml': index };
  const server = await servers.start(({ url, headers }) => {
    if (headers.authorization !== authorization) return { status: 401 };
    const name = url.replace(/\?.*/, '').split('/').at(-1);
    const body = files[name] ?? archiveOf(name.slice(4, -4));
    if (typeof body !== 'string') return body;
    const etag = `"${digestOf(Buffer.from(body))}"`;
    server.notModified += Number(headers['if-none-match'] === etag);
    return headers['if-none-match'] === etag ? { status: 304 } : { headers: { etag }, body };
  }, tls);
  const home = mkdtempSync(join(root, 'home-'));
  const charts = new ChartRepositories({ env: { HOME: home }, home });
  return Object.assign(server, {
    files,
    home,
    charts,
    notModified: 0,
    source: { repository: server.url, chart: 'app' },
  });
}

describe('an index is read alike', () => {
  const entries = {
    before: [entryOf('9.0.0')],
    app: [
      entryOf('v1.1.0', { appVersion: '1.10', description: 'text\n  after:\n- version: 7.0.0\n' }),
      entryOf('1.0.0'),
    ],
    after: [entryOf('8.0.0')],
  };
  const plain = indexOf(entries);

  test.concurrent.each([
    ['as Helm writes it', plain],
    ['with indented lists', indexOf(entries, { noArrayIndent: false, indent: 4 })],
    ['with a BOM and CRLF', `\uFEFF${plain.replaceAll('\n', '\r\n')}`],
    [
      'with comments, a document mark and a quoted name',
      `---\n# note\n${plain.replace('  app:', '# x\n  "app": # y')}`,
    ],
    ['with a version that looks like a number', plain.replace("'1.10'", '1.10')],
    ['as JSON', JSON.stringify({ apiVersion: 'v1', entries }, null, 2)],
    ['in flow style that begins like JSON', indexOf(entries, { flowLevel: 0 })],
    ['in flow style', indexOf(entries, { flowLevel: 2 })],
    ['with an anchor in another chart', indexOf({ ...entries, before: [entries.app[1]] })],
    [
      'with invalid entries',
      indexOf({ app: [null, 'x', { version: '3.0.0' }, entryOf('4.0.0', { removed: true }), ...entries.app] }),
    ],
    ['gzipped', { headers: { 'content-encoding': 'gzip' }, body: gzipSync(plain) }],
  ])('%s', async (_, index) => {
    const { charts, source } = await repository(index);
    expect(await charts.versions(source)).toEqual([
      { version: 'v1.1.0', appVersion: '1.10', digest: digestOf(archiveOf('v1.1.0')) },
      { version: '1.0.0', digest: digestOf(archiveOf('1.0.0')) },
    ]);
  });

  test('when one chart is cut out and when all of it is parsed', async () => {
    const text = fc
      .array(fc.constantFrom('a', ' ', '\n', '- ', 'app:', '#', '"', "'", 'entries:', '---', 'é', '\\', '],', '{'))
      .map((parts) => parts.join(''));
    const entry = fc.record({
      description: text,
      version: fc.nat().map(String),
      urls: fc.array(text),
      keywords: fc.array(text),
    });
    const charts = fc.dictionary(fc.constantFrom('app', 'app-2', '123', 'b'), fc.array(entry), { minKeys: 1 });
    const style = fc.record({ indent: fc.integer({ min: 2, max: 4 }), lineWidth: fc.constantFrom(20, 80) });
    await fc.assert(
      fc.asyncProperty(charts, style, fc.boolean(), async (entries, style, isTight) => {
        const index = indexOf(entries, { ...style, noArrayIndent: isTight && style.indent === 2 });
        expect(await outlineOf(Buffer.from(index))).toBeDefined();
        expect(await new IndexFile(Buffer.from(index), 'index').entries('app')).toEqual(catalogOf(index).get('app'));

        const json = Buffer.from(
          JSON.stringify({ entries, serverInfo: { app: [] }, apiVersion: 'v1' }, null, isTight ? 0 : 2),
        );
        expect(catalogOf(json.toString())).toEqual(catalogOf(index));
      }),
      { seed: 1, numRuns: 60 },
    );
  });

  test('when lines are dropped, repeated, indented or commented, unless the scanner gives the index up', async () => {
    const lines = indexOf({ app: [entryOf('1.0.0'), entryOf('1.1.0')], b: [entryOf('2.0.0')] }).split('\n');
    const edits = [() => [], (line) => [line, line], (line) => [`  ${line}`], (line) => [line.slice(2)]];
    edits.push(
      (line) => [`#${line}`],
      (line) => [line, '', '  # app:'],
      (line) => [`${line} # x\r`],
    );
    const edit = fc.tuple(fc.nat(lines.length - 1), fc.constantFrom(...edits));
    let compared = 0;
    for (const chosen of fc.sample(fc.array(edit, { minLength: 1, maxLength: 3 }), { seed: 1, numRuns: 400 })) {
      const index = lines.flatMap((line, at) => new Map(chosen).get(at)?.(line) ?? line).join('\n');
      const whole = await (async () => catalogOf(index))().catch(() => undefined);
      if (!whole || !(await outlineOf(Buffer.from(index)))) continue;
      compared += 1;
      expect([index, await new IndexFile(Buffer.from(index), 'index').entries('app')]).toEqual([
        index,
        whole.get('app'),
      ]);
    }
    expect(compared).toBeGreaterThan(100);
  });

  test('when a chart is long enough to be parsed in batches', async () => {
    const versions = Array.from({ length: 600 }, (_, patch) => `1.0.${patch}`);
    const app = versions.map((version) => entryOf(version, { keywords: ['x'.repeat(700)] }));
    // The broken neighbour would fail a parse of the whole.
    const text = dump({ apiVersion: 'v1', entries: { app, other: ['BROKEN'] } }).replace(/"?BROKEN"?/, '*nowhere');
    expect((await outlineOf(Buffer.from(text))).get('app').length).toBeGreaterThan(3);
    const entries = await new IndexFile(Buffer.from(text), 'index').entries('app');
    expect(entries.map(({ version }) => version)).toEqual(versions);
  });
});

test.concurrent.each([
  ['an empty 200', '', 'Outage', 'index.yaml is empty'],
  ['a 404', { status: 404 }, 'Problem', "404 Not Found; check the repository's URL"],
  ['a login page', '<!doctype html>', 'Problem', 'is a web page'],
  ['other YAML', 'entries: {}', 'Problem', 'it has no apiVersion'],
  [
    'broken YAML',
    'apiVersion: v1\nentries:\n  app:\n  - version: "1',
    'Problem',
    /^[^\n]*cannot be read as a chart index[^\n]*$/,
  ],
  ['JSON that is cut short', '{"apiVersion": "v1", "entries": {"app": []', 'Problem', 'cannot be read'],
  ['a near name', indexOf({ apps: [] }), 'Problem', 'has no chart "app". Did you mean "apps"'],
  ['other charts', indexOf({ harbor: [] }), 'Problem', 'it has harbor'],
])('%s is named for what it is', async (_, index, name, message) => {
  const { charts, source } = await repository(index);
  await expect(charts.versions(source)).rejects.toMatchObject(failure(name, message));
});

test.concurrent('200 releases on one repository cost one fetch, and a later look one 304', async () => {
  const names = Array.from({ length: 200 }, (_, index) => `app${index}`);
  const server = await repository(indexOf(Object.fromEntries(names.map((name) => [name, [entryOf('1.0.0')]]))));
  const { charts, source } = server;
  const lists = await Promise.all(names.map((chart) => charts.versions({ ...source, chart }, { maxAgeMs: 600_000 })));
  expect(lists.flat()).toHaveLength(200);
  expect(server.requests).toHaveLength(1);
  expect(await charts.versions({ ...source, chart: 'app7' })).toHaveLength(1);
  expect([server.requests.length, server.notModified]).toEqual([2, 1]);
});

test.concurrent(
  "a relative URL is below the repository's and keeps its query, and an archive is fetched once",
  async () => {
    const { charts, url, requests } = await repository(indexOf({ app: [entryOf('1.0.0')] }));
    const source = { repository: `${url}/stable?sig=1`, chart: 'app' };
    const [hop] = await charts.versions(source);
    await charts.download(source, hop);
    const path = await charts.download(source, hop);
    expect(requests.map(({ url }) => url).filter((url) => url.includes('.tgz'))).toEqual([
      '/stable/app-1.0.0.tgz?sig=1',
    ]);

    writeFileSync(path, 'damaged on disk');
    expect(readFileSync(await charts.download(source, hop), 'utf8')).toBe('archive 1.0.0');
  },
);

test.concurrent.each([
  ['is replaced', { app: [entryOf('1.0.0', { digest: 'f'.repeat(64) })] }, 'has changed since it was pinned'],
  ['is withdrawn', { app: [entryOf('1.0.1')] }, 'has disappeared'],
  ['goes with its whole chart', { other: [] }, 'has disappeared'],
])('a pinned version that %s is refused, though it is on disk', async (_, entries, message) => {
  const { charts, source, files } = await repository(indexOf({ app: [entryOf('1.0.0')] }));
  const [hop] = await charts.versions(source);
  await charts.download(source, hop);
  files['index.yaml'] = indexOf(entries);
  await expect(charts.download(source, hop)).rejects.toMatchObject(failure('ChartChanged', message));
});

test.concurrent('an archive that is not what the index says, or is gone, is refused', async () => {
  const { charts, source, files } = await repository(indexOf({ app: [entryOf('1.0.0')] }));
  const [hop] = await charts.versions(source);
  files['app-1.0.0.tgz'] = 'something else';
  await expect(charts.download(source, hop)).rejects.toMatchObject(failure('ChartChanged', 'changed or is damaged'));
  files['app-1.0.0.tgz'] = { status: 404 };
  await expect(charts.download(source, hop)).rejects.toMatchObject(failure('ChartChanged', 'has disappeared'));
});

test.concurrent('of duplicates, the pinned one is taken, however they are ordered later', async () => {
  const twins = ['a', 'b'].map((twin) => ({ ...entryOf(twin), version: '1.0.0' }));
  const { charts, source, files } = await repository(indexOf({ app: twins }));
  const [hop] = await charts.versions(source);
  files['index.yaml'] = indexOf({ app: twins.toReversed() });
  expect(readFileSync(await charts.download(source, hop), 'utf8')).toBe('archive a');
});

test.concurrent('an index without digests is pinned by its archives', async () => {
  const { charts, source, files } = await repository(indexOf({ app: [entryOf('1.0.0', { digest: '' })] }));
  const [hop] = await charts.pin(source, await charts.versions(source));
  expect(digestOf(readFileSync(await charts.download(source, hop)))).toBe(hop.digest);
  files['app-1.0.0.tgz'] = 'something else';
  await expect(charts.download(source, hop)).rejects.toMatchObject(failure('ChartChanged', 'since it was pinned'));
});

test.concurrent("a Secret's credentials reach neither the archives' host nor a plan without them", async () => {
  const storage = await repository('');
  const index = indexOf({ app: [entryOf('1.0.0', { urls: [`${storage.url}/app-1.0.0.tgz`] })] });
  const { charts, source } = await repository(index, { authorization: 'Basic dTpw' });
  await charts.download({ ...source, secret: { username: 'u', password: 'p\n' } }, { version: '1.0.0' });
  expect(storage.requests.map(({ headers }) => headers.authorization)).toEqual([undefined]);
  await expect(charts.versions(source, { maxAgeMs: 600_000 })).rejects.toThrow(/401 Unauthorized; .*credentials/);
});

test.concurrent("credentials and an authority are found in Helm's repositories.yaml", async () => {
  const tls = makeCertificate(root);
  const authorization = `Basic ${btoa('u:0123')}`;
  const { charts, source, home, url } = await repository(indexOf({ app: [entryOf('1.0.0')] }), { tls, authorization });
  const file = join(home, '.config/helm/repositories.yaml');
  mkdirSync(join(file, '..'), { recursive: true });
  const others = `- {url: "${url}/other", username: x, password: y}`;
  writeFileSync(
    file,
    `repositories:\n${others}\n- {url: "${url}/", username: u, password: 0123, caFile: ${tls.certFile}}`,
  );
  expect(await charts.versions(source)).toHaveLength(1);

  writeFileSync(file, 'repositories: [{password: "hunter2');
  await expect(charts.versions(source)).rejects.toMatchObject({
    message: `${file} is not well formed; fix or remove it`,
  });
});
