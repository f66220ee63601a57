// A Node that has gone proves nothing.
import { expect, test } from '@jest/globals';
import { eventually } from '../support/eventually.js';
import { deployment, pdb } from '../support/sandbox.js';
import { pinnedTo, preferring, scene } from './fixture.js';
import { stack } from './stack.js';

const bringBack = (it, name, version = it.version) =>
  stack.sandbox.addNodes({ names: [name], version, labels: { pool: it.name } });

test.concurrent(
  'the node in flight is shielded from scale-down, and one that is deleted anyway is awaited',
  async () => {
    const it = await scene(stack, 'vanish', { count: 3 });
    const [first, second, third] = it.nodes;
    await it.annotate(first, { 'sandbox/upgrade-takes': '1h' });
    await it.start();
    await eventually(() => it.attempts().length > 0);
    expect((await it.node()).metadata.annotations).toMatchObject({
      'cluster-autoscaler.kubernetes.io/scale-down-disabled': 'true',
      'karpenter.sh/do-not-disrupt': 'true',
    });

    await stack.sandbox.removeNode(second);
    await stack.sandbox.removeNode(first);
    await it.waitsFor('health', /^node vanish-1 was deleted and has not come back$/);
    expect(it.attempts()).toEqual([first]);

    await bringBack(it, first);
    expect((await it.succeeds()).caveats).toEqual(['1 of 3 nodes left the cluster without the upgrade (step pool)']);
    expect(it.attempts()).toEqual([first, third]);
    await it.expectClean([first, third]);
  },
);

test.concurrent('a machine that comes back has not recovered until its workloads have', async () => {
  const it = await scene(stack, 'reborn-host');
  await it.deploy(1, deployment({ name: 'web', namespace: it.namespace, ...pinnedTo(it.nodes[0]) }));
  await it.annotate(it.nodes[0], { 'sandbox/upgrade-takes': '1h' });
  await it.start();
  await eventually(() => it.attempts().length > 0);
  await stack.sandbox.removeNode(it.nodes[0]);
  const taints = [{ key: 'booting', effect: 'NoSchedule' }];
  await stack.sandbox.addNodes({ names: it.nodes, version: it.version, labels: { pool: it.name }, taints });
  await it.waitsFor('health', /^Deployment reborn-host\/web: 0 of 1 Ready/);

  await stack.sandbox.patch('Node', it.nodes[0], { spec: { taints: null } });
  expect((await it.succeeds()).caveats).toBeUndefined();
  expect(await stack.sandbox.readyPods(it.namespace)).toHaveLength(1);
});

test.concurrent('a machine that comes back at its old version fails its unit', async () => {
  const it = await scene(stack, 'relapse', { count: 2 });
  await it.start({ command: ['kubectl', 'delete', 'node', '{{node}}'], timeout: '15s' });
  await eventually(async () => !(await it.node()));
  await bringBack(it, it.nodes[0], stack.sandbox.versions.nodes);
  expect(await it.halts()).toMatch(`still runs ${stack.sandbox.versions.nodes}`);
  expect(it.cordons.map(({ node }) => node)).not.toContain(it.nodes[1]);
  await it.abort();
});

test.concurrent('a node that something else deletes in mid-drain still waits for its workloads', async () => {
  const it = await scene(stack, 'preempted', { count: 2 });
  const [first, second] = it.nodes;
  const { namespace } = it;
  const web = deployment({ name: 'web', ...it.here, podSpec: preferring(first) });
  await it.deploy(1, web, pdb({ name: 'web', namespace, minAvailable: 1 }));
  await stack.sandbox.patch('Node', second, { spec: { taints: [{ key: 'full', effect: 'NoSchedule' }] } });
  await it.start();
  await it.waitsFor('drain');
  await stack.sandbox.removeNode(first);
  await it.waitsFor('health', /^Deployment preempted\/web: 0 of 1 Ready/);
  expect(it.cordons.map(({ node }) => node)).toEqual([first]);

  await stack.sandbox.delete('PodDisruptionBudget', 'preempted/web');
  await stack.sandbox.patch('Node', second, { spec: { taints: null } });
  expect((await it.succeeds()).caveats.join()).toMatch('1 of 2 nodes left the cluster without the upgrade');
  expect(it.attempts()).toEqual([second]);
});

test.concurrent('a deleted machine stays in its pool for other plans after a Terminate and a retry', async () => {
  const it = await scene(stack, 'forgotten', { count: 2, labels: { zone: 'forgotten' } });
  const [first, second] = it.nodes;
  await it.annotate(first, { 'sandbox/upgrade-takes': '1h' });
  await it.start();
  await eventually(() => it.attempts().length > 0);
  await stack.sandbox.removeNode(first);
  await it.waitsFor('health', /has not come back/);
  const { workflow } = stack.tidegate.temporal;
  const [unit] = (await workflow.getHandle('plan/forgotten').describe()).raw.pendingChildren;
  await workflow.getHandle(unit.workflowId).terminate();
  await it.halts();
  await it.control('retry');
  await it.waitsFor('health', /has not come back/);
  await it.abort();

  await stack.start('remembering', { steps: [it.step({ selector: 'zone=forgotten', maxUnavailable: 1 })] });
  await stack.untilReason('remembering', 'budget', /forgotten-1 was deleted/);
  expect(it.cordons.map(({ node }) => node)).toEqual([first]);
  const record = (await it.node(second)).metadata.annotations[`absent.tidegate/${first}`];
  expect(JSON.parse(record).labels).toMatchObject({ pool: 'forgotten', zone: 'forgotten' });
  await stack.tidegate.control('remembering', 'abort', { by: 'test' });
  await stack.untilPhase('remembering', 'Aborted');
  await bringBack(it, first);
});
