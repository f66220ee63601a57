// The failures that users of other upgrade tools have reported, each as it should go.
import { expect, test } from '@jest/globals';
import { eventually } from '../support/eventually.js';
import { deployment, pdb, pinnedStatefulSet, trackReadyPods } from '../support/sandbox.js';
import { useWebServers } from '../support/web-server.js';
import { CLAIM, pinnedTo, preferring, scene, shutWindow } from './fixture.js';
import { stack } from './stack.js';

const servers = useWebServers();

const channelTo = (version: () => string) =>
  servers.start(() => ({ status: 302, headers: { location: `/releases/tag/${encodeURIComponent(version())}` } }));

/** A pod on the scene's first node that its PodDisruptionBudget will never let go. */
async function immovable(it) {
  const { namespace } = it;
  const workload = deployment({ name: 'web', ...it.here, podSpec: preferring(it.nodes[0]) });
  const [pod] = await it.deploy(1, workload, pdb({ name: 'keep', app: 'web', namespace, minAvailable: 1 }));
  expect(pod.spec.nodeName).toBe(it.nodes[0]);
  return pod;
}

test.concurrent('a slow StatefulSet with a member on each node never has fewer than two Ready', async () => {
  const it = await scene(stack, 'quorum', { count: 3 });
  const { namespace, nodes } = it;
  const neverReady = deployment({ name: 'broken', ...it.here, replicas: 3, ready: false, onePerNode: true });
  await it.deploy(3, pinnedStatefulSet({ name: 'db', namespace, nodes, start: '1500ms' }), neverReady);
  const members = await trackReadyPods(stack.sandbox, namespace, 'app=db');

  await it.start({ concurrency: 3 });
  await it.succeeds();

  expect(members.lowest).toBe(2);
  expect(await stack.sandbox.readyPods(namespace)).toHaveLength(3);
  expect(await it.versions()).toEqual([it.version, it.version, it.version]);
  expect(it.attempts()).toEqual(nodes);
  await it.expectClean();
});

test.concurrent('a channel that answers with an ancient version downgrades nothing', async () => {
  const it = await scene(stack, 'ancient');
  const { url } = await channelTo(() => 'v1.26.3+k3s1');
  await it.start({ version: undefined, channel: `${url}/stable` });

  expect((await it.succeeds()).notes.join()).toMatch(/channel's answer, v1\.26\.3\+k3s1, is older .* ignored/);
  expect(it.cordons).toEqual([]);
  expect(await it.versions()).toEqual([stack.sandbox.versions.nodes]);
});

test.concurrent('a channel that flaps during the run is asked once, and every node gets that version', async () => {
  const it = await scene(stack, 'flap', { count: 2 });
  const answers = [`${it.version}+k3s1`];
  const { url, requests } = await channelTo(() => answers.shift() ?? 'v1.33.9+k3s1');
  await it.start({ version: undefined, channel: `${url}/stable`, job: it.job('rancher/k3s-upgrade') });
  await it.succeeds();

  expect(await it.versions()).toEqual([`${it.version}+k3s1`, `${it.version}+k3s1`]);
  expect(requests).toHaveLength(1);
});

test.concurrent('a reboot that lands after its Job has ended is waited for before the uncordon', async () => {
  const it = await scene(stack, 'late', { count: 2, annotations: { 'sandbox/reboot-takes': '300ms' } });
  const bootIds = await Promise.all(it.nodes.map(async (name) => (await it.node(name)).status.nodeInfo.bootID));
  const released = new Map();
  // Not `it.cordons`: that is another watch, which may be ahead of this one.
  const cordoned = new Set();
  await stack.sandbox.watch('Node', { labels: it.selector }, ({ metadata: { name }, spec, status }) => {
    if (spec.unschedulable) cordoned.add(name);
    const isBack = cordoned.has(name) && !spec.unschedulable;
    if (isBack && !released.has(name)) released.set(name, [status.nodeInfo.bootID, status.conditions[0].status]);
  });
  await it.start({ version: undefined, verify: 'reboot', job: it.job('sandbox/reboot-later') });
  await it.succeeds();

  expect([...released.keys()]).toEqual(it.nodes);
  for (const [bootId, ready] of released.values()) expect([bootIds.includes(bootId), ready]).toEqual([false, 'True']);
  expect(it.cordons.map(({ together }) => together.length)).toEqual([1, 1]);
});

test.concurrent('nothing starts while an alert fires', async () => {
  const it = await scene(stack, 'alert');
  let status = 'firing';
  const { url } = await servers.start(() => JSON.stringify({ status }));
  await it.start({}, { health: { checks: [{ http: { url, expr: "body.status == 'quiet'" } }] } });
  await it.waitsFor('health', /http check/);
  expect(it.cordons).toEqual([]);

  status = 'quiet';
  await it.succeeds();
  expect(it.attempts()).toEqual(it.nodes);
});

test.concurrent('a run that is cancelled during a drain leaves no cordon', async () => {
  const it = await scene(stack, 'cancel', { count: 2 });
  await immovable(it);
  await it.start({ taintPending: true });
  await it.waitsFor('drain');
  await stack.tidegate.temporal.workflow.getHandle('plan/cancel').cancel();

  await stack.untilPhase('cancel', 'Aborted');
  await it.expectClean();
  expect(it.attempts()).toEqual([]);
});

test.concurrent('a drain that a budget blocks names the pod and the budget, and goes on when it reopens', async () => {
  const it = await scene(stack, 'blocked', { count: 2 });
  const pod = await immovable(it);
  await it.start();
  const { message } = await it.waitsFor('drain');
  expect(message).toMatch(`Pod blocked/${pod.metadata.name} is held by PodDisruptionBudget blocked/keep`);

  await stack.sandbox.patch('PodDisruptionBudget', 'blocked/keep', { spec: { minAvailable: 0 } });
  await it.succeeds();
  expect(it.cordons.map(({ node }) => node)).toEqual(it.nodes);
});

test.concurrent("an administrator's cordon outlasts the upgrade", async () => {
  const it = await scene(stack, 'admin');
  await stack.sandbox.patch('Node', it.nodes[0], { spec: { unschedulable: true } });
  await it.start();
  await it.succeeds();

  expect(await it.versions()).toEqual([it.version]);
  expect((await it.node()).spec.unschedulable).toBe(true);
  expect((await it.node()).metadata.annotations[CLAIM]).toBeUndefined();
});

test.concurrent(
  'a fleet that does not finish in one window goes on in the next with the nodes that remain',
  async () => {
    const it = await scene(stack, 'weekend', { count: 3 });
    const latch = it.latch(stack.sandbox.command('reboot'));
    const settings = { version: undefined, verify: 'reboot', command: latch.command };
    await Promise.all(it.nodes.map((node) => it.annotate(node, { 'sandbox/reboot-takes': '100ms' })));
    await it.start(settings);
    await latch.reached();
    await it.start(settings, { windows: [shutWindow()] });
    latch.open();
    await stack.until('weekend', ({ active, waitingFor }) => !active[0] && waitingFor[0]?.kind === 'window');
    expect(it.attempts()).toEqual([it.nodes[0]]);

    await it.start(settings);
    await it.succeeds();
    expect(it.attempts()).toEqual(it.nodes);
  },
);

test.concurrent('the next node waits for health to hold without a break, and then for the delay', async () => {
  const it = await scene(stack, 'soak', { count: 2 });
  let [looks, brokenAt] = [0, Infinity];
  const { url } = await servers.start(() => {
    if (it.attempts().length === 0 || ++looks !== 2) return 'fine';
    brokenAt = Date.now();
    return { status: 500 };
  });
  await it.start({}, { health: { stableFor: '1s', checks: [{ http: { url } }] }, delay: '1s' });

  await eventually(() => it.cordons.length === 2);
  expect(it.cordons[1].at - brokenAt).toBeGreaterThanOrEqual(2000);
  await it.abort();
});

test.concurrent('a recovery that times out halts the run, and a retry resumes at the recovery', async () => {
  const it = await scene(stack, 'timeout', { count: 2 });
  await it.deploy(1, deployment({ name: 'web', namespace: 'timeout', ...pinnedTo(it.nodes[0]) }));
  const latch = it.latch(stack.sandbox.command());
  const before = { command: it.noting('{{node}}') };
  await it.start({ command: latch.command }, { health: { timeout: '1s' }, before });
  await latch.reached();
  const taint = (taints) => stack.sandbox.patch('Node', it.nodes[0], { spec: { taints } });
  await taint([{ key: 'full', effect: 'NoSchedule' }]);
  latch.open();

  expect(await it.halts()).toMatch(
    /did not recover within 1s .*Deployment timeout\/web: 0 of 1 Ready \(web-\S+ Pending/,
  );
  expect(it.attempts()).toEqual([it.nodes[0]]);

  await taint(null);
  await it.start({ command: latch.command }, { before });
  await it.control('retry');
  await it.succeeds();
  expect([it.attempts(), it.notes()]).toEqual([it.nodes, it.nodes]);
  await it.expectClean();
});

test.concurrent('no node is touched outside the window, and status shows when it opens', async () => {
  const it = await scene(stack, 'window');
  const window = shutWindow();
  await it.start({ taintPending: true }, { windows: [window] });

  expect((await it.waitsFor('window')).until).toContain(`T${window.from}:00`);
  await it.abort();
  expect(it.cordons).toEqual([]);
  await it.expectClean();
});

test.concurrent('a failed upgrade shows its node, stage and log, and ends `tidegate run` with code 1', async () => {
  const it = await scene(stack, 'visible', { count: 2 });
  const job = it.job('sandbox/fail', { backoffLimit: 0 });
  const run = await stack.cli(['run', await stack.planFile('visible', { steps: [it.step({ job })] })]);

  expect(run.exitCode).toBe(1);
  expect(await it.halts()).toMatch(
    /exited with code 1, and node visible-1 still runs .*\nsimulated failure on visible-1/s,
  );
  expect((await it.node()).spec.unschedulable).toBe(true);
  expect((await it.abort()).notes.join()).toMatch('node/visible-1 is left cordoned');
  expect(it.attempts()).toEqual([it.nodes[0]]);
});

test.concurrent("a slow drain does not use up the upgrade's time", async () => {
  const it = await scene(stack, 'deadlines');
  await immovable(it);
  await it.start({ timeout: '3s', version: undefined, verify: 'ready', command: it.noting('ran') });
  await it.waitsFor('drain');
  await eventually(() => Date.now() - it.cordons[0].at > 3000);

  await stack.sandbox.delete('PodDisruptionBudget', 'deadlines/keep');
  await eventually(() => it.notes().length > 0);
  await stack.sandbox.node(it.nodes[0]).heartbeat();
  await it.succeeds();
  expect([it.notes(), it.cordons.length]).toEqual([['ran'], 1]);
});

test.concurrent('a node that cannot be drained is given back and deferred, and the rest go on', async () => {
  const it = await scene(stack, 'starve', { count: 2 });
  await immovable(it);
  await it.start({ drain: { timeout: '1s' } });

  expect(await it.halts()).toMatch(/not drained within 1s .*PodDisruptionBudget starve\/keep/);
  expect(await it.versions()).toEqual([stack.sandbox.versions.nodes, it.version]);
  await it.expectClean();
  await it.abort();
});

test.concurrent('a budget is never broken, not even by an override, unless the plan says so', async () => {
  const it = await scene(stack, 'force');
  const pod = await immovable(it);
  const exists = async () =>
    (await stack.sandbox.readyPods('force')).some(({ metadata }) => metadata.uid === pod.metadata.uid);
  await it.start();
  await it.waitsFor('drain');
  await it.control('override', { past: ['drain'], message: 'it survives a restart' });
  await it.succeeds();
  expect(await exists()).toBe(true);

  await it.start({
    version: undefined,
    verify: 'ready',
    job: it.job('sandbox/noop'),
    drain: { disableEviction: true },
  });
  await it.succeeds();
  expect(await exists()).toBe(false);
});
