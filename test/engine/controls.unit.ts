import { expect, test } from '@jest/globals';
import { applyControl } from '../../src/workflows/plan/controls/reducers.js';
import { activeUnit, failure, NODES_PIN, NOW, reason, releasePin, storeOf } from './store.js';

const node = (name) => ({ name, uid: name });
const nodes = { kind: 'nodes', pin: NODES_PIN, pending: 2, next: 'node/b' };
const release = { kind: 'release', pin: releasePin('1.1.0', '1.2.0'), next: 'hop/app@1.1.0' };
const cordoned = { ...nodes, failures: [failure('node/a', { node: node('a'), leftCordoned: true })] };
const failedHop = { ...release, unfinished: '1.1.0', failures: [failure('hop/app@1.1.0')] };
const unapproved = { ...nodes, reasons: [reason('approval', { unit: 'node/b' })] };
const outOfWindow = { ...nodes, reasons: [reason('window'), reason('health')] };
const draining = { ...nodes, active: [activeUnit('node/a', { reasons: [reason('drain')] })] };
const suspended = {
  suspensions: [
    { id: 's1', by: 'ann', since: NOW },
    { id: 's2', by: 'bob', since: NOW },
  ],
};
const why = { message: 'why' };

function send(steps, verb, payload, state = {}) {
  const store = storeOf(steps, state);
  const before = structuredClone(store.state);
  applyControl(store, verb, { by: 'ann', requestId: 'id', ...payload });
  return { store, before, ack: store.ackFor('id') };
}

test.each([
  ['suspend', {}, nodes, 'suspended as s1', { reasons: [{ kind: 'suspension', by: 'ann' }] }],
  ['suspend', { step: 'typo' }, nodes, 'although there is no step typo', { reasons: [{ kind: 'suspension' }] }],
  ['approve', {}, unapproved, 'approved node/b', { approvals: [{ subject: 'node/b', by: 'ann' }], reasons: [] }],
  ['override', { past: ['window'], ...why }, outOfWindow, 'may pass window', { reasons: [{ kind: 'health' }] }],
  ['override', { past: ['drain'], ...why }, draining, 'may pass drain', { active: [{ waived: ['drain:x'] }] }],
  ['retry', {}, cordoned, 'retrying node/a', { failures: [], pending: 3, leftovers: [{ unit: 'node/a' }] }],
  ['retry', {}, failedHop, 'retrying hop/app@1.1.0', { failures: [], unfinished: '1.1.0' }],
  ['retry', {}, { ...release, failures: [failure('hop/x', { stalePin: true })] }, 'retrying', { repin: 'all' }],
  [
    'retry',
    { unit: 'node/a' },
    { ...nodes, deferred: [failure('node/a', { node: node('a') })] },
    'retrying node/a',
    { deferred: [], pending: 3 },
  ],
  [
    'skip',
    { uncordon: true },
    cordoned,
    'skipped node/a',
    { failures: [], pending: 2, skipped: { names: ['node/a'] }, toRelease: [{ node: node('a'), uncordon: true }] },
  ],
  ['skip', { ignore: true }, cordoned, 'skipped node/a', { skipped: { count: 0 }, ignored: { names: ['a'] } }],
  ['skip', { unit: 'node/b' }, nodes, 'skipped node/b', { pending: 1, next: undefined, skipped: { count: 1 } }],
  ['skip', {}, failedHop, 'is abandoned', { abandoned: true, unfinished: undefined, skipped: { count: 2 } }],
  ['abort', {}, draining, 'aborting', { active: [{ unit: 'node/a' }] }],
])('%s %j is accepted', (verb, payload, step, message, progress) => {
  const { store, ack } = send({ step }, verb, payload);
  expect(ack).toMatchObject({ accepted: true, message: expect.stringContaining(message) });
  expect(store.state.steps[0]).toMatchObject(progress);
});

test.each([
  ['resume', {}, nodes, 'no suspension of its own'],
  ['resume', { by: 'eve' }, nodes, 'no suspension is by eve', suspended],
  ['approve', {}, nodes, 'nothing is waiting for approval'],
  ['approve', { unit: 'node/c' }, unapproved, 'that is not what is waiting'],
  ['approve', { unti: 'node/c' }, unapproved, '"unti" is not a field'],
  ['approve', { occasion: 'an earlier wait' }, unapproved, 'no longer waiting'],
  ['override', { past: ['window'] }, outOfWindow, 'needs a message'],
  ['override', why, outOfWindow, 'must say what it passes'],
  ['override', { past: ['freeze'], ...why }, outOfWindow, 'standing: window, health'],
  ['override', { past: ['failure'], ...why }, cordoned, '"past" takes any of'],
  ['retry', {}, nodes, 'nothing has failed'],
  ['retry', { unit: 'node/b' }, cordoned, 'node/b has not failed'],
  ['skip', {}, cordoned, 'add --uncordon'],
  ['skip', { uncordon: true, ignore: true }, cordoned, 'not both'],
  ['skip', {}, { kind: 'nodes', failures: [failure(undefined, { of: 'check' })] }, 'its first check'],
  ['skip', { uncordon: true }, { ...cordoned, skipped: { count: 1000, names: [] } }, 'at most 1000 nodes'],
  ['abort', { step: 'step' }, nodes, 'takes no step'],
  ['abort', { unit: 'node/z' }, nodes, 'not running, failed or next'],
  ['retry', {}, cordoned, 'being aborted', { abort: { by: 'bob', at: NOW } }],
  ['suspend', {}, nodes, 'the run has ended', { endedAt: NOW }],
])('%s %j is rejected, and changes nothing', (verb, payload, step, message, state = {}) => {
  const { store, before, ack } = send({ step }, verb, payload, state);
  expect(ack).toMatchObject({ accepted: false, message: expect.stringContaining(message) });
  const { rejected, ...after } = store.state;
  expect(rejected).toMatchObject({ control: verb, reason: ack.message });
  expect({ ...after, receipts: [] }).toEqual(before);
});

test.each([
  [{}, ['s2']],
  [{ id: 's2' }, ['s1']],
  [{ everyone: true }, []],
])('resume %j leaves %j', (payload, left) => {
  const { store } = send({ step: nodes }, 'resume', payload, suspended);
  expect(store.state.suspensions.map(({ id }) => id)).toEqual(left);
});

test('a skipped hop abandons later steps on its release, and no others', () => {
  const steps = {
    first: failedHop,
    other: { kind: 'release', settings: { name: 'other' } },
    nodes: { kind: 'nodes' },
    later: { kind: 'release' },
  };
  const { store } = send(steps, 'skip', {});
  expect(store.state.steps.filter(({ abandoned }) => abandoned).map(({ name }) => name)).toEqual(['first', 'later']);
});

test('a control with the id of an earlier one does nothing', () => {
  const { store } = send({ step: nodes }, 'suspend', {});
  applyControl(store, 'suspend', { requestId: 'id' });
  expect(store.state.suspensions).toHaveLength(1);
});
