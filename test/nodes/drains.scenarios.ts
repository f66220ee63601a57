import { expect, test } from '@jest/globals';
import { eventually } from '../support/eventually.js';
import {
  configMap,
  daemonSet,
  deployment,
  pdb,
  pinnedStatefulSet,
  pod,
  statefulSet,
  trackReadyPods,
  untilReady,
} from '../support/sandbox.js';
import { preferring, scene } from './fixture.js';
import { stack } from './stack.js';

const uidsIn = async (namespace: string) =>
  (await stack.sandbox.readyPods(namespace)).map(({ metadata }) => metadata.uid);

test.concurrent('bare pods and emptyDir data are refused before the cordon, until the plan allows them', async () => {
  const it = await scene(stack, 'bare');
  const scratch = { volumes: [{ name: 'scratch', emptyDir: {} }] };
  await it.deploy(2, pod({ name: 'pet', ...it.here }), deployment({ name: 'cache', ...it.here, podSpec: scratch }));
  await it.start({ drain: { deleteEmptyDirData: false } });

  const message = await it.halts();
  expect(message).toMatch('Pod bare/pet has no controller to replace it (delete it, or set drain.force)');
  expect(message).toMatch(/Pod bare\/cache-\S+ would lose its emptyDir data .*drain.deleteEmptyDirData/);
  expect(it.cordons).toEqual([]);
  await it.expectClean();

  await it.abort();
  await it.start({ drain: { force: true } });
  await it.succeeds();
  expect(await stack.sandbox.get('Pod', 'bare/pet')).toBeUndefined();
});

test.concurrent(
  'DaemonSets, static pods and pods outside the selector stay; the grace period is passed on',
  async () => {
    const it = await scene(stack, 'filters');
    const mirror = { annotations: { 'kubernetes.io/config.mirror': 'x' }, podSpec: { nodeName: it.nodes[0] } };
    const stayers = [daemonSet({ name: 'agent', ...it.here }), pod({ name: 'etcd', ...it.here, ...mirror })];
    await it.deploy(3, ...stayers, pod({ name: 'spared', ...it.here, labels: { spare: 'me' } }));
    const staying = await uidsIn('filters');
    await it.deploy(4, deployment({ name: 'slow', ...it.here, stop: '1h' }));
    const graces = new Set();
    await stack.sandbox.watch('Pod', { namespace: 'filters', labels: 'app=slow' }, ({ metadata }) => {
      graces.add(metadata.deletionGracePeriodSeconds);
    });
    await it.start({ drain: { podSelector: '!spare', gracePeriod: '1s' } });
    await it.succeeds();

    expect(await uidsIn('filters')).toEqual(expect.arrayContaining(staying));
    expect(graces).toContain(1);
  },
);

test.concurrent(
  'a pod that arrives during the drain is drained too, and a suspension gives the node back',
  async () => {
    const it = await scene(stack, 'arrival');
    await it.deploy(1, deployment({ name: 'web', ...it.here }), pdb({ name: 'web', ...it.here, minAvailable: 1 }));
    await it.start({ drain: { force: true } });
    await it.waitsFor('drain');
    await stack.sandbox.apply(pod({ name: 'late', ...it.here, podSpec: { nodeName: it.nodes[0] } }));
    await eventually(async () => !(await stack.sandbox.get('Pod', 'arrival/late')));

    await it.control('suspend');
    await stack.until('arrival', ({ active }) => active.length === 0);
    await it.expectClean();

    await stack.sandbox.delete('PodDisruptionBudget', 'arrival/web');
    await it.control('resume');
    await it.succeeds();
    expect([it.attempts(), it.cordons.length]).toEqual([it.nodes, 2]);
  },
);

test.concurrent('a pod that never finishes terminating is left behind only if the plan says so', async () => {
  const it = await scene(stack, 'stuck');
  await it.deploy(1, pod({ name: 'stuck', ...it.here }));
  await stack.sandbox.patch('Pod', 'stuck/stuck', { metadata: { finalizers: ['example.com/never'] } });
  await it.start({ drain: { force: true, gracePeriod: '0s', timeout: '1s' } });
  expect(await it.halts()).toMatch('Pod stuck/stuck is still terminating');

  await it.abort();
  await it.start({ drain: { skipWaitForDeleteTimeout: '1s' } });
  await it.succeeds();
  expect(await stack.sandbox.get('Pod', 'stuck/stuck')).toBeDefined();
});

test.concurrent('two drains at once keep one pod of a Deployment Ready between them', async () => {
  const it = await scene(stack, 'pair', { count: 2 });
  await it.deploy(2, deployment({ name: 'web', ...it.here, replicas: 2, onePerNode: true, start: '1s' }));
  const web = await trackReadyPods(stack.sandbox, 'pair');
  await it.start({ concurrency: 2 });
  await it.succeeds();

  expect(web.lowest).toBe(1);
  expect(await it.versions()).toEqual([it.version, it.version]);
});

test.concurrent('a StatefulSet with all its members on one node loses one at a time', async () => {
  const it = await scene(stack, 'stacked');
  await it.deploy(3, statefulSet({ name: 'db', ...it.here, start: '300ms' }));
  await stack.sandbox.addNodes({ names: ['stacked-spare'], labels: { pool: 'stacked' }, version: it.version });
  const members = await trackReadyPods(stack.sandbox, 'stacked');
  await it.start();
  await it.succeeds();

  expect(members.lowest).toBe(2);
  expect((await stack.sandbox.readyPods('stacked')).map(({ spec }) => spec.nodeName)).toEqual(
    Array(3).fill('stacked-spare'),
  );
});

test.concurrent('hosts of one StatefulSet overlap as far as its PodDisruptionBudget allows', async () => {
  const it = await scene(stack, 'overlap', { count: 3 });
  const { namespace, nodes } = it;
  await it.deploy(
    3,
    pinnedStatefulSet({ name: 'db', namespace, nodes }),
    pdb({ name: 'db', namespace, maxUnavailable: 2 }),
  );
  await eventually(
    async () => (await stack.sandbox.get('PodDisruptionBudget', 'overlap/db')).status.disruptionsAllowed === 2,
  );
  const latch = it.latch(stack.sandbox.command());
  await it.start({ concurrency: 3, command: latch.command });
  await untilReady(stack.sandbox, namespace, 1);
  latch.open();
  await it.succeeds();

  expect(Math.max(...it.cordons.map(({ together }) => together.length))).toBe(2);
});

test.concurrent('a degraded StatefulSet holds the hosts of its Ready members, and no other node', async () => {
  const it = await scene(stack, 'degraded', { count: 3 });
  const [first, , free] = it.nodes;
  await stack.sandbox.addNodes({ names: ['degraded-off'], taints: [{ key: 'off', effect: 'NoSchedule' }] });
  await it.deploy(
    2,
    pinnedStatefulSet({ name: 'pg', namespace: 'degraded', nodes: [...it.nodes.slice(0, 2), 'degraded-off'] }),
  );
  await it.start();
  await it.waitsFor('health', /^StatefulSet degraded\/pg: 2 of 3 Ready \(pg-2 Pending: 0\/\d+ nodes are available/);
  expect(it.attempts()).toEqual([free]);

  await it.control('override', { past: ['health'], message: 'pg-2 is lost anyway' });
  await stack.until(
    'degraded',
    ({ steps, active, waitingFor }) => steps[0].units.done === 2 && !active[0] && waitingFor[0],
  );
  expect(it.attempts()).toEqual([free, first]);

  await it.start({}, { health: { ignore: ['statefulset/degraded/pg'] } });
  await it.succeeds();
});

test.concurrent(
  "an operator's pods are judged as one workload: they go one at a time, and all must come back",
  async () => {
    const it = await scene(stack, 'operator');
    await stack.sandbox.addNodes({ names: ['operator-spare'], labels: { pool: 'operator' }, version: it.version });
    await stack.sandbox.apply(configMap({ name: 'pg', namespace: 'operator', data: {} }));
    const { uid } = (await stack.sandbox.get('ConfigMap', 'operator/pg')).metadata;
    const member = (name: string, nodeName: string) => {
      const manifest = pod({ name, namespace: 'operator', podSpec: { nodeName } });
      manifest.metadata.ownerReferences = [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'pg', uid, controller: true }];
      return manifest;
    };
    await it.deploy(2, member('pg-1', it.nodes[0]), member('pg-2', it.nodes[0]));
    const members = await trackReadyPods(stack.sandbox, 'operator');
    await it.start();
    await it.waitsFor('drain', /waits, as members go one at a time, for ConfigMap operator\/pg: 1 of 2 Ready/);

    await stack.sandbox.apply(member('pg-3', 'operator-spare'));
    await it.waitsFor('health', /^ConfigMap operator\/pg: 1 of 2 Ready/);
    await stack.sandbox.apply(member('pg-4', 'operator-spare'));
    await it.succeeds();
    expect(members.lowest).toBe(1);
  },
);

test.concurrent("a node has not recovered until its own DaemonSet pod has, whatever other nodes' do", async () => {
  const it = await scene(stack, 'daemon', { count: 2 });
  const pods = await it.deploy(2, daemonSet({ name: 'cni', ...it.here }));
  const on = (node: string) => `daemon/${pods.find(({ spec }) => spec.nodeName === node).metadata.name}`;
  const latch = it.latch(stack.sandbox.command());
  await it.start({ command: latch.command, selector: 'kubernetes.io/hostname=daemon-1' });
  await latch.reached();
  await Promise.all(it.nodes.map((node) => stack.sandbox.setPodReady(on(node), false)));
  await untilReady(stack.sandbox, 'daemon', 0);
  latch.open();
  await it.waitsFor('health', /^DaemonSet daemon\/cni: not Ready on daemon-1/);

  await stack.sandbox.setPodReady(on('daemon-1'), true);
  await it.succeeds();
});

test.concurrent('strategy none waits for no workload, and drain none touches no pod', async () => {
  const it = await scene(stack, 'none');
  await stack.sandbox.apply(statefulSet({ name: 'db', ...it.here, replicas: 2, onePerNode: true }));
  await untilReady(stack.sandbox, 'none', 1);
  const before = await uidsIn('none');
  await it.start({ drain: 'none' }, { health: { strategy: 'none', stableFor: '1h' } });
  await it.succeeds();

  expect([it.cordons, await uidsIn('none'), await it.versions()]).toEqual([[], before, [it.version]]);
});

test.concurrent('a soft taint steers evicted pods to nodes that are done, and is gone afterwards', async () => {
  const it = await scene(stack, 'steer', { count: 3 });
  await it.deploy(1, deployment({ name: 'web', ...it.here, podSpec: preferring(it.nodes[1]) }));
  const latch = it.latch(stack.sandbox.command());
  await it.start({ taintPending: true, command: latch.command });
  await latch.reached();
  expect((await it.node(it.nodes[2])).spec.taints).toEqual([
    { key: 'pending.tidegate/steer', effect: 'PreferNoSchedule' },
  ]);
  latch.open();
  await it.succeeds();

  expect((await stack.sandbox.readyPods('steer'))[0].spec.nodeName).toBe(it.nodes[0]);
  await it.expectClean();
});
