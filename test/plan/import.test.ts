import { describe, expect, test } from '@jest/globals';
import { execa } from 'execa';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { readPlanText } from '../../src/plan/file.js';
import { importPlans } from '../../src/plan/import/import.js';
import { listOpenings } from '../../src/rules/schedule/verdict.js';
import { errorsOf } from './plans.js';

const K3S = 'rancher/k3s-upgrade';
const SERVERS = { matchExpressions: [{ key: 'node-role.kubernetes.io/control-plane', operator: 'Exists' }] };
const waitsFor = (name) => ({ prepare: { image: K3S, args: ['prepare', name] } });

function sucPlan(name, spec = {}, metadata = {}) {
  return {
    apiVersion: 'upgrade.cattle.io/v1',
    kind: 'Plan',
    metadata: { name, namespace: 'system-upgrade', ...metadata },
    spec: { concurrency: 1, nodeSelector: {}, version: 'v1.34.3+k3s1', upgrade: { image: K3S }, ...spec },
  };
}

/** Reads the printed plan back, as a user's next command would. */
function imported(...objects) {
  const text = objects.map((object) => stringify(object, { version: '1.1' })).join('---\n');
  const { yaml, warnings } = importPlans([{ name: 'in.yaml', text }]);
  const { plan } = readPlanText({ name: 'out.yaml', text: yaml }, '/');
  return { yaml, warnings, plan, step: plan.steps[0], names: plan.steps.map(({ name }) => name) };
}
const one = (spec, metadata) => imported(sucPlan('a', spec, metadata));

describe('order', () => {
  test('prepare <plan> becomes the order of the steps', () => {
    const { plan, names, warnings } = imported(sucPlan('k3s-agent', waitsFor('k3s-server')), sucPlan('k3s-server'));
    expect([plan.name, names, warnings]).toEqual(['k3s', ['k3s-server', 'k3s-agent'], []]);
    expect(plan.steps[1].nodes.upgrade.job.prepare).toBeUndefined();
  });

  test('without prepare, the control plane still goes first, even when it follows a channel', () => {
    const servers = sucPlan('servers', {
      nodeSelector: SERVERS,
      version: undefined,
      channel: 'https://example.com/stable',
    });
    expect(imported(sucPlan('agents'), servers).names).toEqual(['servers', 'agents']);
  });

  test('Plans of the same names for two versions go version by version', () => {
    const pair = (version) => [
      sucPlan('agent', { version, ...waitsFor('server') }),
      sucPlan('server', { version, nodeSelector: SERVERS }),
    ];
    const { plan } = imported(...pair('v1.34.3+k3s1'), ...pair('v1.33.7-k3s1'));
    expect(plan.steps.map(({ name, nodes }) => `${name} ${nodes.version} ${nodes.replacesPlan.name}`)).toEqual([
      'server v1.33.7+k3s1 server',
      'agent v1.33.7+k3s1 agent',
      'server-2 v1.34.3+k3s1 server',
      'agent-2 v1.34.3+k3s1 agent',
    ]);
  });

  test('Plans that wait for each other are named', () => {
    expect(imported(sucPlan('a', waitsFor('b')), sucPlan('b', waitsFor('a'))).warnings).toEqual([
      expect.stringMatching(/wait for each other/),
    ]);
  });
});

test('the Job and everything around it carry over', () => {
  const container = {
    command: ['sh', '-c'],
    args: ['echo $(A)\n\n', 'yes', '1.10'],
    envFrom: [{ secretRef: { name: 's' } }],
    securityContext: { runAsUser: 0 },
    volumes: [{ name: 'v', source: '/a', destination: '/b' }],
  };
  const env = [
    { name: 'B', valueFrom: { fieldRef: { fieldPath: 'spec.nodeName' } } },
    { name: 'A', value: 'off' },
  ];
  const pod = {
    serviceAccountName: 'sa',
    priorityClassName: 'high',
    tolerations: [{ operator: 'Exists' }],
    secrets: [{ name: 's', path: '/s', ignoreUpdates: true, defaultMode: 493 }],
  };
  const { step, warnings } = one(
    {
      ...pod,
      concurrency: 3,
      upgrade: { image: K3S, ...container, envs: env },
      prepare: { image: 'alpine', args: ['check'] },
      imagePullSecrets: [{ name: 'registry' }],
      jobActiveDeadlineSecs: 3601,
      postCompleteDelay: '1m30s',
      postCompleteLabels: { at: '$(LATEST_VERSION)' },
    },
    { annotations: { 'upgrade.cattle.io/digest': 'spec.upgrade.envs,spec.upgrade.args,spec.concurrency,spec.none' } },
  );
  expect(warnings).toEqual([]);
  expect(step).toMatchObject({
    delayMs: 90_000,
    approval: 'never',
    nodes: { concurrency: { count: 3 }, doneLabels: { at: '{{version}}' } },
  });
  expect(step.nodes.upgrade).toEqual({
    kind: 'job',
    timeoutMs: 3_601_000,
    job: {
      image: K3S,
      namespace: 'system-upgrade',
      ...container,
      ...pod,
      env,
      imagePullSecrets: ['registry'],
      prepare: { image: 'alpine', args: ['check'] },
    },
  });
  expect(step.nodes.replacesPlan.hashInputs).toEqual([
    'map[name:B valueFrom:map[fieldRef:map[fieldPath:spec.nodeName]]]',
    'echo $(A)',
    '3',
    '',
  ]);
});

test("the nodeSelector is written in kubectl's grammar", () => {
  const matchExpressions = [
    { key: 'upgrade', operator: 'NotIn', values: ['disabled', false] },
    ...SERVERS.matchExpressions,
  ];
  expect(one({ nodeSelector: { matchLabels: { pool: 'web' }, matchExpressions } }).step.nodes.selector).toBe(
    'pool=web,upgrade notin (disabled,false),node-role.kubernetes.io/control-plane',
  );
});

test.each([
  [{}, { mode: 'none' }],
  [{ cordon: true, drain: null }, { mode: 'cordon-only' }],
  [
    { cordon: true, drain: {} },
    { mode: 'evict', force: false, deleteEmptyDirData: true },
  ],
  [
    { drain: { deleteLocalData: false, timeout: '90s', gracePeriod: 0 } },
    { deleteEmptyDirData: false, timeoutMs: 90_000, gracePeriodMs: 0 },
  ],
  [
    { drain: { disableEviction: true, skipWaitForDeleteTimeout: 60, podSelector: { matchLabels: { a: 'b' } } } },
    { disableEviction: true, skipWaitForDeleteAfterMs: 60_000, podSelector: 'a=b' },
  ],
])('the drain of %j', (spec, expected) => expect(one(spec).step.nodes.drain).toMatchObject(expected));

test.each([
  [{ version: 'v1.34.1', upgrade: { image: 'ghcr.io/siderolabs/talosctl:v1.11.5' } }, 'kubelet-version'],
  [{ version: 'v1.11.5', upgrade: { image: 'ghcr.io/jfroy/tnu:0.4.4' } }, 'reboot'],
  [{ version: 'v1.2.3', upgrade: { image: 'example.com/firmware' } }, 'ready'],
  [{ version: 'bionic', upgrade: { image: 'ubuntu' } }, 'ready'],
  [{ version: undefined, channel: 'https://example.com/stable' }, 'kubelet-version'],
  [{ version: undefined, channel: 'https://example.com/lts', upgrade: { image: 'ubuntu' } }, 'ready'],
])('%j is verified by %s', (spec, verify) => expect(one(spec).step.nodes.verify).toBe(verify));

test.each([
  [
    { days: ['monday', 'tu'], startTime: '7pm', endTime: '21:30', timeZone: 'Asia/Tokyo' },
    ['04T10:00 04T12:30', '05T10:00 05T12:30'],
  ],
  [{ days: ['6'], startTime: '22:00', endTime: '4:00' }, ['09T00:00 09T04:00', '09T22:00 10T00:00']],
  [{ days: ['sat'], startTime: '22:00', endTime: '0:00' }, ['09T22:00 10T00:00', '16T22:00 17T00:00']],
  [{ days: ['sat', 'sun'], startTime: '0:00', endTime: '23:59:59' }, ['09T00:00 11T00:00', '16T00:00 18T00:00']],
])("the window %j is open when the controller's is", (window, expected) => {
  const short = (instant) => new Date(instant).toISOString().slice(8, 16);
  const openings = listOpenings(one({ window }).step.schedule, Date.parse('2027-01-04T00:00Z'), 2);
  expect(openings.map(({ opens, closes }) => `${short(opens)} ${short(closes)}`)).toEqual(expected);
});

test.each([
  { concurrency: 0 },
  { nodeSelector: undefined },
  { version: undefined },
  { window: { startTime: '1:00', endTime: '2:00' } },
])('a Plan that does nothing under the controller waits for approval: %p', (spec) => {
  const { step, warnings } = one(spec);
  expect(step.approval).toBe('once');
  expect(warnings).toContainEqual(expect.stringContaining('tidegate approve'));
});

test.each([
  [waitsFor('absent'), 'spec.prepare'],
  [{ exclusive: true }, 'spec.exclusive'],
  [{ channel: 'https://example.com/stable' }, 'spec.channel'],
  [{ concurrency: 1000 }, 'spec.concurrency'],
  [{ jobActiveDeadlineSecs: 0 }, 'spec.jobActiveDeadlineSecs'],
  [{ drain: { timeout: 600 } }, 'spec.drain.timeout'],
  [{ drain: { ignoreDaemonSets: false } }, 'spec.drain.ignoreDaemonSets'],
  [{ postCompleteLabels: { hash: '$(LATEST_HASH)' } }, 'spec.postCompleteLabels.hash'],
  [{ upgrade: { image: K3S, env: [] } }, 'spec.upgrade.env'],
])('%j is not dropped silently', (spec, path) => {
  expect(one(spec).warnings).toEqual([expect.stringMatching(new RegExp(`^in.yaml:\\d+:\\d+: Plan a: ${path}: `))]);
});

test('a List is unpacked, and a Secret in it is named but not shown', () => {
  const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'script' }, stringData: { token: 'hunter2' } };
  const { yaml, warnings, names } = imported({
    apiVersion: 'v1',
    kind: 'List',
    items: [secret, { ...sucPlan('a'), status: {} }],
  });
  expect([names, warnings]).toEqual([['a'], [expect.stringContaining('Secret script')]]);
  expect(yaml + warnings).not.toContain('hunter2');
});

test.each([
  [{ upgrade: undefined }, /^in.yaml:\d+:\d+: spec.upgrade: this key is required/],
  [{ version: '${K3S_VERSION}' }, /^in.yaml:9:12: spec.version: .* holds a variable/],
  [{ version: undefined, channel: 'stable' }, /^in.yaml:\d+:\d+: Plan a cannot be imported: nodes.channel: /],
  [
    { nodeSelector: { matchExpressions: [{ key: 'a', operator: 'In' }] } },
    /spec.nodeSelector: In on "a" has no values/,
  ],
])('the broken Plan %j is refused', (spec, expected) =>
  expect(errorsOf(() => one(spec))).toEqual([expect.stringMatching(expected)]),
);

test('input without a Plan is refused', () => {
  expect(() => imported({ kind: 'Namespace' })).toThrow(/no system-upgrade-controller Plan in in.yaml/);
});

test('the command reads folders and standard input, and keeps warnings out of the plan', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'tidegate-import-'));
  try {
    mkdirSync(join(folder, 'inner'));
    writeFileSync(
      join(folder, 'inner/agent.yml'),
      stringify(sucPlan('agent', { ...waitsFor('server'), exclusive: true })),
    );
    writeFileSync(join(folder, 'README.md'), '* Not YAML');
    const input = JSON.stringify(sucPlan('server', {}, { namespace: undefined }));
    const { stdout, stderr } = await execa(
      'node',
      ['dist/cli/main.js', 'import', folder, '-', '--name', 'k3s', '-n', 'cattle-system'],
      { input },
    );
    const { plan } = readPlanText({ name: 'stdout', text: stdout }, '/');
    expect([plan.name, ...plan.steps.map(({ nodes }) => nodes.upgrade.job.namespace)]).toEqual([
      'k3s',
      'cattle-system',
      'system-upgrade',
    ]);
    expect(stderr).toMatch(/^Warning: .*agent.yml:.*spec.exclusive.*$/);
  } finally {
    rmSync(folder, { recursive: true });
  }
});
