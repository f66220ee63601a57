import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { podFacts } from '../../src/activities/health/pod-facts.js';
import { observeDeadlock } from '../../src/rules/drain/deadlock.js';
import { awaitedBy } from '../../src/rules/drain/filters.js';
import { forecastDrains, planDrain } from '../../src/rules/drain/forecast.js';
import { misfitsAmong } from '../../src/rules/drain/placement.js';
import { Returns } from '../../src/rules/drain/returns.js';
import { nextRound } from '../../src/rules/drain/round.js';
import { volumeObstacles } from '../../src/rules/drain/volumes.js';
import { groupAvailability, groupOf } from '../../src/rules/health/groups.js';
import { ownersOf } from '../../src/rules/health/owners.js';
import { budget, claim, node, pod, stepOf, viewOf, workload } from './cluster-model.js';

const [WEB, DB] = ['ReplicaSet/ns/web', 'StatefulSet/ns/db'];
const SEEDED = { seed: 15, numRuns: 200 };
const step = stepOf();
const custom = (kind: string, name = 'pg') => ({ key: `${kind}/ns/${name}`, foreignApi: 'example.com/v1' });
const localTo = (name: string) => ({
  name,
  nodeAffinity: [[{ key: 'kubernetes.io/hostname', operator: 'In', values: [name] }]],
});
const factsOf = (spec, metadata = {}, status = {}) =>
  podFacts({ metadata, spec: { containers: [{ name: 'app' }], ...spec }, status });

function roundOn(view, evicted = new Set()) {
  const state = { step, evicted, rejections: new Map(), waived: [], now: 0 };
  return nextRound(view, { ...state, node: view.node('a'), leaving: view.podsOn('a') });
}

describe('stateful groups', () => {
  test('owners are followed to the top, and not round a cycle', () => {
    const [set, cluster] = [custom('PodSet'), custom('Cluster')];
    const view = viewOf({ owners: { [set.key]: { owner: cluster }, [cluster.key]: { owner: set } } });
    expect(ownersOf(view, set)).toEqual([cluster]);
  });

  test("an operator's exporter is no member of its database", () => {
    const members = ['x', 'y'].map((name) => pod(name, 'a', undefined, { owner: custom('Cluster'), container: 'db' }));
    const view = viewOf({
      pods: [...members, pod('metrics', 'b', WEB, { container: 'exporter', ready: false })],
      workloads: [
        workload(WEB, 1, { owner: { key: 'Deployment/ns/web' } }),
        workload('Deployment/ns/web', 1, { owner: custom('Cluster'), container: 'exporter' }),
      ],
    });
    expect(groupAvailability(view, step.health, groupOf(view, members[0]))).toMatchObject({ desired: 2, ready: 2 });
  });

  test('whatever owns the members, a drain takes one only while all are Ready', () => {
    const shapes = fc.constantFrom('pods', 'sets', 'StatefulSet', 'Deployment');
    const tops = fc.constantFrom('Cluster', 'Pod', 'StatefulSet', 'ConfigMap');
    const members = fc.array(fc.record({ on: fc.constantFrom('a', 'b'), ready: fc.boolean() }), {
      minLength: 2,
      maxLength: 5,
    });
    const property = fc.property(tops, shapes, members, (kind, shape, placed) => {
      const [top, owners, workloads] = [custom(kind), {}, []];
      const pods = placed.map(({ on, ready }, index) => {
        const own = shape === 'sets' ? custom('PodSet', `m${index}`) : { key: `${shape}/ns/m${index}` };
        if (shape === 'sets') owners[own.key] = { owner: top };
        else if (shape !== 'pods') workloads.push(workload(own.key, 1, { owner: top, container: 'db' }));
        return pod(`m${index}`, on, undefined, { owner: shape === 'pods' ? top : own, container: 'db', ready });
      });
      const view = viewOf({ nodes: [node('a', { claim: claim({ turn: 1 }) }), node('b')], pods, workloads, owners });
      const taken = roundOn(view)
        .evictionGroups.flat()
        .filter(({ ready }) => ready);
      expect(taken).toHaveLength(Number(placed.every(({ ready }) => ready) && placed.some(({ on }) => on === 'a')));
    });
    fc.assert(property, SEEDED);
  });
});

describe('placement', () => {
  const gpu = [{ key: 'gpu', effect: 'NoSchedule' }];
  const asking = (requests) => ({ containers: [{ name: 'app', resources: { requests } }] });
  const apart = { labelSelector: { matchLabels: { app: 'web' } }, topologyKey: 'zone' };
  const [NO_MATCH, NO_ROOM] = ['no other node in service matches', 'no other node has room'];

  test.each([
    ['an ordinary pod', {}, {}, undefined],
    ['a node selector', { nodeSelector: { disk: 'ssd' } }, {}, NO_MATCH],
    ['a node selector that is met', { nodeSelector: { zone: 'b' } }, {}, undefined],
    ['its own host name', { nodeSelector: { 'kubernetes.io/hostname': 'a' } }, {}, 'it is pinned there'],
    ['a taint', {}, { taints: gpu }, NO_MATCH],
    ['a tolerated taint', { tolerations: [{ key: 'gpu', operator: 'Exists' }] }, { taints: gpu }, undefined],
    ["an administrator's cordon", {}, { cordoned: true }, NO_MATCH],
    ['a node that is in flight', {}, { cordoned: true, claim: claim() }, undefined],
    ['requests that just fit', asking({ cpu: '900m', memory: '1Gi' }), {}, undefined],
    ['too much CPU', asking({ cpu: '901m' }), {}, NO_ROOM],
    ['too much memory', asking({ memory: '1.1G' }), {}, NO_ROOM],
    ['a device', asking({ 'example.com/gpu': '1' }), {}, NO_ROOM],
    ['a priority that preempts', { ...asking({ cpu: '1' }), priority: 10 }, {}, undefined],
    [
      'anti-affinity',
      { affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [apart] } } },
      {},
      'its anti-affinity',
    ],
  ])('%s', (_, spec, other, cause) => {
    const allocatable = { cpu: 1, memory: 2 ** 30, pods: 10 };
    const moving = pod('x', 'a', WEB, { constraints: factsOf(spec).constraints });
    const view = viewOf({
      nodes: [node('a'), node('b', { labels: { zone: 'b' }, allocatable, ...other })],
      pods: [moving, pod('y', 'b', WEB, { constraints: factsOf(asking({ cpu: '100m' })).constraints })],
      workloads: [workload(WEB, 2)],
    });
    const causes = misfitsAmong(view, view.node('a'), [moving], 10).map((misfit) => misfit.cause);
    expect(causes).toEqual(cause ? [expect.stringContaining(cause)] : []);
  });
});

describe('a deadlock behind the cordon', () => {
  function clusterOf(isLocal: boolean[], budgets = []) {
    return {
      nodes: [node('a', { claim: claim({ turn: 1 }) }), node('b')],
      pods: isLocal.map((local, index) => pod(`db-${index}`, 'a', DB, local ? { claims: ['local'] } : {})),
      workloads: [workload(DB, isLocal.length)],
      volumes: { local: localTo('a') },
      budgets,
    };
  }

  test('is foreseen exactly when the drain would never end', () => {
    const property = fc.property(fc.array(fc.boolean(), { minLength: 1, maxLength: 5 }), (isLocal) => {
      const cluster = clusterOf(isLocal);
      const view = viewOf(cluster);
      const { refusal, unmovable } = planDrain(view, { node: view.node('a'), step, waived: [] }, 0);
      expect(forecastDrains(view, step, [view.node('a')], 0).refusals).toEqual(refusal ? [refusal] : []);

      cluster.pods.sort((a, b) => Number(unmovable.has(a.uid)) - Number(unmovable.has(b.uid)));
      for (let going; (going = roundOn(view).evictionGroups.flat()).length > 0;) {
        for (const each of going) Object.assign(each, each.claims ? { node: undefined, ready: false } : { node: 'b' });
      }
      expect(refusal !== undefined).toBe(view.podsOn('a').length > 0);
    });
    fc.assert(property, SEEDED);
  });

  const draining = (turn: number, more = {}) => ({ cordoned: true, claim: claim({ turn, ...more }) });
  test.each([
    ['is in service', {}, 'defers'],
    ['is recovering', { claim: claim({ turn: 1, upgrade: { verified: true } }) }, 'defers'],
    ['is being upgraded', draining(1, { upgrade: {} }), 'waits'],
    ['began its drain earlier', draining(1), 'yields'],
    ['began its drain later', draining(3), 'waits'],
    ['could not take the pod anyway', { ...draining(1), taints: [{ key: 'gpu', effect: 'NoSchedule' }] }, 'defers'],
  ])('with a replacement Pending, and another node that %s', (_, other, outcome) => {
    const view = viewOf({
      nodes: [node('a', draining(2)), node('b', other)],
      pods: [pod('db-0', 'a', DB), pod('db-1', undefined, DB, { ready: false, isBlockedByCordon: true })],
      workloads: [workload(DB, 2)],
    });
    const found = observeDeadlock(view, view.podsOn('a'), { node: view.node('a'), step, waived: [] });
    expect(found ? (found.mustYield ? 'yields' : 'defers') : 'waits').toBe(outcome);
  });

  test.each([
    ['a budget of one', [budget('db', { expected: 2, desiredHealthy: 1 })], [1, 0]],
    ['a budget of two', [budget('db', { expected: 2, desiredHealthy: 0, allowed: 2 })], [0, 0]],
    ["an operator's budget", [budget('db', { expected: 2, desiredHealthy: 1, isManaged: true })], [0, 1]],
  ])('under %s', (_, budgets, counts) => {
    const view = viewOf(clusterOf([true, true], budgets));
    const { refusal, risks } = planDrain(view, { node: view.node('a'), step, waived: [] }, 0);
    expect([refusal ? 1 : 0, risks.length]).toEqual(counts);
  });
});

test('whatever comes back to a node, a drain evicts a bounded number of pods', () => {
  const arrival = fc.record({ owner: fc.nat(30), ignoresCordon: fc.boolean() });
  const property = fc.property(fc.array(arrival, { maxLength: 60, size: 'max' }), (arrivals) => {
    const [view, returns] = [viewOf({}), new Returns([])];
    const evicted = arrivals
      .map(({ owner, ignoresCordon }, index) => pod(`p${index}`, 'a', `Job/ns/j${owner}`, { ignoresCordon }))
      .filter((each) => !returns.hasReturned(view, each) && (returns.noteEviction(view, each), true));
    const tolerant = evicted.filter(({ ignoresCordon }) => ignoresCordon).map(({ owner }) => owner.key);
    expect(new Set(tolerant).size).toBe(tolerant.length);
    expect(evicted.length).toBeLessThanOrEqual(10);
  });
  fc.assert(property, SEEDED);
});

test.each([
  ['Never', { 'karpenter.sh/do-not-disrupt': 'true' }, true],
  ['OnFailure', { 'karpenter.sh/do-not-evict': 'True' }, true],
  ['Never', { 'cluster-autoscaler.kubernetes.io/safe-to-evict': 'false' }, true],
  ['Never', { 'cluster-autoscaler.kubernetes.io/safe-to-evict': 'true' }, false],
  ['Never', { 'karpenter.sh/do-not-disrupt': '2m' }, true],
  ['Never', { 'karpenter.sh/do-not-disrupt': '30s' }, false],
  ['Always', { 'karpenter.sh/do-not-disrupt': 'true' }, false],
  ['Never', {}, false],
])(
  'a minute after its start, a pod with restartPolicy %s and %j is left to finish: %s',
  (restartPolicy, annotations, isLeft) => {
    const facts = factsOf(
      { restartPolicy },
      { annotations },
      { phase: 'Running', startTime: new Date(0).toISOString() },
    );
    expect(awaitedBy(facts, step.nodes.drain, 60_000) !== undefined).toBe(isLeft);
  },
);

test.each([
  ['no pod stays', [], ['disk^1'], true],
  ['its pod stays', ['known'], ['disk^1'], false],
  ["another volume's pod stays", ['known'], ['disk^1', 'disk^2'], true],
  ['a pod stays whose claim cannot be read', ['unknown'], ['disk^2'], false],
  ['that pod cannot explain two', ['unknown'], ['disk^1', 'disk^2'], true],
  ['a pod stays whose volume is never attached', ['nfs'], ['disk^2'], true],
])('a volume is waited for unless its pod stays: %s', (_, claims, volumes, isAwaited) => {
  const view = viewOf({
    pods: [pod('agent', 'a', 'DaemonSet/ns/agent', { claims })],
    volumes: { known: { name: 'pv', attachedAs: 'disk^1' }, nfs: { name: 'share', attachedAs: '' } },
  });
  expect(volumeObstacles(view, node('a', { volumes }), [])).toHaveLength(Number(isAwaited));
});
