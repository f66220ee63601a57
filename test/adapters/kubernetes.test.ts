// What a real API server cannot be made to do on request. test/nodes/client.ts has the rest.
import { afterAll, describe, expect, test } from '@jest/globals';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { resolveChannel } from '../../src/activities/nodes/channel.js';
import { Clusters } from '../../src/adapters/kubernetes/clusters.js';
import { NODES } from '../../src/adapters/kubernetes/resources.js';
import { withWriteGuard } from '../../src/adapters/kubernetes/write-guard.js';
import { UNRESTRICTED } from '../../src/adapters/policy.js';
import { TransientError } from '../../src/protocol/errors.js';
import { eventually } from '../support/eventually.js';
import { useWebServers } from '../support/web-server.js';

const folder = mkdtempSync(join(tmpdir(), 'kubernetes-'));
const servers = useWebServers();
const opened: Clusters[] = [];
afterAll(() => {
  for (const clusters of opened) clusters.close();
  rmSync(folder, { recursive: true });
});

function file(name: string, text: string) {
  const path = join(folder, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
  return path;
}

function kubeconfig(name: string, server: string, user = {}) {
  const entries = { clusters: [{ name, cluster: { server } }], users: [{ name, user }] };
  return JSON.stringify({
    'current-context': name,
    contexts: [{ name, context: { cluster: name, user: name } }],
    ...entries,
  });
}

async function clusterThat(answer, { user = {}, env = {} } = {}) {
  const server = await servers.start(answer);
  const clusters = new Clusters({
    KUBECONFIG: file(`${server.host.split(':')[1]}.yaml`, kubeconfig('fake', server.url, user)),
    ...env,
  });
  opened.push(clusters);
  return { ...server, cluster: clusters.get() };
}

describe('the kubeconfig', () => {
  const first = file('first', kubeconfig('prod', 'https://first.example'));
  const second = file('second', kubeconfig('prod', 'https://second.example'));
  const third = file('third', `\uFEFF${kubeconfig('test', 'https://third.example')}\r\n`);
  const KUBECONFIG = [join(folder, 'absent'), file('empty', ''), first, second, third].join(':');

  test('in a list, absent and empty files are passed over, and the first to name something wins', () => {
    const clusters = new Clusters({ KUBECONFIG });
    expect([clusters.get().server, clusters.get('test').server]).toEqual([
      'https://first.example',
      'https://third.example',
    ]);
    expect(clusters.get('prod')).toBe(clusters.get());
  });

  test('without KUBECONFIG it is in the home folder', () => {
    file('home/.kube/config', kubeconfig('mine', 'https://home.example'));
    expect(new Clusters({ HOME: join(folder, 'home') }).get().context).toBe('mine');
  });

  test.each([
    ['none at all', { HOME: folder }, undefined, /^There is no kubeconfig at .*\.kube\/config\. Set KUBECONFIG/],
    ['an unknown context', { KUBECONFIG }, 'prdo', /has no context "prdo"\. .*: prod, test\.$/],
    [
      'a broken file, which is not quoted',
      { KUBECONFIG: file('broken', 'a: [\ntoken: secret: x') },
      undefined,
      /^(?!.*secret)Kubeconfig .* cannot be read: [^\n]*$/,
    ],
    ['a rate that is no number', { KUBECONFIG, TIDEGATE_KUBE_QPS: 'lots' }, undefined, /^TIDEGATE_KUBE_QPS is "lots"/],
  ])('%s is a one-line problem', (_, env, context, message) => {
    expect(() => new Clusters(env).get(context)).toThrow(message);
  });

  test('a token that has been rotated is read again when the old one is refused', async () => {
    let valid = 'one';
    const answer = ({ headers }) =>
      headers.authorization === `Bearer ${valid}` ? '{"gitVersion":"v1"}' : { status: 401 };
    const { cluster, url, host } = await clusterThat(answer, { user: { tokenFile: file('token', 'one\n') } });
    expect(await cluster.serverVersion()).toBe('v1');

    valid = 'two';
    file(`${host.split(':')[1]}.yaml`, kubeconfig('fake', url, { token: 'two' }));
    expect(await cluster.serverVersion()).toBe('v1');
  });
});

describe('requests', () => {
  test('share one connection, and rest for as long as a 429 asks', async () => {
    const times = [];
    const { cluster, server } = await clusterThat(() =>
      times.push(performance.now()) === 1 ? { status: 429, headers: { 'retry-after': '1' } } : '{"gitVersion":"v1"}',
    );
    let connections = 0;
    server.on('connection', () => connections++);
    expect([await cluster.serverVersion(), await cluster.serverVersion(), connections]).toEqual(['v1', 'v1', 1]);
    expect(times[1] - times[0]).toBeGreaterThan(950);
  });

  test.each([
    ['is sent again while it is permitted', Infinity, 'evicted', 2],
    ['is not sent again once its permit is refused', 1, 'suspended', 1],
  ])('a write whose kept connection is reset %s', async (_, permits, outcome, writes) => {
    const { cluster, requests } = await clusterThat((_request, response) =>
      requests.length === 2 ? void response.destroy() : '{"gitVersion":"v1"}',
    );
    await cluster.serverVersion();
    const permit = () => (permits-- > 0 ? Promise.resolve() : Promise.reject(new Error('suspended')));
    const eviction = withWriteGuard(permit, () => cluster.evict({ namespace: 'shop', name: 'db-0', uid: 'u' }, {}));
    expect(await eviction.then(() => 'evicted').catch(({ message }) => message)).toBe(outcome);
    expect(requests.filter(({ url }) => url.endsWith('/eviction'))).toHaveLength(writes);
  });

  test('wait their turn when 64 are unanswered, and open no more connections than that', async () => {
    let answer;
    const answered = new Promise((resolve) => (answer = resolve));
    const { cluster, server, requests } = await clusterThat(() => answered);
    let connections = 0;
    server.on('connection', () => connections++);
    const versions = Promise.all(Array.from({ length: 200 }, () => cluster.serverVersion()));
    await eventually(() => requests.length >= 64);
    answer('{"gitVersion":"v1"}');
    expect([await versions, connections]).toEqual([Array(200).fill('v1'), 64]);
  });

  test('keep to the rate limit once its burst is spent', async () => {
    const { cluster } = await clusterThat(() => '{}', { env: { TIDEGATE_KUBE_QPS: '10' } });
    const began = performance.now();
    await Promise.all(Array.from({ length: 26 }, () => cluster.serverVersion()));
    expect(performance.now() - began).toBeGreaterThan(450);
  });

  test.each([
    ['silence', () => undefined, /^Cannot reach the Kubernetes API at .*: no answer in 1s\./],
    ['a body that never ends', (_, response) => void response.write('{'), /no answer in 1s/],
    ['a 503', () => ({ status: 503, body: 'etcd\nis down' }), /^Cannot get nodes a: etcd is down\.$/],
  ])('%s is an outage', async (_, answer, message) => {
    const { cluster } = await clusterThat(answer);
    const error = await cluster.get(NODES, { name: 'a' }, { deadlineMs: 1000 }).catch((thrown) => thrown);
    expect([error instanceof TransientError, error.message]).toEqual([true, expect.stringMatching(message)]);
  });
});

describe('an informer', () => {
  const source = { name: 'names', resource: NODES, transform: ({ metadata }) => metadata.name };
  const object = (name: string, version: number) => ({ metadata: { name, resourceVersion: `${version}` } });

  /** It lists `names` one to a page, and its watches say only what the test writes to them. */
  async function apiWith(names: string[]) {
    const api = { names, watches: [], isDown: false };
    const served = await clusterThat(({ url }, response) => {
      const query = new URL(url, 'http://api').searchParams;
      if (api.isDown) return { status: 503 };
      if (query.has('watch')) return void (response.flushHeaders(), api.watches.push(response));
      const at = Number(query.get('continue'));
      const metadata = {
        resourceVersion: `${api.names.length}`,
        continue: at + 1 < api.names.length ? `${at + 1}` : undefined,
      };
      return JSON.stringify({ metadata, items: [object(api.names[at], at + 1)] });
    });
    const watched = (work) =>
      served.cluster.watching(undefined, async (watchSession) => {
        const reader = await watchSession.open(source);
        await eventually(() => api.watches.length > 0);
        return work(reader, watchSession);
      });
    return Object.assign(api, served, { watched });
  }

  test('pages its list, follows its watch, and is shared', async () => {
    const api = await apiWith(['a', 'b']);
    await api.watched(async (reader) => {
      api.watches[0].write(`${JSON.stringify({ type: 'ADDED', object: object('c', 3) })}\n`);
      await reader.waitForResourceVersion('c', '3');
      expect(await api.watched((other) => other.all())).toEqual(['a', 'b', 'c']);
    });
    expect(api.requests).toHaveLength(3);
    expect(api.requests[2].url).toMatch(/watch=true&allowWatchBookmarks=true&timeoutSeconds=\d+&resourceVersion=2/);
  });

  test('whose watch has gone silent is put right before anything passes, and gets a new watch', async () => {
    const api = await apiWith(['a']);
    await api.watched(async (reader, watchSession) => {
      api.names = ['a', 'b'];
      await eventually(async () => (await watchSession.ensureFresh(0), reader.all().length === 2));
      await eventually(() => api.watches.length === 2);

      api.names = ['a', 'b', 'c'];
      await reader.waitForResourceVersion('c', '3');
      expect(reader.get('c')).toBe('c');
    });
  });

  test.concurrent.each([
    ['is silent for its second', (watch) => setTimeout(() => watch.end(), 1050), 0],
    ['has news', (watch) => (watch.write('{"type":"ADDED"}\n'), setTimeout(() => watch.end(), 1050)), 1],
    ['has expired', (watch) => (watch.write('{"type":"ERROR"}\n'), setTimeout(() => watch.end(), 1050)), 1],
    ['is ended early', (watch) => watch.end(), 1],
    ['is cut off', (watch) => setTimeout(() => watch.destroy(), 1050), 1],
  ])(
    'that is large and quiet is listed again unless a new watch proves it whole: one that %s',
    async (_, act, lists) => {
      const items = Array.from({ length: 501 }, (_, n) => object(`n${n}`, n));
      const { cluster, requests } = await clusterThat(({ url }, response) => {
        if (!url.includes('watch')) return JSON.stringify({ metadata: { resourceVersion: '501' }, items });
        response.flushHeaders();
        if (url.includes('timeoutSeconds=1&resourceVersion=501')) act(response);
      });
      const count = (limit) => requests.filter(({ url }) => url.endsWith(`limit=${limit}`)).length;
      await cluster.watching(undefined, async (watchSession) => {
        await watchSession.open(source);
        await eventually(async () => (await watchSession.ensureFresh(0), count(1) > 0));
      });
      expect(count(500)).toBe(1 + lists);
    },
  );

  test('whose watch breaks gives no answer until it has listed again', async () => {
    const api = await apiWith(['a']);
    await api.watched(async (reader, watchSession) => {
      reader.all();
      api.isDown = true;
      api.watches[0].destroy();
      await watchSession.changed(60_000);
      await expect(watchSession.open(source)).rejects.toThrow(TransientError);

      Object.assign(api, { isDown: false, names: ['z', 'y'] });
      expect((await watchSession.open(source)).all()).toEqual(['z', 'y']);
    });
  });

  test('that nobody uses does not renew its watch', async () => {
    const api = await apiWith(['a']);
    const began = Date.now();
    await api.watched(() => eventually(() => Date.now() - began > 1500));
    api.watches[0].end();
    await eventually(() => Date.now() - began > 2200);
    expect(api.requests).toHaveLength(2);
  });
});

describe('a release channel', () => {
  const redirect = (status: number, location: string) => ({ status, headers: { location } });
  const ask = async (pages) =>
    resolveChannel(
      {},
      `${(await servers.start(({ url }) => pages[url] ?? { status: 404 })).url}/stable`,
      'c',
      UNRESTRICTED,
    );

  test.each([
    ['redirects to its version', { '/stable': redirect(302, '/tag/v1.34.3%2Bk3s1') }, 'v1.34.3+k3s1'],
    ['has moved', { '/stable': redirect(301, '/v2/stable'), '/v2/stable': redirect(302, '/noble') }, 'noble'],
    ['answers in text', { '/stable': redirect(302, '/cdn/stable'), '/cdn/stable': 'v1.34.3\n' }, 'v1.34.3'],
  ])('that %s', async (_, pages, version) => {
    expect(await ask(pages)).toBe(version);
  });

  test.each([
    [{}, 'answers 404'],
    [{ '/stable': '<html>' }, 'names no version'],
    [{ '/stable': redirect(302, '/stable') }, 'names no version'],
  ])('that names no version is refused (%#)', async (pages, message) => {
    await expect(ask(pages)).rejects.toThrow(message);
  });
});
