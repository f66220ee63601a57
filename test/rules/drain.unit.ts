import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { filterPods } from '../../src/rules/drain/filters.js';
import { retryKeyOf, nextRound } from '../../src/rules/drain/round.js';
import { budget, claim, node, pod, stepOf, viewOf, workload } from './cluster-model.js';

const [WEB, DB, AGENT] = ['ReplicaSet/ns/web', 'StatefulSet/ns/db', 'DaemonSet/ns/agent'];

describe('the filters', () => {
  test.each([
    ['a replica', pod('p', 'a', WEB), {}, 'leaves'],
    ["a DaemonSet's pod", pod('p', 'a', AGENT), {}, 'stays'],
    ["a DaemonSet's finished pod", pod('p', 'a', AGENT, { phase: 'Failed' }), {}, 'leaves'],
    ['the pod of a DaemonSet that is gone', pod('p', 'a', 'DaemonSet/ns/gone'), {}, 'is refused'],
    ['the same, with force,', pod('p', 'a', 'DaemonSet/ns/gone'), { force: true }, 'leaves'],
    ['a static pod', pod('p', 'a', undefined, { isStatic: true, hasEmptyDir: true }), {}, 'stays'],
    ['a bare pod', pod('p', 'a'), {}, 'is refused'],
    ['a bare pod that has finished', pod('p', 'a', undefined, { phase: 'Succeeded' }), {}, 'leaves'],
    ['a bare pod outside the selector', pod('p', 'a'), { podSelector: 'app' }, 'stays'],
    ['a pod with an emptyDir', pod('p', 'a', WEB, { hasEmptyDir: true }), {}, 'leaves'],
    [
      'the same, when its data is to be kept,',
      pod('p', 'a', WEB, { hasEmptyDir: true }),
      { deleteEmptyDirData: false },
      'is refused',
    ],
    ['a pod long overdue', pod('p', 'a', WEB, { deletedAt: 0 }), { skipWaitForDeleteTimeout: '59s' }, 'stays'],
    ['a pod not yet overdue', pod('p', 'a', WEB, { deletedAt: 0 }), { skipWaitForDeleteTimeout: '61s' }, 'leaves'],
    ['the pod of our own Job', pod('p', 'a', 'Job/ns/x', { labels: { 'tidegate/job': 'prepare' } }), {}, 'stays'],
  ])('%s: %#', (_, subject, drain, fate) => {
    const view = viewOf({ pods: [subject], workloads: [workload(AGENT, 1)] });
    const { leaving, refusal } = filterPods(view, 'a', stepOf({ drain }).nodes.drain, { waived: [], now: 60_000 });
    expect(refusal ? 'is refused' : leaving[0] ? 'leaves' : 'stays').toBe(fate);
  });
});

describe('a round of evictions', () => {
  function roundOn(name: string, cluster, more = {}) {
    const view = viewOf({ nodes: [node('a', { claim: claim({ turn: 1 }) }), node('b')], ...cluster });
    const quiet = { step: stepOf(), evicted: new Set(), rejections: new Map(), waived: [], now: 0 };
    const { evictionGroups, obstacles } = nextRound(view, {
      ...quiet,
      node: view.node(name),
      leaving: view.podsOn(name),
      ...more,
    });
    return {
      going: evictionGroups.flat().map((each) => each.name),
      evictionGroups,
      messages: obstacles.map(({ message }) => message),
    };
  }
  const three = (owner: string) => ({
    pods: ['x', 'y', 'z'].map((name) => pod(name, 'a', owner)),
    workloads: [workload(owner, 3)],
  });

  test('asks for all under a budget, one after another, and names the budget for those that it will refuse', () => {
    const { evictionGroups, messages } = roundOn('a', { ...three(WEB), budgets: [budget('web', { allowed: 2 })] });
    expect(evictionGroups).toMatchObject([[{ name: 'x' }, { name: 'y' }, { name: 'z' }]]);
    expect(messages).toEqual(['Pod ns/z is held by PodDisruptionBudget ns/web, which allows no more disruptions']);
  });

  test('names both budgets of a pod that has two', () => {
    const { going, messages } = roundOn('a', {
      ...three(WEB),
      budgets: [budget('web'), budget('web', { name: 'twin' })],
    });
    expect([going, messages[0]]).toEqual([['x', 'y', 'z'], expect.stringContaining('(web and twin)')]);
  });

  test('tries a refused eviction again as soon as its budget changes, and not before', () => {
    const cluster = { pods: [pod('x', 'a', WEB)], budgets: [budget('web')] };
    const retryKey = retryKeyOf(viewOf(cluster), cluster.pods[0]);
    const rejections = new Map([['x', { retryKey, message: 'not yet', retryAt: 10_000 }]]);
    expect(roundOn('a', cluster, { rejections }).going).toEqual([]);
    expect(
      roundOn('a', { ...cluster, budgets: [budget('web', { resourceVersion: '2' })] }, { rejections }).going,
    ).toEqual(['x']);
  });

  test.each([
    ['a StatefulSet loses one member', three(DB), {}, ['x']],
    ['and no second while the cache still shows the first', three(DB), { evicted: new Set(['x']) }, []],
    ['any other workload keeps one pod', three(WEB), {}, ['x', 'y']],
    [
      'unless it has one elsewhere',
      { ...three(WEB), pods: [...three(WEB).pods, pod('w', 'b', WEB)] },
      {},
      ['x', 'y', 'z'],
    ],
    ['or only one replica', { pods: [pod('x', 'a', WEB)], workloads: [workload(WEB, 1)] }, {}, ['x']],
    ['or the strategy is none', three(DB), { step: stepOf({}, { strategy: 'none' }) }, ['x', 'y', 'z']],
  ])('without a budget, %s', (_, cluster, state, going) => {
    expect(roundOn('a', cluster, state).going).toEqual(going);
  });

  test('drains that all decide on the same picture leave a pod Ready, and one of them gets on', () => {
    const places = fc.array(fc.constantFrom('a', 'b', 'c'), { minLength: 2, maxLength: 6 });
    const property = fc.property(places, fc.shuffledSubarray([1, 2, 3], { minLength: 3 }), (placed, turns) => {
      const nodes = turns.map((turn, index) => node('abc'[index], { claim: claim({ turn }) }));
      const cluster = {
        nodes,
        pods: placed.map((on, index) => pod(`p${index}`, on, WEB)),
        workloads: [workload(WEB, placed.length)],
      };
      expect(nodes.flatMap(({ name }) => roundOn(name, cluster).going)).toHaveLength(placed.length - 1);
    });
    fc.assert(property, { seed: 4, numRuns: 200 });
  });
});
