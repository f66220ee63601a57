import { expect, test } from '@jest/globals';
import { existsSync } from 'node:fs';
import { eventually, eventuallyPasses } from '../support/eventually.js';
import { processesIn } from '../support/processes.js';
import {
  deployment,
  isolate,
  isReady,
  job,
  pinnedStatefulSet,
  pdb,
  pod,
  runCommand,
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
    [good, faulty, doomed].map((node) => runCommand(sandbox.command('upgrade'), { node, version: '1.34' })),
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

async function pool(selector) {
  const nodes = await sandbox.list('Node', { labels: selector });
  return nodes.map(({ metadata, status }) => `${metadata.name} ${status.nodeInfo.kubeletVersion}`);
}

function machineEvents(prefix) {
  const events = sandbox.nodeEvents().filter(({ node }) => node.startsWith(`${prefix}-`));
  return events.map(({ event, node }) => `${event} ${node}`);
}

test.concurrent('machines join under fresh names, at once or after their delay', async () => {
  await sandbox.addNodes({ names: ['grow-1'] });
  const add = (joinsAfter, version) =>
    runCommand(sandbox.addMachineCommand({ labels: { pool: 'grow' }, prefix: 'grow', joinsAfter }), { version });
  expect(await add(undefined, '1.32')).toMatchObject({ exitCode: 0, stdout: 'Added the machine grow-2 at 1.32.' });
  await add('1h', '1.32');
  await add(100, 'v1.33.1');
  expect(await add(undefined, 'latest')).toMatchObject({ exitCode: 1, stderr: expect.stringMatching(/cannot run/) });
  await eventuallyPasses(async () => expect(await pool('pool=grow')).toEqual(['grow-2 v1.32.3', 'grow-4 v1.33.1']));
  expect(machineEvents('grow')).toEqual(['add grow-2', 'add grow-3', 'add grow-4']);
});

test.concurrent('a machine is removed or replaced once, and a second request is recorded and fails', async () => {
  const { nodes, selector } = await isolate(sandbox, 'group', { count: 2 });
  const replace = (version) => runCommand(sandbox.removeMachineCommand({ replace: true }), { node: nodes[1], version });
  expect((await runCommand(sandbox.removeMachineCommand(), { node: nodes[0] })).exitCode).toBe(0);
  expect((await replace('')).stderr).toMatch(/got no version/);
  expect((await replace('1.34')).exitCode).toBe(0);
  expect(await replace('1.34')).toMatchObject({ exitCode: 1, stderr: expect.stringMatching(/no machine "group-2"/) });
  expect(await pool(`${selector},kubernetes.io/hostname=group-3`)).toEqual(['group-3 v1.34.3']);
  expect(await pool(selector)).toHaveLength(1);
  expect(machineEvents('group')).toEqual(['remove group-1', 'remove group-2', 'add group-3', 'remove group-2']);
});

test.concurrent('a pool rolls its old nodes one after another, within the disruption budgets', async () => {
  const { namespace, nodeSelector, selector } = await isolate(sandbox, 'roll', { count: 2 });
  const web = { name: 'web', namespace };
  await sandbox.apply(deployment({ ...web, nodeSelector, replicas: 2, onePerNode: true, start: '300ms' }));
  await sandbox.apply(pdb({ ...web, minAvailable: 2 }));
  await untilReady(sandbox, namespace, 2);
  await sandbox.addNodes({ prefix: 'roll', labels: nodeSelector, version: '1.34' });
  const tracker = await trackReadyPods(sandbox, namespace);

  expect((await runCommand(sandbox.rollPoolCommand(selector), { version: '1.34' })).exitCode).toBe(0);
  await eventually(async () => (await sandbox.get('Node', 'roll-1')).spec.unschedulable);
  expect([machineEvents('roll'), tracker.lowest]).toEqual([['add roll-4'], 2]);
  await sandbox.apply(pdb({ ...web, minAvailable: 1 }));
  await sandbox.rollPool(selector, '1.34');
  expect(await pool(selector)).toEqual(['roll-3 v1.34.3', 'roll-4 v1.34.3', 'roll-5 v1.34.3']);
  expect(machineEvents('roll')).toEqual(['add roll-4', 'remove roll-1', 'add roll-5', 'remove roll-2']);
  expect(tracker.lowest).toBe(1);
  await expect(sandbox.rollPool('pool in', '1.34')).rejects.toThrow(/selector "pool in" is invalid/);
});

test.concurrent('the control plane command exits 1 with the cause of a refusal, and 0 for the same minor', async () => {
  const ask = (version) => runCommand(sandbox.controlPlaneCommand(), { version });
  expect(await ask('1.29')).toMatchObject({ exitCode: 1, stderr: expect.stringMatching(/cannot be downgraded/) });
  expect((await ask(sandbox.versions.server)).exitCode).toBe(0);
  expect(sandbox.controlPlaneEvents.map(({ event }) => event)).toEqual(['refused', 'no-op']);
});

test('kubelets and watches carry on after an outage of the API server', async () => {
  const { namespace, nodes } = await isolate(sandbox, 'outage');
  const seen = [];
  await sandbox.watch('Node', { labels: 'pool=outage' }, (node) => seen.push(node.status.nodeInfo.kubeletVersion));
  await sandbox.stopApiServer();
  await expect(sandbox.list('Node')).rejects.toThrow(/ECONN|hang up/);
  const upgraded = sandbox.node(nodes[0]).upgrade('v1.34.3');
  const added = await runCommand(sandbox.addMachineCommand({ prefix: 'meanwhile' }), { version: '1.34' });
  expect(added.exitCode).toBe(0);
  await sandbox.startApiServer();
  await upgraded;
  await eventually(() => sandbox.get('Node', 'meanwhile-1'));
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
