import { expect, test } from '@jest/globals';
import { workerId } from '../../src/activities/worker-id.js';
import { eventually, eventuallyPasses } from '../support/eventually.js';
import { deployment, pdb, secret } from '../support/sandbox.js';
import { CANNOT_START, CLAIM, pinnedTo, scene } from './fixture.js';
import { stack } from './stack.js';

const label = (node: string, labels) => stack.sandbox.patch('Node', node, { metadata: { labels } });
const workflow = (id: string) => stack.tidegate.temporal.workflow.getHandle(id);
const unitOf = async (node: string) =>
  workflow(`node/${(await stack.sandbox.get('Namespace', 'kube-system')).metadata.uid}/${node}`);
const quickReboots = { annotations: { 'sandbox/reboot-takes': '300ms' } };

test.concurrent(
  "the control plane goes first and one by one, then zone by zone, and Temporal's host last",
  async () => {
    const it = await scene(stack, 'order', { count: 7 });
    const [host, b1, a1, b2, a2, cp1, cp2] = it.nodes;
    for (const node of [cp1, cp2]) await label(node, { 'node-role.kubernetes.io/control-plane': '' });
    for (const node of [host, a1, a2]) await label(node, { 'topology.kubernetes.io/zone': 'a' });
    for (const node of [b1, b2]) await label(node, { 'topology.kubernetes.io/zone': 'b' });
    const labels = { 'app.kubernetes.io/name': 'temporal' };
    await it.deploy(1, deployment({ name: 'temporal', namespace: 'order', labels, ...pinnedTo(host) }));
    await it.start({ concurrency: '100%' });
    await it.succeeds();

    const groupOf = { [cp1]: 'cp1', [cp2]: 'cp2', [a1]: 'a', [a2]: 'a', [b1]: 'b', [b2]: 'b', [host]: 'host' };
    expect(it.cordons.map(({ node }) => groupOf[node])).toEqual(['cp1', 'cp2', 'a', 'a', 'b', 'b', 'host']);
    for (const { together } of it.cordons) expect(new Set(together.map((node) => groupOf[node])).size).toBe(1);
  },
);

test.concurrent(
  'hooks run around each node, which gets Events and labels; a group takes it through two minors',
  async () => {
    const it = await scene(stack, 'hooks', { version: 'v1.32.1' });
    const step = it.step(
      { version: 'v1.{{item}}.2', doneLabels: { at: '{{version}}' } },
      { before: { command: it.noting('before', '{{node}}', '{{version}}') }, after: { job: it.job('sandbox/noop') } },
    );
    await stack.start('hooks', { steps: [{ name: 'k8s', for: ['33', '34'], steps: [step] }] });
    await it.succeeds();

    expect(it.notes()).toEqual(['before hooks-1 v1.33.2', 'before hooks-1 v1.34.2']);
    expect(stack.sandbox.nodeEvents('task', it.nodes).map(({ task }) => task)).toEqual([
      'upgrade',
      'noop',
      'upgrade',
      'noop',
    ]);
    expect((await it.node()).metadata.labels.at).toBe('v1.34.2');
    await eventuallyPasses(async () => {
      const events = await stack.sandbox.list('Event', { fields: 'involvedObject.name=hooks-1,source=tidegate' });
      const reasons = ['Cordoned', 'Uncordoned', 'UpgradeDone', 'UpgradeStarted', 'UpgradeVerified'];
      expect(events.map(({ reason }) => reason).sort()).toEqual(reasons.flatMap((reason) => [reason, reason]));
    });
  },
);

test.concurrent(
  'a before hook that fails, or a command that cannot start, halts with the node given back',
  async () => {
    const it = await scene(stack, 'backup');
    await it.start({}, { before: { command: ['sh', '-c', 'echo disk full; exit 3'] } });
    expect(await it.halts()).toBe('before: sh exited with code 3. Last lines:\ndisk full');
    expect(it.cordons).toEqual([]);
    await it.expectClean();

    await it.abort();
    await it.start({ command: [CANNOT_START] });
    expect(await it.halts()).toMatch('no-interpreter could not start');
    await it.expectClean();
    await it.abort();
  },
);

test.concurrent.each([
  ['skips', 'v1.31.2', 'v1.34.1', 'would skip a minor version. First add a step for v1.32, then v1.33.'],
  ['ahead', 'v1.34.1', 'v1.35.0', 'First upgrade the control plane to v1.35.'],
])(
  'a version that breaks the skew policy (%s) is refused before any cordon',
  async (name, running, version, remedy) => {
    const it = await scene(stack, name, { version: running });
    await it.start({ version });
    expect(await it.halts()).toMatch(remedy);
    expect(it.cordons).toEqual([]);
    await it.abort();
  },
);

test.concurrent(
  'an exit code of 0 proves nothing; a retry runs the upgrade again only while it is unverified',
  async () => {
    const it = await scene(stack, 'proof', { annotations: { 'sandbox/fault': 'no-effect' } });
    await it.start({ timeout: '3s', command: it.noting('ran') });
    expect(await it.halts()).toMatch(
      /is left cordoned: .*exited with code 0, but node proof-1 still runs v1\.33\.4, not /,
    );
    await it.control('retry');
    await eventually(() => it.notes().length === 2);
    await it.halts();

    await stack.sandbox.node('proof-1').upgrade(it.version);
    await it.start({ command: it.noting('ran') });
    await it.control('retry');
    await it.succeeds();
    expect([it.notes(), it.cordons.length]).toEqual([['ran', 'ran'], 1]);
    await it.expectClean();
  },
);

test.concurrent("a reboot that kills the Job's pod is normal, and happens once", async () => {
  const it = await scene(stack, 'reboot', quickReboots);
  await it.start({ version: undefined, verify: 'reboot', job: it.job('sandbox/reboot') });
  await it.succeeds();

  expect(stack.sandbox.nodeEvents('reboot', it.nodes)).toHaveLength(1);
  expect(await stack.sandbox.list('Job', { namespace: 'reboot' })).toEqual([]);
  await it.expectClean();
});

test.concurrent(
  'a node that never returns stays cordoned, locks other plans out, and is skipped only knowingly',
  async () => {
    const it = await scene(stack, 'gone');
    await it.start({ timeout: '4s', job: it.job('sandbox/power-off') });
    expect(await it.halts()).toMatch(/is left cordoned: .*did not end within 4s.* still runs /s);

    await stack.start('gone-too', { steps: [it.step({ maxUnavailable: 1 })] });
    const { message, clear } = await stack.untilReason('gone-too', 'lock', /gone-1/);
    expect(message).toBe('Node gone-1 was left unverified by plan gone');
    expect(clear).toMatch(`kubectl uncordon gone-1 && kubectl annotate node gone-1 ${CLAIM}-`);
    await stack.tidegate.control('gone-too', 'abort', {});

    await it.control('skip', { ignore: true });
    expect((await it.succeeds()).steps[0].units).toMatchObject({ done: 0, skipped: 1 });
    expect((await it.node()).spec.unschedulable).toBe(true);
  },
);

test.concurrent("a failed Job's log is shown without its Secrets, and skip --uncordon puts the node back", async () => {
  const it = await scene(stack, 'leak');
  await stack.sandbox.apply(secret({ name: 'login', namespace: 'leak', data: { password: 'hunter2hunter2' } }));
  const env = [{ name: 'SANDBOX_LOG', value: 'logging in with hunter2hunter2' }];
  await it.start({ job: it.job('sandbox/fail', { backoffLimit: 0, env, secrets: [{ name: 'login' }] }) });
  expect(await it.halts()).toMatch('logging in with [redacted]');

  await it.control('skip', { uncordon: true });
  expect((await it.succeeds()).steps[0].units).toMatchObject({ done: 0, skipped: 1 });
  await it.expectClean();
});

test.concurrent('a skipped node that was never cordoned keeps no claim, and so none of the budget', async () => {
  const it = await scene(stack, 'undrained');
  await it.start({ drain: 'none', job: it.job('sandbox/fail', { backoffLimit: 0 }) });
  await it.halts();
  await it.control('skip');
  await it.succeeds();
  await it.expectClean();
});

test.concurrent(
  "system-upgrade-controller's image gets its Job, and nodes with its done label are not redone",
  async () => {
    const it = await scene(stack, 'suc', { count: 3 });
    const [fresh, done, disabled] = it.nodes;
    const hash = '41d3aa1090c85ae2cf1a9c3855842565f1f2ac84aba2d02b1e39ae13';
    await label(done, { 'plan.upgrade.cattle.io/agent': hash });
    await label(disabled, { 'plan.upgrade.cattle.io/agent': 'disabled' });
    await stack.sandbox.apply({
      apiVersion: 'v1',
      kind: 'ServiceAccount',
      metadata: { name: 'system-upgrade', namespace: 'suc' },
    });
    const job = it.job('rancher/k3s-upgrade', {
      serviceAccountName: 'system-upgrade',
      prepare: { image: 'sandbox/noop' },
    });
    // Two watches deliver in no common order, but the sandbox has one etcd, whose revisions give one.
    const revisions = new Map();
    await stack.sandbox.watch('Job', { namespace: 'suc' }, ({ metadata }) => {
      const purpose = metadata.labels['tidegate/job'];
      if (!revisions.has(purpose)) revisions.set(purpose, Number(metadata.resourceVersion));
    });
    await it.start({ version: 'v1.36.3+k3s1', verify: 'ready', job, replacesPlan: { name: 'agent' } });
    await it.succeeds();

    const wasCordoned = Object.fromEntries(
      [...revisions].map(([purpose, revision]) => [purpose, revision > it.cordons[0].revision]),
    );
    expect([it.attempts(), wasCordoned]).toEqual([[fresh], { prepare: false, upgrade: true }]);
    expect((await it.node(fresh)).metadata.labels['plan.upgrade.cattle.io/agent']).toBe(hash);
    const [{ spec }] = await stack.sandbox.list('Pod', { namespace: 'suc', labels: 'tidegate/job=upgrade' });
    expect(spec).toMatchObject({ nodeName: fresh, hostPID: true, hostIPC: true, hostNetwork: true });
    expect(spec.containers[0]).toMatchObject({
      image: 'rancher/k3s-upgrade:v1.36.3-k3s1',
      securityContext: { privileged: true },
    });
    expect(spec.containers[0].env).toContainEqual({ name: 'SYSTEM_UPGRADE_PLAN_LATEST_HASH', value: hash });
  },
);

test.concurrent('abort does not interrupt an upgrade: the node is verified and uncordoned first', async () => {
  const it = await scene(stack, 'abort', { count: 2 });
  const latch = it.latch(stack.sandbox.command());
  await it.start({ command: latch.command });
  await latch.reached();
  await it.control('abort');
  latch.open();
  await stack.untilPhase('abort', 'Aborted');

  expect(await it.versions()).toEqual([it.version, stack.sandbox.versions.nodes]);
  await it.expectClean();
});

test.concurrent('after Terminate, a new run adopts the upgrade under way and does not repeat it', async () => {
  const it = await scene(stack, 'terminate', quickReboots);
  const latch = it.latch(stack.sandbox.command('reboot'));
  const settings = { version: undefined, verify: 'reboot', command: latch.command };
  await it.start(settings);
  await latch.reached();
  await workflow('plan/terminate').terminate();
  await (await unitOf('terminate-1')).terminate();

  await it.start(settings);
  await stack.untilStage('terminate', 'upgrade');
  latch.open();
  await it.succeeds();
  expect([it.attempts(), it.cordons.length]).toEqual([it.nodes, 1]);
  await it.expectClean();
});

test.concurrent("a cordon stranded by a terminated drain is lifted by the next plan's sweep", async () => {
  const it = await scene(stack, 'stranded');
  await it.deploy(1, deployment({ name: 'web', ...it.here }), pdb({ name: 'web', ...it.here, minAvailable: 1 }));
  await it.start();
  await it.waitsFor('drain');
  await (await unitOf('stranded-1')).terminate();
  await workflow('plan/stranded').terminate();

  await stack.start('sweeper', { steps: [it.step({ selector: 'pool=empty' })] });
  expect((await stack.untilPhase('sweeper', 'Succeeded')).notes.join()).toMatch('no node matches pool=empty');
  await it.expectClean();
});

/** Marks the node as a worker would have that died just before it started the upgrade. */
async function diedAfterMarking(name: string, launcher: string | undefined, settings) {
  const it = await scene(stack, name);
  await it.deploy(1, deployment({ name: 'web', ...it.here }), pdb({ name: 'web', ...it.here, minAvailable: 1 }));
  await it.start(settings);
  await it.waitsFor('drain');
  const claim = JSON.parse((await it.node()).metadata.annotations[CLAIM]);
  const { run, ticket } = claim;
  const upgrade = { target: `pool@${it.version}`, run, ticket, at: Date.now(), bootId: '', heartbeat: '', launcher };
  await it.annotate(it.nodes[0], { [CLAIM]: JSON.stringify({ ...claim, upgrade }) });
  await stack.sandbox.delete('PodDisruptionBudget', `${name}/web`);
  return it;
}

test.concurrent.each(['job', 'command'])('a %s that was marked but provably never started is started', async (kind) => {
  const settings = kind === 'job' ? {} : { command: stack.sandbox.command() };
  const it = await diedAfterMarking(`unstarted-${kind}`, workerId(stack.home), settings);
  await it.succeeds();
  expect(it.attempts()).toEqual(it.nodes);
});

test.concurrent('a command that another host may have started is not run again, and halts the run', async () => {
  const it = await diedAfterMarking('elsewhere', 'another home', { command: stack.sandbox.command(), timeout: '1s' });
  expect(await it.halts()).toMatch(/is left cordoned: .*may have been started by a worker that is gone/);
  expect(it.attempts()).toEqual([]);
});
