import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { endedAmong, lookupIn } from '../../src/rules/nodes/absence.js';
import { holding, releasing } from '../../src/rules/nodes/karpenter.js';
import {
  isOwnRequest,
  markingSuccessor,
  needsSurge,
  recordingSurge,
  successionFor,
  successorAmong,
  withoutSpares,
} from '../../src/rules/nodes/succession.js';
import { claim, node, REF, rolloutFor, stepOf, TARGET, viewOf } from './cluster-model.js';

const replace = { add: { command: ['add'] }, remove: { command: ['remove'] } };
const rolloutOf = (settings = {}) => rolloutFor(stepOf({ job: undefined, replace, ...settings }));
const old = node('old', { createdAt: 1000 });
const fresh = (name, more = {}) => node(name, { createdAt: 2000, kubeletVersion: TARGET, ...more });
const succession = successionFor(viewOf({ nodes: [old] }), rolloutOf(), old);
const surged = (state, more = {}, ticket = 'r0-1') => ({
  ...old,
  ...recordingSurge({ ticket, state, succession: { ...succession, ...more } }),
});

test('a successor is new, selected, Ready, at the version and of the same role, and stands for one node', () => {
  const machine = fc.record({
    createdAt: fc.constantFrom(0, 1000, 2000),
    ready: fc.boolean(),
    deleting: fc.boolean(),
    kubeletVersion: fc.constantFrom('v1.33.4', TARGET),
    labels: fc.constantFrom({ pool: 'a' }, { pool: 'b' }, { pool: 'a', 'node-role.kubernetes.io/control-plane': '' }),
  });
  const property = fc.property(fc.array(machine), fc.array(machine), (earlier, later) => {
    const before = [old, ...earlier.map((it, index) => node(`e${index}`, it))];
    const wanted = successionFor(viewOf({ nodes: before }), rolloutOf({ selector: 'pool=a' }), old);
    const joined = later.map((it, index) => node(`l${index}`, { ...it, createdAt: wanted.after + it.createdAt }));
    const fit = joined.filter(
      (it) => it.ready && !it.deleting && it.kubeletVersion === TARGET && Object.values(it.labels).join() === 'a',
    );
    const taken = [];
    for (
      let found;
      (found = successorAmong([...before, ...joined], `uid${taken.length}`, wanted));
      taken.push(found.name)
    )
      Object.assign(found, markingSuccessor(found, `uid${taken.length}`));
    expect(taken.sort()).toEqual(fit.map(({ name }) => name).sort());
  });
  fc.assert(property, { seed: 17, numRuns: 300 });
});

test("a unit whose own machine is not Ready does not take another's", () => {
  const own = fresh('own', { ready: false, ...markingSuccessor(fresh('own'), 'old') });
  expect(successorAmong([old, own, fresh('other')], 'old', succession)).toBeUndefined();
});

test('units that overlap share their start, but not with an earlier run', () => {
  const startBeside = (run) => {
    const first = node('first', {
      claim: claim({ plan: REF.plan, step: rolloutOf().step.name, succession: { ...succession, run } }),
    });
    return successionFor(viewOf({ nodes: [old, first, fresh('its-surge')] }), rolloutOf(), old).after;
  };
  expect([startBeside(REF.run), startBeside('r0')]).toEqual([1000, 2000]);
});

describe('a machine is asked for', () => {
  const unversioned = { target: 'ami-2', version: undefined };
  test.each([
    ['at first', old, [], {}, true],
    ['not while a request may be under way', surged('requested'), [], {}, false],
    ['after a failure', surged('failed'), [], {}, true],
    ['not if one has come all the same', surged('failed'), [fresh('late', { ready: false })], {}, false],
    ['if that one has the old version', surged('failed'), [fresh('wrong', { kubeletVersion: 'v1.33.4' })], {}, true],
    ['if the last one has gone', surged('joined'), [], {}, true],
    ['for another image', surged('joined', unversioned), [fresh('spare')], { ...unversioned, target: 'ami-3' }, true],
    [
      "if only an earlier run's failure vouches for a node",
      surged('failed', unversioned),
      [fresh('any')],
      unversioned,
      true,
    ],
  ])('%s', (_, subject, others, wanted, expected) => {
    expect(needsSurge([subject, ...others], subject, REF.run, { ...succession, ...wanted })).toBe(expected);
  });
});

test('only the workflow run that was about to ask goes back to its command', () => {
  const recorded = (state) => ({ ...old, ...recordingSurge({ ticket: 't', execution: 'first', state, succession }) });
  const asks = [
    ['requested', 'first'],
    ['requested', 'after a Reset'],
    ['joined', 'first'],
    ['failed', 'first'],
  ];
  expect(asks.map(([state, execution]) => isOwnRequest(recorded(state), execution))).toEqual([
    true,
    false,
    false,
    false,
  ]);
});

test('a spare machine is left out of the pool only for its own target', () => {
  const namesFor = (target) =>
    withoutSpares([surged('joined'), fresh('spare')], REF.run, target).map(({ name }) => name);
  expect([namesFor(TARGET), namesFor('v1.35.0')]).toEqual([['old'], ['old', 'spare']]);
});

test("one new node ends one absence, and Karpenter's ends with its unit", () => {
  const absence = (name, more = {}) => ({ name, uid: name, succession, ...more });
  const optional = { succession: { ...succession, isOptional: true } };
  const absences = [
    absence('a'),
    absence('b', { halted: true }),
    absence('c', optional),
    absence('d', { ...optional, halted: true }),
  ];
  expect([...endedAmong(absences, lookupIn([fresh('new')])).keys()].map(({ name }) => name)).toEqual(['a', 'd']);
});

test("in any order of holds and releases, drift is held while a plan holds it, and the owner's budgets come back", () => {
  const HOLD = { nodes: '0', reasons: ['Drifted'] };
  const turns = fc.array(fc.tuple(fc.constantFrom(holding, releasing), fc.constantFrom('a', 'b')));
  const property = fc.property(fc.array(fc.constantFrom(HOLD, { nodes: '10%' })), turns, (budgets, changes) => {
    let settings = { holders: [], budgets };
    for (const [change, plan] of changes) {
      settings = change(settings, plan);
      expect(settings.budgets).toEqual(settings.holders.length > 0 ? [...budgets, HOLD] : budgets);
    }
  });
  fc.assert(property, { seed: 17 });
});
