// `tidegate preview` on a real cluster with real helm, and no Temporal.
import { beforeAll, expect, test } from '@jest/globals';
import { asyncLocalStorage } from '@temporalio/activity';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { createDependencies } from '../../src/activities/index.js';
import { pinNodes } from '../../src/activities/nodes/pin.js';
import { UNRESTRICTED } from '../../src/adapters/policy.js';
import { readPlan } from '../../src/plan/read.js';
import { previewPlan } from '../../src/preview/index.js';
import { event, ics } from '../plan/calendars.js';
import { planOf } from '../plan/plans.js';
import { eventually } from '../support/eventually.js';
import {
  DEFAULT_TEMPLATES,
  deployment,
  isolate,
  pdb,
  pod,
  type Sandbox,
  secret,
  useSandbox,
  untilReady,
} from '../support/sandbox.js';
import { runCli } from '../support/tidegate.js';
import { useWebServers } from '../support/web-server.js';

const MARKER = 'marker-"7f3a"-of-a-secret';
const CONTROL_PLANE = { 'node-role.kubernetes.io/control-plane': '' };
const CONFIG = { 'configmap.yaml': DEFAULT_TEMPLATES['configmap.yaml'] };
const job = { image: 'sandbox/upgrade' };

const servers = useWebServers();
let sandbox: Sandbox;
let host;
let before;
/** The API server's minor, moved by so many. */
let kubernetes: (minors: number) => string;

const object = (apiVersion, kind, name, rest = '', metadata = '') =>
  `apiVersion: ${apiVersion}\nkind: ${kind}\nmetadata: {name: ${name}${metadata}}\n${rest}\n---\n`;
const statefulSet = (name) =>
  object(
    'apps/v1',
    'StatefulSet',
    name,
    'spec: {replicas: 0, selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a}]}}}',
  );
const claim = (name, metadata = '') =>
  object(
    'v1',
    'PersistentVolumeClaim',
    name,
    'spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}',
    metadata,
  );

function release(name, more = {}) {
  return { name, namespace: 'default', chart: name, repository: sandbox.charts.url, version: '*', ...more };
}

/** A release from the days when the cluster served its APIs, which helm could not install now. */
function oldRelease(name, manifest) {
  const record = { chart: { metadata: { name, version: '1.0.0' } }, info: { status: 'deployed' }, manifest };
  const data = { release: gzipSync(JSON.stringify(record)).toString('base64') };
  const stored = secret({ name: `sh.helm.release.v1.${name}.v1`, data });
  return {
    ...stored,
    metadata: { ...stored.metadata, labels: { owner: 'helm', name, status: 'deployed', version: '1' } },
  };
}

async function furnishReleases() {
  const common =
    object('v1', 'Secret', 'random', 'stringData: {key: {{ randAlphaNum 16 | quote }}, pin: "7"}') +
    object('v1', 'Pod', 'hook', 'spec: {}', ', annotations: {helm.sh/hook: test}');
  const old = statefulSet('db') + claim('data') + claim('logs', ', annotations: {helm.sh/resource-policy: keep}');
  const login = object(
    'v1',
    'Secret',
    'login',
    'stringData: {pin: "4", url: "db://{{ .Chart.Version }}/in-the-chart"}\n---\n' +
      object('v1', 'ConfigMap', 'leak', 'data: {a: {{ printf "u:%s" .Values.word | b64enc }}, b: "\\e[2J"}'),
  );
  const { charts } = sandbox;
  charts.publish('shop', '1.0.0', { templates: { ...CONFIG, 'all.yaml': common + old } });
  charts.publish('shop', '1.1.0', { templates: { ...CONFIG, 'all.yaml': common + statefulSet('database') + login } });

  const needs = '{{ required "set `edition`" .Values.edition | substr 0 0 }}';
  const schema = JSON.stringify({ properties: { replicas: { type: 'string' } } });
  charts.publish('broken', ['1.1.0', '1.2.0'], { templates: { 'a.yaml': '{{ fail .Values.word }}' } });
  charts.publish('broken', '1.3.0', { templates: CONFIG, files: { 'values.schema.json': schema } });
  charts.publish('broken', '1.4.0', { templates: CONFIG, kubeVersion: `>=${kubernetes(1)}-0` });
  charts.publish('walker', '1.1.0', { templates: CONFIG });
  charts.publish('walker', '1.2.0', { templates: { ...CONFIG, 'a.yaml': needs }, kubeVersion: `>=${kubernetes(2)}-0` });
  const version = '{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}';
  const spec = `spec: {group: example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [${version}]}`;
  const crd = object('apiextensions.k8s.io/v1', 'CustomResourceDefinition', 'widgets.example.com', spec);
  const widget = `{{ if .Capabilities.APIVersions.Has "example.com/v1/Widget" }}\n${object('example.com/v1', 'Widget', 'one')}{{ end }}`;
  charts.publish('operator', '1.0.0', { templates: CONFIG, files: { 'crds/widget.yaml': crd } });
  charts.publish('widget', '1.0.0', { templates: { 'a.yaml': widget } });
  charts.publish('ancient', '1.1.0', { templates: CONFIG });

  await sandbox.install({ name: 'shop', version: '1.0.0' });
  await sandbox.apply(
    secret({ name: 'values', data: { 'values.yaml': JSON.stringify({ word: MARKER }) } }),
    oldRelease('broken', ''),
    oldRelease('walker', ''),
    oldRelease('ancient', object('batch/v1beta1', 'CronJob', 'nightly')),
    oldRelease('networks', object('networking.k8s.io/v1beta1', 'ServiceCIDR', 'extra')),
  );
}

async function furnishNodes() {
  const version = sandbox.versions.server;
  await sandbox.addNodes({ names: ['cp-1', 'cp-2'], version, labels: { ...CONTROL_PLANE, pool: 'k3s' } });
  for (const zone of ['b', 'a']) {
    const labels = { pool: 'k3s', 'topology.kubernetes.io/zone': zone };
    await sandbox.addNodes({ count: 3, prefix: zone, version, labels });
  }
  const { namespace, nodeSelector } = await isolate(sandbox, 'held', { count: 2 });
  await sandbox.apply(
    deployment({ name: 'web', namespace, nodeSelector, replicas: 2, onePerNode: true }),
    pdb({ name: 'web', namespace, minAvailable: 2 }),
    pod({ name: 'bare', namespace, podSpec: { nodeName: 'held-2' } }),
  );
  await untilReady(sandbox, namespace, 3);
  await eventually(async () => (await sandbox.get('PodDisruptionBudget', 'held/web')).status.currentHealthy === 2);
}

/** Everything that a run could touch, less what controllers and kubelets write by themselves. */
async function contents() {
  const kinds = ['Node', 'Namespace', 'Secret', 'Pod', 'Job', 'StatefulSet', 'PersistentVolumeClaim'];
  const lists = [
    ...kinds.map((kind) => sandbox.list(kind)),
    sandbox.list('ConfigMap', { labels: 'app.kubernetes.io/managed-by' }),
  ];
  return (await Promise.all(lists)).flat().map(({ metadata, spec, data }) => {
    const { uid, name, labels, annotations, deletionTimestamp } = metadata;
    return { uid, name, labels, annotations, deletionTimestamp, spec, data };
  });
}

useSandbox((started) => (sandbox = started));
beforeAll(async () => {
  const minor = Number(sandbox.versions.server.split('.')[1]);
  kubernetes = (minors) => `v1.${minor + minors}.0`;
  host = { env: sandbox.env, home: join(sandbox.folder, 'home') };
  await Promise.all([furnishReleases(), furnishNodes()]);
  before = await contents();
});

function preview(steps, spec = {}) {
  const pace = { from: Date.parse('2027-01-04T00:00Z'), hopMs: 300_000, nodeMs: 600_000 };
  return previewPlan(readPlan(planOf('winter', { ...spec, steps })), { ...host, ...pace, diff: true });
}

function cli(steps, args = [], env = {}) {
  const input = JSON.stringify(planOf('winter', { steps }));
  return runCli(['preview', '-', ...args], { ...sandbox.env, TIDEGATE_HOME: host.home, ...env }, { input });
}

const messages = (findings) => findings.map(({ step, message }) => `${step}: ${message}`);
const valuesFrom = [{ kind: 'Secret', name: 'values' }];

test.concurrent('a hop that deletes data is a blocker, as it is for a run', async () => {
  const { exitCode, stdout } = await cli(
    [{ name: 'shop', release: release('shop', { accept: ['pvc/data'] }) }],
    ['-o', 'json'],
  );
  expect([exitCode, messages(JSON.parse(stdout).blockers)]).toEqual([
    1,
    [expect.stringMatching(/deletes StatefulSet db.*accept: \[StatefulSet\/db\]/)],
  ]);
});

test.concurrent('a deletion that is accepted still warns loudly, and its diff holds no secret', async () => {
  const accept = ['StatefulSet/db', 'PersistentVolumeClaim/data'];
  const touch = { command: ['touch', join(sandbox.folder, 'ran')] };
  const step = {
    name: 'shop',
    before: touch,
    health: { checks: [touch] },
    release: release('shop', { valuesFrom, accept }),
  };
  const { exitCode, stdout, stderr } = await cli([step], ['--diff']);

  expect({ exitCode, stderr }).toEqual({ exitCode: 0, stderr: '' });
  expect(stdout).toContain('1.1.0  3 added, 1 changed, 2 removed, 1 left in place, 1 regenerated');
  expect(stdout).toContain('Regenerated: Secret random');
  expect(stdout).toMatch(/DATA MAY BE LOST\n.*deletes PersistentVolumeClaim data[^]*deletes StatefulSet db/);
  expect(stdout).not.toMatch(/deletes PersistentVolumeClaim logs|Pod hook/);
  expect(stdout).toContain('-  version: 1.0.0\n+');
  expect(stdout).toMatch(/word.*\[redacted\]/);
  expect(stdout).toContain('+  pin: "[redacted]"');
  for (const hidden of ['7f3a', 'in-the-chart', btoa(`u:${MARKER}`).slice(8, 24), '\u001b']) {
    expect(stdout).not.toContain(hidden);
  }
  expect(existsSync(join(sandbox.folder, 'ran'))).toBe(false);
});

test.concurrent('every hop that cannot be rendered is a blocker, and later steps are still shown', async () => {
  const steps = [
    { name: 'absent', release: release('absent') },
    { name: 'broken', release: release('broken', { valuesFrom }) },
  ];
  const { exitCode, stdout } = await cli(steps, ['-o', 'json']);
  const found = JSON.parse(stdout);

  expect(exitCode).toBe(1);
  expect(stdout).not.toContain('7f3a');
  expect(found.steps[1].hops.map(({ version }) => version)).toEqual(['1.1.0', '1.2.0', '1.3.0', '1.4.0']);
  expect(messages(found.blockers)).toEqual([
    expect.stringMatching(/^absent: release default\/absent does not exist/),
    expect.stringMatching(/version 1\.1\.0: .*\[redacted\].*1 later hop likewise/),
    expect.stringMatching(/version 1\.3\.0: .*schema.*replicas/),
    expect.stringMatching(/version 1\.4\.0: .*kubeVersion.*upgrade Kubernetes first/),
  ]);
});

test.concurrent(
  'a release keeps its version and values from step to step, and meets the Kubernetes of then',
  async () => {
    const k3s = (minors) => ({
      name: `k3s-${minors}`,
      nodes: { selector: 'pool=k3s', version: kubernetes(minors), concurrency: 2, job },
    });
    const windows = [{ days: ['sat'], from: '22:00', to: '23:00', timeZone: 'Europe/Berlin' }];
    const found = await preview(
      [
        { name: 'first', release: release('walker', { version: '1.1.0', values: { edition: 'x' }, valuesFrom }) },
        k3s(1),
        k3s(2),
        { name: 'second', release: release('walker') },
        { name: 'third', release: release('walker') },
      ],
      { windows },
    );

    expect(found.blockers).toEqual([]);
    const batches = [['cp-1'], ['cp-2'], ['a-1', 'a-2'], ['a-3'], ['b-1', 'b-2'], ['b-3']];
    expect(found.steps.slice(1)).toMatchObject([
      { nodes: batches.flat(), batches: batches.map((nodes) => ({ nodes })) },
      { nodes: batches.flat() },
      {
        from: '1.1.0',
        kubernetes: kubernetes(2),
        hops: [{ version: '1.2.0', added: [], changed: ['ConfigMap walker'] }],
      },
      { from: '1.2.0', hops: [] },
    ]);
    expect(found.steps[3].hops[0].diff).toContain('[redacted]');
    expect(JSON.stringify(found)).not.toContain('7f3a');
    expect(found.windows.map(({ opens, steps }) => [opens, ...steps.map(({ name }) => name)])).toEqual([
      ['2027-01-09T21:00:00.000Z', 'first', 'k3s-1'],
      ['2027-01-16T21:00:00.000Z', 'k3s-2'],
      ['2027-01-23T21:00:00.000Z', 'second'],
    ]);
  },
);

test.concurrent('skew and a bare pod block; a budget that allows nothing only warns', async () => {
  const held = { selector: 'pool=held', version: sandbox.versions.server, job };
  const forced = await preview([{ name: 'held', nodes: { ...held, drain: { force: true } } }]);
  expect(forced.blockers).toEqual([]);
  expect(messages(forced.warnings)).toContainEqual(expect.stringMatching(/PodDisruptionBudget held\/web.*1 more pod/));

  const found = await preview([
    { name: 'held', nodes: held },
    { name: 'ahead', nodes: { ...held, version: kubernetes(1) } },
    { name: 'jump', nodes: { selector: 'pool=k3s', version: kubernetes(2), job } },
  ]);
  expect(messages(found.blockers)).toEqual([
    expect.stringMatching(/^held: Node held-2 cannot be drained: Pod held\/bare has no controller/),
    expect.stringMatching(/^ahead: .*would be ahead of the API server/),
    expect.stringMatching(/^jump: .*would skip a minor/),
  ]);
});

test.concurrent(
  'a removed API blocks the step that removes it, and the step that would upgrade its release',
  async () => {
    const minors = Array.from({ length: 37 - Number(kubernetes(0).split('.')[1]) }, (_, index) =>
      kubernetes(index + 1),
    );
    const found = await preview([
      ...minors.map((version) => ({ name: version.slice(1, -2), nodes: { selector: 'pool=k3s', version, job } })),
      { name: 'ancient', release: release('ancient') },
    ]);
    expect(messages(found.blockers)).toEqual([
      expect.stringMatching(/^1\.37: The kubelet of held-1 runs .* too old for an API server at v1\.37/),
      expect.stringMatching(
        /^1\.37: .*default\/networks uses networking.k8s.io\/v1beta1 ServiceCIDR \(removed in v1\.37/,
      ),
      expect.stringMatching(/^ancient: Helm cannot upgrade release default\/ancient .*batch\/v1beta1 CronJob/),
    ]);
    expect(messages(found.warnings)).toEqual([
      expect.stringMatching(/default\/ancient uses batch\/v1beta1 CronJob/),
      expect.stringMatching(/was not compared with its chart: its repository no longer has 1\.0\.0/),
    ]);
  },
);

test.concurrent("a chart finds the CRDs that an earlier step's install brings", async () => {
  const found = await preview(
    ['operator', 'widget'].map((name) => ({ name, release: release(name, { install: true }) })),
  );
  expect(found.blockers).toEqual([]);
  expect(found.steps.map(({ hops }) => hops[0].added)).toEqual([['ConfigMap operator'], ['Widget one']]);
});

test.concurrent('a plan that follows shows new values for the version that is deployed', async () => {
  const step = { name: 'shop', release: release('shop', { version: '1.0.0', values: { colour: 'red' } }) };
  const { steps } = await preview([step], { follow: {} });
  expect(steps[0].hops).toMatchObject([{ version: '1.0.0', purpose: 'values', changed: ['ConfigMap shop'] }]);
});

test('no preview has changed the cluster', async () => {
  expect(await contents()).toEqual(before);
});

test('a node step that removes an API in use halts when it begins, unless it accepts that', async () => {
  await sandbox.addNodes({ names: ['old'], version: 'v1.24.9', labels: { ...CONTROL_PLANE, pool: 'old' } });
  const deps = createDependencies({ ...host, policy: UNRESTRICTED });
  const ref = { plan: 'old', run: 'run', cluster: await deps.clusters.get().uid() };
  const activity = { cancellationSignal: new AbortController().signal };
  function pin(accept) {
    const nodes = { selector: 'pool=old', version: 'v1.25.0', job, accept };
    const [step] = readPlan(planOf('old', { steps: [{ name: 'old', nodes }] })).steps;
    return asyncLocalStorage.run(activity, () => pinNodes(deps, { ref, step }));
  }
  await expect(pin([])).rejects.toThrow(/default\/ancient uses batch\/v1beta1 CronJob.*add Release\/default\/ancient/);
  const { notes } = await pin(['Release/default/ancient']).finally(() => deps.clusters.close());
  expect(notes).toEqual([expect.stringMatching(/default\/ancient uses batch\/v1beta1 CronJob.*\(accepted\)/)]);
});

test("a calendar's events put the work off, one that has run out is a warning, and one that cannot be read blocks", async () => {
  const feeds = {
    '/launch': ics(event('Launch', 'DTSTART:20270104', 'DTEND:20270106')),
    '/old': ics(event('Old', 'DTSTART:20200104')),
  };
  const { url } = await servers.start((request) => feeds[request.url] ?? { status: 404 });
  const freezes = ['launch', 'old', 'gone'].map((name) => ({ calendar: `${url}/${name}` }));
  expect(await preview([{ name: 'backup', run: { command: ['true'] } }], { freezes })).toMatchObject({
    ends: '2027-01-06T00:05:00.000Z',
    warnings: [{ step: 'backup', message: expect.stringContaining('has run out') }],
    blockers: [{ step: 'backup', message: expect.stringContaining('cannot be read: it answers 404') }],
  });
});

test('an unreachable cluster is one line', async () => {
  await sandbox.stopApiServer();
  expect(await cli([{ name: 'shop', release: release('shop') }])).toMatchObject({
    exitCode: 1,
    stdout: '',
    stderr: expect.stringMatching(/^Cannot reach the Kubernetes API at .*$/),
  });
});
