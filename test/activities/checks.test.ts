import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { failingChecks } from '../../src/activities/health/checks.js';
import { whyNotTrue } from '../../src/adapters/checks/cel.js';
import { Clusters } from '../../src/adapters/kubernetes/clusters.js';
import { Policy, UNRESTRICTED } from '../../src/adapters/policy.js';
import { scratchFolder } from '../../src/adapters/servers/scratch-folder.js';
import { eventually, eventuallyPasses } from '../support/eventually.js';
import { startPrometheus } from '../support/prometheus.js';
import { configMap, deployment, isolate, secret, useSandbox } from '../support/sandbox.js';
import { makeCertificate, useWebServers } from '../support/web-server.js';

const servers = useWebServers();
let folder, sandbox, deps, ref, prometheus;
let backlog = 0;

/** Scrapes one gauge, `backlog`, and alerts while it is above zero. */
async function watchBacklog(cwd) {
  const exporter = await servers.start(() => ({
    headers: { 'content-type': 'text/plain' },
    body: `backlog ${backlog}\n`,
  }));
  const rules = [{ alert: 'Backlog', expr: 'sum(backlog) > 0', labels: { severity: 'critical' } }];
  const config = {
    global: { scrape_interval: '200ms', evaluation_interval: '200ms' },
    rule_files: ['rules.yml'],
    scrape_configs: [{ job_name: 'app', static_configs: [{ targets: [exporter.host] }] }],
  };
  writeFileSync(join(cwd, 'rules.yml'), JSON.stringify({ groups: [{ name: 'test', rules }] }));
  return startPrometheus(cwd, config);
}

// Prometheus goes first, since it takes five seconds to find its target.
beforeAll(async () => {
  folder = await scratchFolder('prometheus');
  prometheus = await watchBacklog(folder.path);
});
useSandbox((started) => (sandbox = started));
beforeAll(async () => {
  const env = { ...sandbox.env, API_TOKEN: 'marker-in-env' };
  deps = {
    clusters: new Clusters(env),
    env,
    home: join(sandbox.folder, 'home'),
    policy: UNRESTRICTED,
  };
  ref = { plan: 'p', run: 'r', cluster: await deps.clusters.get().uid() };
});
afterAll(async () => {
  deps?.clusters.close();
  await prometheus?.stop();
  await folder?.remove();
});

const obstaclesOf = (check, signal = undefined) => failingChecks(deps, ref, [{ timeoutMs: 60_000, ...check }], signal);
const verdictOn = async (check) => (await obstaclesOf(check))[0]?.message ?? 'passes';

describe('prometheus', () => {
  const query = (query, url = prometheus.url) => verdictOn({ kind: 'prometheus', url, query });

  test.concurrent('a firing alert is named until it resolves', async () => {
    const alerts = 'ALERTS{severity="critical",alertstate="firing"}';
    expect(await query(alerts)).toBe('passes');
    backlog = 7;
    await eventuallyPasses(async () =>
      expect(await query(alerts)).toBe(`prometheus check \`${alerts}\`: it returns Backlog{severity="critical"}`),
    );
    backlog = 0;
    await eventuallyPasses(async () => expect(await query(alerts)).toBe('passes'));
  });

  test.concurrent.each([
    ['a long query with odd characters', `absent_metric{a="&#+${'x'.repeat(2000)}"}`, /^passes$/],
    ['a value that keeps changing', 'vector(time())', /: it returns a series without labels$/],
    ['a scalar', '0', /gives a scalar, which is never empty/],
    ['a syntax error', 'up ==', /the query is refused: .*parse error/],
  ])('%s', async (_, text, verdict) => {
    expect(await query(text)).toMatch(verdict);
  });

  test.concurrent("a wrong path, another server's 200 and a partial answer all fail", async () => {
    const partial = { status: 'success', data: { resultType: 'vector', result: [] }, warnings: ['store is down'] };
    const { url } = await servers.start(({ url }) => (url.startsWith('/thanos') ? JSON.stringify(partial) : '{}'));
    expect(await query('nothing', `${prometheus.url}/api/v1/`)).toBe('passes');
    expect(await query('nothing', `${prometheus.url}/wrong`)).toMatch('404 Not Found');
    expect(await query('nothing', url)).toMatch('does not answer as Prometheus does');
    expect(await query('nothing', `${url}/thanos`)).toMatch('may be incomplete: store is down');
  });
});

describe('http', () => {
  const healthy = '{"status": "healthy", "up": 3}';

  test.concurrent.each([
    ['a 2xx', { status: 204 }, undefined, /^passes$/],
    ['a true expression', healthy, "body.status == 'healthy' && body.up == 3", /^passes$/],
    [
      'text and headers',
      { headers: { 'X-Role': 'a' }, body: 'OK' },
      "body == 'OK' && headers['x-role'] == 'a'",
      /^passes$/,
    ],
    ['a status that the expression wants', { status: 401 }, 'status == 401', /^passes$/],
    ['a 503', { status: 503 }, undefined, /^http check http:.*: it answers 503 Service Unavailable$/],
    ['a 500 with a healthy body', { status: 500, body: healthy }, "body.status != 'status'", /it answers 500/],
    [
      'a false expression',
      '{"status": "unhealthy"}',
      "body.status == 'healthy'",
      /is false \(body.status is "unhealthy"\)$/,
    ],
    ['a missing field', '{}', "body.status != 'down'", /there is no field "status"$/],
    ['a page where JSON was expected', '<html>', "body.status != 'down'", /cannot be judged/],
    ['an expression that is no question', healthy, 'body.status', /neither true nor false/],
  ])('%s', async (_, answer, expr, verdict) => {
    const { url } = await servers.start(() => answer);
    expect(await verdictOn({ kind: 'http', url, expr })).toMatch(verdict);
  });

  test.concurrent("silence, a closed port and another host's login page all fail", async () => {
    const login = await servers.start(() => 'Sign in');
    const guarded = await servers.start(() => ({ status: 302, headers: { location: login.url } }));
    const silent = await servers.start(() => undefined);
    const closed = await servers.start(() => '');
    closed.server.close();
    expect(await verdictOn({ kind: 'http', url: closed.url })).toMatch('the connection was refused');
    expect(await verdictOn({ kind: 'http', url: guarded.url })).toMatch('302 Found');
    expect(await verdictOn({ kind: 'http', url: silent.url, timeoutMs: 100 })).toMatch('did not answer in time');
  });

  test.concurrent('a token and an authority come from a Secret, and an echo of the token is hidden', async () => {
    const tls = makeCertificate(sandbox.folder);
    const { url } = await servers.start(({ headers }) => JSON.stringify({ saw: headers.authorization }), tls);
    const check = { kind: 'http', url, credentials: { namespace: 'default', name: 'login' } };
    expect(await verdictOn(check)).toMatch('its Secret default/login does not exist');
    await sandbox.apply(secret({ ...check.credentials, data: { token: 'marker', 'ca.crt': tls.cert } }));
    expect(await verdictOn({ ...check, expr: "body.saw == 'Bearer marker'" })).toBe('passes');
    expect(await verdictOn({ ...check, expr: "body.saw == ''" })).toMatch('body.saw is "Bearer [redacted]"');
  });

  test.concurrent('a hundred units share a try, but never one that began before they asked', async () => {
    let open;
    const opened = new Promise((resolve) => (open = resolve));
    const { url, requests } = await servers.start(() =>
      requests.length === 1 ? opened.then(() => 'stale') : { status: 503 },
    );
    const first = verdictOn({ kind: 'http', url });
    await eventually(() => requests.length === 1);
    const later = Promise.all(Array.from({ length: 100 }, () => verdictOn({ kind: 'http', url })));
    open();
    expect(await first).toBe('passes');
    expect([...new Set(await later)]).toEqual([expect.stringContaining('503')]);
    expect(requests).toHaveLength(2);
  });

  test.concurrent('a cancellation is thrown, and is neither a pass nor a failure', async () => {
    const controller = new AbortController();
    const { url } = await servers.start(() => controller.abort(new Error('cancelled')));
    await expect(obstaclesOf({ kind: 'http', url }, controller.signal)).rejects.toThrow('cancelled');
  });
});

describe('resource', () => {
  const resource = (query, expr) => verdictOn({ kind: 'resource', resource: { apiVersion: 'v1', ...query }, expr });

  test.concurrent('a Deployment passes once its replicas are Ready', async () => {
    const query = { apiVersion: 'apps/v1', kind: 'Deployment', namespace: 'default', name: 'web' };
    const expr = 'status.readyReplicas == 3 && status.readyReplicas > spec.replicas - 1';
    expect(await resource(query, expr)).toBe('resource check Deployment default/web: there is no such object');
    await sandbox.apply(deployment({ name: 'web', namespace: 'default', replicas: 3 }));
    expect(await resource(query, expr)).toMatch('there is no field "readyReplicas"');
    await sandbox.addNodes({ count: 1 });
    await eventuallyPasses(async () => expect(await resource(query, expr)).toBe('passes'));
  });

  test.concurrent('every matching object must pass, and the first that does not is named', async () => {
    const { namespace } = await isolate(sandbox, 'ceph', { count: 0 });
    const states = { a: 'HEALTH_OK', b: 'HEALTH_WARN' };
    await sandbox.apply(
      Object.entries(states).map(([name, health]) => configMap({ name, namespace, data: { health } })),
    );
    for (const name of ['a', 'b'])
      await sandbox.patch('ConfigMap', `ceph/${name}`, { metadata: { labels: { pool: name } } });
    const expr = "kind == 'ConfigMap' && self.data.health == 'HEALTH_OK'";
    expect(await resource({ kind: 'ConfigMap', namespace, selector: 'pool' }, expr)).toMatch(
      /: ceph\/b: .*health is "HEALTH_WARN"/,
    );
    expect(await resource({ kind: 'configmap', selector: 'pool=a' }, expr)).toBe('passes');
    expect(await resource({ kind: 'ConfigMap', name: 'a' }, expr)).toBe('passes');
    expect(await resource({ kind: 'ConfigMap', selector: 'pool=c' }, 'true')).toMatch('there is no such object');
    expect(await resource({ apiVersion: 'ceph.rook.io/v1', kind: 'CephCluster' }, 'true')).toMatch(
      'serves no CephCluster',
    );
  });

  test.concurrent("a Secret's values are never shown", async () => {
    await sandbox.apply(secret({ name: 'hidden', namespace: 'default', data: { word: 'abc' } }));
    const query = { kind: 'Secret', namespace: 'default', name: 'hidden' };
    expect(await resource(query, "data.word == ''")).toMatch(/is false$/);
    expect(await resource(query, 'data[data.word]')).toMatch(/a field is missing$/);
  });
});

describe('command', () => {
  test.concurrent.each([
    [['sh', '-c', 'exit 0'], 60_000, /^passes$/],
    [
      ['sh', '-c', 'echo a; echo $API_TOKEN; exit 2'],
      60_000,
      /^command check `sh .*`: it exited with code 2: \[redacted\]$/,
    ],
    [['sh', '-c', 'sleep 100'], 100, /did not end within 100ms$/],
  ])('%j', async (argv, timeoutMs, verdict) => {
    expect(await verdictOn({ kind: 'command', argv, timeoutMs })).toMatch(verdict);
  });

  test.concurrent('one that the worker may not run is an obstacle that says so', async () => {
    const bound = { ...deps, policy: new Policy({ commands: [] }) };
    const [obstacle] = await failingChecks(bound, ref, [{ kind: 'command', argv: ['true'], timeoutMs: 60_000 }]);
    expect(obstacle.message).toContain('--allow-commands');
  });

  test.concurrent('it runs on every look, and a clock in its output does not change the obstacle', async () => {
    const marker = join(sandbox.folder, 'migrated');
    const check = { kind: 'command', argv: ['sh', '-c', 'date +%s%N; test -e "$0"', marker] };
    const first = await obstaclesOf(check);
    expect(first).toEqual([
      { kind: 'health', key: expect.stringMatching(/^health:check\/command\//), message: expect.any(String) },
    ]);
    expect(await obstaclesOf(check)).toEqual(first);
    writeFileSync(marker, '');
    expect(await obstaclesOf(check)).toEqual([]);
  });
});

test.each([
  'n == 3 && n == 3.0 && n in [1, 3]',
  'n + 1 == 4 && 2 * n == 6 && n % 2 == 1',
  'n / 2 == 1.5 && ratio * 100 < 30',
  'size(items) == n && items.all(x, x > 0) && items[0] + items[1] == n',
  'size(items) - 1 == 2 && 7 / 2 == 3',
  "string(n) == '3' && int(n) == 3",
])("JSON's numbers work as one would write them: %s", (expr) => {
  expect(whyNotTrue(expr, { n: 3, ratio: 0.25, items: [1, 2, 3] })).toBeUndefined();
});
