import { expect, test } from '@jest/globals';
import { execa } from 'execa';
import { existsSync } from 'node:fs';
import { eventually, eventuallyPasses } from '../support/eventually.js';
import { processesIn } from '../support/processes.js';
import {
  deployment,
  isolate,
  isReady,
  job,
  pinnedStatefulSet,
  pod,
  type Sandbox,
  useSandbox,
  trackReadyPods,
  untilReady,
} from '../support/sandbox.js';

let sandbox: Sandbox;
useSandbox((started) => (sandbox = started));

const nodeInfo = async (name) => (await sandbox.get('Node', name)).status.nodeInfo;
const readiness = async (name) => (await sandbox.get('Node', name)).status.conditions[0].status;

async function finishedPod(namespace) {
  return eventually(async () => {
    const [found] = await sandbox.list('Pod', { namespace });
    expect(found?.status.phase).toMatch(/Succeeded|Failed/);
    return found;
  });
}

function runCommand(task, node, env = {}) {
  const [program, ...args] = sandbox.command(task).map((word) => word.replace('{{node}}', node));
  return execa(program, args, { env, reject: false });
}

test.concurrent('a pinned member that is evicted waits for its own node', async () => {
  const { namespace, nodes } = await isolate(sandbox, 'pinned', { count: 3 });
  await sandbox.apply(pinnedStatefulSet({ name: 'db', namespace, nodes, start: '300ms' }));
  const members = await untilReady(sandbox, namespace, 3);
  expect(members.map((member) => member.spec.nodeName)).toEqual(nodes);

  const tracker = await trackReadyPods(sandbox, namespace);
  await sandbox.kubectl(['drain', nodes[1], '--pod-selector', 'app=db']);
  await eventuallyPasses(async () => {
    expect((await sandbox.get('Pod', 'pinned/db-1')).status.conditions[0].reason).toBe('Unschedulable');
  });
  await sandbox.patch('Node', nodes[1], { spec: { unschedulable: null } });
  await untilReady(sandbox, namespace, 3);
  expect(tracker.lowest).toBe(2);
});

test.concurrent('pods start slowly, stay unready, crash, flip and linger as their annotations say', async () => {
  const { namespace, nodeSelector } = await isolate(sandbox, 'moods');
  const moods = { slow: { start: '1h' }, unready: { ready: false }, crash: { fail: 'boom' }, fine: { stop: '1h' } };
  await sandbox.apply(Object.entries(moods).map(([name, mood]) => pod({ name, namespace, nodeSelector, ...mood })));
  await eventuallyPasses(async () => {
    const pods = await sandbox.list('Pod', { namespace });
    expect(pods.map((it) => [it.metadata.name, it.status.phase, isReady(it)])).toEqual([
      ['crash', 'Running', false],
      ['fine', 'Running', true],
      ['slow', 'Running', false],
      ['unready', 'Running', false],
    ]);
    expect(pods[0].status.containerStatuses[0].state.waiting.reason).toBe('CrashLoopBackOff');
  });
  expect(await sandbox.kubectl(['logs', '-n', namespace, 'crash'])).toBe('boom');

  await sandbox.delete('Pod', 'moods/fine', { gracePeriodSeconds: 3600 });
  await sandbox.setPodReady('moods/unready', true);
  await untilReady(sandbox, namespace, 1, 'app=unready');
  await sandbox.setPodReady('moods/unready', false);
  await untilReady(sandbox, namespace, 0);
  await sandbox.delete('Pod', 'moods/slow');
  await eventuallyPasses(async () => expect(await sandbox.get('Pod', 'moods/slow')).toBeUndefined());
  expect((await sandbox.get('Pod', 'moods/fine')).metadata.deletionTimestamp).toBeDefined();
});

test.concurrent.each([
  ['own', 'sandbox/upgrade:v1.34.3', 'v1.34.3'],
  ['k3s', 'docker.io/rancher/k3s-upgrade:v1.34.3-k3s1', 'v1.34.3+k3s1'],
  ['rke2', 'rancher/rke2-upgrade:v1.34.3-rke2r1', 'v1.34.3+rke2r1'],
])('a Job with the %s upgrade image upgrades its node once', async (name, image, version) => {
  const { namespace, nodes, nodeSelector } = await isolate(sandbox, name);
  expect((await nodeInfo(nodes[0])).kubeletVersion).toBe(sandbox.versions.nodes);
  await sandbox.apply(job({ name, namespace, nodeSelector, image }));
  await eventuallyPasses(async () => expect((await sandbox.get('Job', `${name}/${name}`)).status.succeeded).toBe(1));
  expect((await nodeInfo(nodes[0])).kubeletVersion).toBe(version);
  expect(sandbox.nodeEvents('upgrade', nodes)).toMatchObject([{ version }]);
});

test.concurrent('a reboot loses the Job, restarts other pods and changes the boot id', async () => {
  const { namespace, nodes, nodeSelector } = await isolate(sandbox, 'reboot');
  const { bootID } = await nodeInfo(nodes[0]);
  await sandbox.apply(deployment({ name: 'web', namespace, nodeSelector }));
  await untilReady(sandbox, namespace, 1);
  const tracker = await trackReadyPods(sandbox, namespace, 'app=web');

  await sandbox.apply(job({ name: 'reboot', namespace, nodeSelector, image: 'sandbox/reboot' }));
  expect((await finishedPod(namespace)).status.containerStatuses[0].state.terminated.exitCode).toBe(255);
  const [web] = await untilReady(sandbox, namespace, 1);
  expect(web.status.containerStatuses[0].restartCount).toBe(1);
  expect(tracker.lowest).toBe(0);
  await eventuallyPasses(async () => expect((await nodeInfo(nodes[0])).bootID).not.toBe(bootID));
  expect(sandbox.nodeEvents(undefined, nodes).map(({ event }) => event)).toEqual(['task', 'down', 'reboot']);
});

test.concurrent('a command upgrades a node, fails on a faulty one and loses one that never returns', async () => {
  const [good] = await sandbox.addNodes({ names: ['good'] });
  const [faulty] = await sandbox.addNodes({ names: ['faulty'], annotations: { 'sandbox/fault': 'fail' } });
  const [doomed] = await sandbox.addNodes({ names: ['doomed'], annotations: { 'sandbox/fault': 'never-returns' } });
  const results = await Promise.all(
    [good, faulty, doomed].map((node) => runCommand('upgrade', node, { TIDEGATE_VERSION: 'v1.34.3' })),
  );
  expect(results.map(({ exitCode }) => exitCode)).toEqual([0, 1, 255]);
  expect((await nodeInfo(good)).kubeletVersion).toBe('v1.34.3');
  expect((await nodeInfo(faulty)).kubeletVersion).toBe(sandbox.versions.nodes);
  expect(await readiness(doomed)).toBe('Unknown');
  await eventuallyPasses(async () => expect(await sandbox.get('Lease', 'kube-node-lease/good')).toBeDefined());
});

test.concurrent('helm installs, upgrades and tests generated charts, and shows a failing test’s log', async () => {
  const { namespace, nodeSelector } = await isolate(sandbox, 'shop');
  sandbox.charts.publish('shop', '1.0.0');
  sandbox.charts.publish('shop', '1.1.0', { values: { testFailure: 'checkout is broken' } });
  await sandbox.install({ name: 'shop', namespace, version: '1.0.0', values: { colour: 'red', nodeSelector } });
  expect(await sandbox.helm(['test', 'shop', '-n', namespace, '--logs'])).toContain('testing shop 1.0.0');

  await sandbox.helm(['upgrade', 'shop', 'shop', '--repo', sandbox.charts.url, '-n', namespace]);
  const { data } = await sandbox.get('ConfigMap', 'shop/shop');
  expect([data.version, JSON.parse(data.values).colour]).toEqual(['1.1.0', 'red']);
  await expect(sandbox.helm(['test', 'shop', '-n', namespace, '--logs'])).rejects.toThrow('checkout is broken');
});

test('kubelets and watches carry on after an outage of the API server', async () => {
  const { namespace, nodes } = await isolate(sandbox, 'outage');
  const seen = [];
  await sandbox.watch('Node', { labels: 'pool=outage' }, (node) => seen.push(node.status.nodeInfo.kubeletVersion));
  await sandbox.stopApiServer();
  await expect(sandbox.list('Node')).rejects.toThrow(/ECONN|hang up/);
  const upgraded = sandbox.node(nodes[0]).upgrade('v1.34.3');
  await sandbox.startApiServer();
  await upgraded;
  await eventually(() => seen.includes('v1.34.3'));

  await sandbox.apply(pod({ name: 'late', namespace, podSpec: { nodeName: nodes[0] } }));
  await untilReady(sandbox, namespace, 1);
  await sandbox.removeNode(nodes[0]);
  expect(await sandbox.list('Pod', { namespace })).toEqual([]);
});

test('stopping leaves no process and no file', async () => {
  expect(processesIn(sandbox.folder)).not.toEqual([]);
  await sandbox.stop();
  expect(existsSync(sandbox.folder)).toBe(false);
  await eventuallyPasses(() => expect(processesIn(sandbox.folder)).toEqual([]));
});
