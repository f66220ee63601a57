import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { condensed, unwaived } from '../../src/rules/health/obstacles.js';
import { hostedOn } from '../../src/rules/health/hosted.js';
import { Admission } from '../../src/rules/nodes/admission.js';
import { budget, claim, node, pod, rolloutFor, stepOf, precheck, TARGET, viewOf, workload } from './cluster-model.js';

const CONTROL_PLANE = { 'node-role.kubernetes.io/control-plane': '' };
const zone = (name: string) => ({ labels: { 'topology.kubernetes.io/zone': name } });
const DB = 'StatefulSet/ns/db';
const abc = () => ['a', 'b', 'c'].map((name) => node(name));
const members = (...ready: boolean[]) => ready.map((is, index) => pod(`db-${index}`, 'abc'[index], DB, { ready: is }));
const attempt = (more = {}) => ({
  target: `pool@${TARGET}`,
  run: 'r0',
  ticket: 't',
  at: 0,
  bootId: 'boot',
  heartbeat: '',
  ...more,
});

describe('the budget', () => {
  const done = { kubeletVersion: TARGET, labels: { pool: 'x' } };
  test.each([
    ['a cordoned node', { ...done, cordoned: true }, 'Node b is cordoned'],
    ['a node that is not Ready', { ...done, ready: false }, 'Node b is not Ready'],
    [
      "another plan's node in flight, even one that is not selected",
      { kubeletVersion: TARGET, claim: claim() },
      'Node b is being upgraded by plan other',
    ],
    [
      'a selected node that was left unverified',
      { ...done, claim: claim({ halted: true, upgrade: attempt() }) },
      'Node b was left unverified by plan other',
    ],
  ])('counts %s', (_, state, message) => {
    const found = precheck(
      viewOf({ nodes: [node('a', { labels: { pool: 'x' } }), node('b', state)] }),
      stepOf({ selector: 'pool=x' }),
    );
    expect(found.offers).toEqual([]);
    expect(found.messages).toContain(`${message}, and maxUnavailable is 1`);
  });

  test.each([
    ['being deleted', { ...done, cordoned: true, deleting: true }, {}],
    ['never yet Ready', { ...done, ready: false, everReady: false }, {}],
    ['ignored', { ...done, ready: false }, { ignore: ['node/b'] }],
    ['down but not selected', { kubeletVersion: TARGET, ready: false }, {}],
    ['left by another plan and not selected', { kubeletVersion: TARGET, claim: claim({ halted: true }) }, {}],
  ])('leaves out a node that is %s', (_, state, health) => {
    const view = viewOf({ nodes: [node('a', { labels: { pool: 'x' } }), node('b', state)] });
    expect(precheck(view, stepOf({ selector: 'pool=x' }, health)).offers).toEqual(['a']);
  });

  test('a cordoned node that fills the budget may itself go', () => {
    expect(precheck(viewOf({ nodes: [node('a'), node('b', { cordoned: true })] })).offers).toEqual(['b']);
  });

  test("the step's own units use it up before they have claimed, and are no obstacle", () => {
    const found = precheck(viewOf({ nodes: abc() }), stepOf({ concurrency: 3, maxUnavailable: 2 }), {
      inFlight: ['a'],
    });
    expect([found.offers, found.obstacles, found.counts.pending]).toEqual([['b'], [], 2]);
  });

  test.each([
    ['10%', 9, 1],
    ['10%', 29, 2],
    ['100%', 5000, 500],
  ])('%s of %d nodes is %d at once', (concurrency, total, slots) => {
    expect(rolloutFor(stepOf({ concurrency }), total).slots).toBe(slots);
  });

  test('an override that names a node is judged for it alone, so the next in line stays the same', () => {
    const view = viewOf({ nodes: [node('a'), node('b', { ready: false })] });
    const waived = ['health:Node/b'];
    expect(precheck(view, stepOf(), { waived }).offers).toEqual(['b']);
    expect(precheck(view, stepOf(), { waived, only: 'a' })).toMatchObject({ offers: [], next: 'a' });
  });

  test('an override lets one node past, whatever the concurrency', () => {
    const view = viewOf({ nodes: [...abc(), node('d', { ready: false }), node('e', { ready: false })] });
    const step = stepOf({ concurrency: 2 });
    const waived = precheck(view, step)
      .obstacles.map(({ key }) => key)
      .filter((key) => key.startsWith('budget'));
    expect(precheck(view, step, { waived }).offers).toEqual(['a']);
  });
});

describe('the order', () => {
  const wide = stepOf({ concurrency: 9 });
  test.each([
    ['numbers in names count as numbers', [node('w10'), node('w9')], {}, ['w9', 'w10']],
    [
      'the control plane goes first, one by one',
      [node('a'), node('b', { labels: CONTROL_PLANE }), node('c', { labels: CONTROL_PLANE })],
      {},
      ['b'],
    ],
    ['workers wait for the last of it', [node('a'), node('b', { labels: CONTROL_PLANE })], { inFlight: ['b'] }, []],
    [
      'workers do not pass one that was deferred',
      [node('a'), node('b', { labels: CONTROL_PLANE })],
      { excluded: ['b'] },
      [],
    ],
    [
      'a control plane node waits while another is down',
      [node('a', { labels: CONTROL_PLANE }), node('b', { labels: CONTROL_PLANE, ready: false })],
      {},
      [],
    ],
    ['one zone at a time', [node('a', zone('y')), node('b', zone('x')), node('c', zone('x'))], {}, ['b', 'c']],
    [
      'the zone in flight goes on',
      [node('a', zone('x')), node('b', zone('y')), node('c', zone('y'))],
      { inFlight: ['b'] },
      ['c'],
    ],
    [
      'a zone that is held does not starve the next',
      [node('a', { ...zone('x'), ready: false }), node('b', zone('y'))],
      {},
      ['b'],
    ],
    ['our own hosts go last', abc(), { hosts: ['a'] }, ['b', 'c']],
    ['and alone', abc(), { hosts: ['a', 'b', 'c'] }, ['a']],
    [
      "our plan's leftover claim goes first",
      [node('a'), node('b', { claim: claim({ plan: 'ours' }) })],
      {},
      ['b', 'a'],
    ],
  ])('%s', (_, nodes, situation, offers) => {
    expect(precheck(viewOf({ nodes }), wide, situation).offers).toEqual(offers);
  });

  test('a node that only needs watching resumes whatever else is wrong; one that needs its upgrade again waits', () => {
    const situation = { failingChecks: [{ kind: 'health', key: 'health:check', message: 'firing' }] };
    const offersWith = (upgrade) =>
      precheck(viewOf({ nodes: [node('a', { claim: claim({ plan: 'ours', upgrade }) })] }), stepOf(), situation).offers;
    expect([attempt({ verified: true }), attempt(), attempt({ ended: 'failed' })].map(offersWith)).toEqual([
      ['a'],
      ['a'],
      [],
    ]);
  });
});

describe('health before a node', () => {
  const WEB = 'Deployment/ns/web';
  const web = [workload(WEB, 3), workload('ReplicaSet/ns/web', 3, { owner: { key: WEB } })];
  const replicas = (...ready: boolean[]) =>
    ready.map((is, index) => pod(`web-${index}`, 'abc'[index], 'ReplicaSet/ns/web', { ready: is }));
  const wide = stepOf({ concurrency: 3 });

  test.each([
    [
      'a degraded StatefulSet lets only its sick member go',
      { pods: members(true, false, true), workloads: [workload(DB, 3)] },
      ['b'],
    ],
    ['members of a sound one never overlap', { pods: members(true, true, true), workloads: [workload(DB, 3)] }, ['a']],
    [
      'unless its budget allows it',
      { pods: members(true, true, true), workloads: [workload(DB, 3)], budgets: [budget('db', { desiredHealthy: 1 })] },
      ['a', 'b'],
    ],
    [
      'the last Ready pod of a degraded Deployment holds its node',
      { pods: replicas(true, false, false), workloads: web },
      ['b', 'c'],
    ],
    ['one of two Ready pods does not', { pods: replicas(true, true, false), workloads: web }, ['a', 'b', 'c']],
    [
      'nor does a workload that was never Ready',
      { pods: replicas(false, false, false), workloads: web },
      ['a', 'b', 'c'],
    ],
    [
      'nor the only pod of a sound one',
      { pods: [pod('db-0', 'a', DB)], workloads: [workload(DB, 1)] },
      ['a', 'b', 'c'],
    ],
    [
      'nor the pods of a Job',
      {
        pods: [
          pod('x', 'a', 'Job/ns/x', { runsToEnd: true }),
          pod('y', 'b', 'Job/ns/x', { runsToEnd: true, ready: false }),
        ],
      },
      ['a', 'b', 'c'],
    ],
  ])('%s', (_, cluster, offers) => {
    expect(precheck(viewOf({ nodes: abc(), ...cluster }), wide).offers).toEqual(offers);
  });

  test('a member on an ignored node is not counted', () => {
    const view = viewOf({ nodes: abc(), pods: members(true, true, false), workloads: [workload(DB, 3)] });
    const found = precheck(view, stepOf({}, { ignore: ['node/c'] }));
    expect([found.offers, found.ignored]).toEqual([['a'], ['c']]);
  });

  test('a StatefulSet that holds a whole fleet costs one look at pods, and one obstacle', () => {
    const nodes = Array.from({ length: 200 }, (_, index) => node(`n${index}`));
    const view = viewOf({ nodes, pods: nodes.map(({ name }) => pod(name, name, DB)), workloads: [workload(DB, 201)] });
    expect(precheck(view).messages).toEqual(['StatefulSet ns/db: 200 of 201 Ready']);
    expect(view.podsRead.size).toBe(1);
  });

  test('many obstacles are summed up, and an override of the sum passes the rest', () => {
    const all = Array.from({ length: 30 }, (_, index) => ({ kind: 'health', key: `health:${index}`, message: 'sick' }));
    const shown = condensed(all);
    expect([shown.length, shown.at(-1).message]).toEqual([10, 'and 21 more']);
    expect(
      unwaived(
        all,
        shown.map(({ key }) => key),
      ),
    ).toEqual([]);
  });
});

test('whatever the cluster, offers keep to slots, budget and order, and no claim refuses one', () => {
  const often = fc.constantFrom(true, true, true, true, false);
  const machine = fc.record({
    ready: often,
    free: often,
    unclaimed: often,
    worker: often,
    zone: fc.constantFrom('x', 'x', 'y'),
  });
  const member = fc.record({ on: fc.nat(7), set: fc.constantFrom('db', 'kv'), ready: often });
  const limits = fc.record({
    concurrency: fc.integer({ min: 1, max: 4 }),
    maxUnavailable: fc.integer({ min: 1, max: 6 }),
  });
  let offered = 0;
  const property = fc.property(
    fc.array(machine, { minLength: 1, maxLength: 8 }),
    fc.array(member, { maxLength: 5 }),
    limits,
    (machines, placed, settings) => {
      const nodes = machines.map((it, index) =>
        node(`n${index}`, {
          ready: it.ready,
          cordoned: !it.free,
          claim: it.unclaimed ? undefined : claim(),
          labels: { ...zone(it.zone).labels, ...(it.worker ? {} : CONTROL_PLANE) },
        }),
      );
      const pods = placed.map((it, index) =>
        pod(`p${index}`, `n${it.on % nodes.length}`, `StatefulSet/ns/${it.set}`, { ready: it.ready }),
      );
      const workloads = ['db', 'kv'].map((set) =>
        workload(`StatefulSet/ns/${set}`, placed.filter((it) => it.set === set).length),
      );
      const [view, step] = [viewOf({ nodes, pods, workloads }), stepOf(settings)];
      const { offers, obstacles } = precheck(view, step);
      offered += offers.length;
      if (offers.length === 0) return expect(obstacles).not.toEqual([]);

      const taken = offers.map(view.node);
      expect(offers.length).toBeLessThanOrEqual(settings.concurrency);
      expect(new Set([...view.unavailableNodes(), ...taken]).size).toBeLessThanOrEqual(settings.maxUnavailable);
      expect(new Set(taken.map(({ labels }) => labels['topology.kubernetes.io/zone'])).size).toBe(1);
      if (machines.some(({ worker }) => !worker)) expect(taken).toMatchObject([{ labels: CONTROL_PLANE }]);
      for (const { key } of workloads) {
        expect(
          offers.filter((name) => view.podsOn(name).some(({ owner }) => owner.key === key)).length,
        ).toBeLessThanOrEqual(1);
      }
      for (const each of taken) each.claim = claim({ plan: 'ours', hosted: hostedOn(view, step.health, each.name) });
      for (const each of taken) expect(new Admission(view, rolloutFor(step), []).obstaclesOn(each)).toEqual([]);
    },
  );
  fc.assert(property, { seed: 4, numRuns: 500 });
  expect(offered).toBeGreaterThan(100);
});
