import { describe, expect, test } from '@jest/globals';
import { clusterTroubles, releasesOf } from '../../src/rules/health/cluster.js';
import { unrecovered } from '../../src/rules/health/recovery.js';
import { hostedOn } from '../../src/rules/health/hosted.js';
import { claim, node, pod, stepOf, viewOf, workload } from './cluster-model.js';

const [DB, AGENT, ROLLOUT] = ['StatefulSet/ns/db', 'DaemonSet/ns/agent', 'Rollout/ns/web'];
const messagesOf = (obstacles) => obstacles.map(({ message }) => message);

describe('recovery', () => {
  const { health } = stepOf();
  const db = (desired: number, ...ready: boolean[]) => ({
    workloads: [workload(DB, desired)],
    pods: ready.map((is, index) => pod(`db-${index}`, 'abc'[index], DB, { ready: is })),
  });
  const agent = (desired: number, ...pods) => ({ workloads: [workload(AGENT, desired)], pods });
  const rollout = (desired: number, ...pods: string[]) => ({
    workloads: [
      workload('ReplicaSet/ns/web', desired, { owner: { key: ROLLOUT, foreignApi: 'argoproj.io/v1alpha1' } }),
    ],
    pods: pods.map((name) => pod(name, 'a', 'ReplicaSet/ns/web')),
  });
  const etcd = (ready: boolean) => ({ pods: [pod('etcd-a', 'a', undefined, { isStatic: true, ready })] });

  test.each([
    [
      'waits for pods, though the status still says all is well',
      db(3, true, true, true),
      db(3, false, true, true),
      ['StatefulSet ns/db: 2 of 3 Ready (db-0 Pending)'],
    ],
    ['asks no more than there was', db(3, true, true, false), db(3, true, true, false), []],
    ['nor more than is wanted now', db(3, true, true, true), db(2, true, true), []],
    ['nor anything of a workload that is gone', db(3, true, true, true), {}, []],
    [
      'honours minReadySeconds',
      db(1, true),
      { ...db(1, true), workloads: [workload(DB, 1, { hasMinReady: true, available: 0 })] },
      ['StatefulSet ns/db: 0 of 1 available'],
    ],
    [
      'judges a DaemonSet on this node alone',
      agent(2, pod('x', 'a', AGENT), pod('y', 'b', AGENT)),
      agent(2, pod('x', 'a', AGENT)),
      [],
    ],
    [
      "waits for a DaemonSet's missing pod",
      agent(1, pod('x', 'a', AGENT)),
      agent(1),
      ['DaemonSet ns/agent: no pod on a'],
    ],
    ['unless it selects the node no more', agent(2, pod('x', 'a', AGENT)), agent(1, pod('y', 'b', AGENT)), []],
    ['waits for a static pod', etcd(true), etcd(false), ['Pod ns/etcd-a: not Ready on a (etcd-a Pending)']],
    ['judges an Argo Rollout by its pods', rollout(2, 'x', 'y'), rollout(2, 'x'), ['Rollout ns/web: 1 of 2 Ready']],
    ['and sees it scaled down', rollout(2, 'x', 'y'), rollout(1, 'x'), []],
  ])('%s', (_, before, after, messages) => {
    const hosted = hostedOn(viewOf(before), health, 'a');
    expect(hosted).toHaveLength(1);
    expect(messagesOf(unrecovered(viewOf(after), health, node('a', { claim: claim({ hosted }) }), new Map()))).toEqual(
      messages,
    );
  });

  test('a baseline is not lowered by a second look after the drain has begun', () => {
    const first = hostedOn(viewOf(db(3, true, true, true)), health, 'a');
    expect(hostedOn(viewOf(db(3, false, true, true)), health, 'a', first)).toEqual([
      { key: DB, ready: 3, here: 1, group: DB },
    ]);
  });
});

describe('the cluster strategy', () => {
  const short = {
    workloads: [workload(DB, 1, { available: 0, release: 'ns/shop' })],
    pods: [pod('db-0', 'a', DB, { ready: false })],
  };
  const inFlight = {
    ...short,
    nodes: [node('a', { cordoned: true, claim: claim({ hosted: [{ key: DB, ready: 1, here: 1 }] }) })],
  };
  const sick = 'StatefulSet ns/db: 0 of 1 Ready (db-0 Pending)';

  test.each([
    [
      'a node that is cordoned or not Ready',
      { nodes: [node('a', { cordoned: true }), node('b', { ready: false })] },
      {},
      [],
      ['Node a is cordoned', 'Node b is not Ready'],
    ],
    ['any workload that is short', short, {}, [], [sick]],
    [
      'a status that is behind its spec',
      { workloads: [workload(DB, 1, { isStale: true })] },
      {},
      [],
      ['StatefulSet ns/db has a change that its controller has not seen yet'],
    ],
    ['nothing that a unit in flight explains', inFlight, {}, [], []],
    ['but what the recovering unit itself has left', inFlight, { recovering: 'a' }, [], ['Node a is cordoned', sick]],
    ["nothing of a hop's own release", short, { releases: releasesOf({ namespace: 'ns', name: 'shop' }) }, [], []],
    [
      'nothing of a release that it also upgrades',
      short,
      { releases: releasesOf({ via: { alsoUpgrades: [{ namespace: 'ns', name: 'shop' }] } }) },
      [],
      [],
    ],
    ['no ignored workload', short, {}, ['statefulset/ns/db'], []],
    ['no pod on an ignored node', { ...short, nodes: [node('a', { ready: false })] }, {}, ['node/a'], []],
  ])('finds %s', (_, cluster, allowances, ignore, messages) => {
    const { health } = stepOf({}, { strategy: 'cluster', ignore });
    expect(messagesOf(clusterTroubles(viewOf(cluster), health, allowances))).toEqual(messages);
  });
});
