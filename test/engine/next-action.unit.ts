import { describe, expect, test } from '@jest/globals';
import { loopStateOf, nextAction } from '../../src/workflows/plan/next-action.js';
import { RELIST } from '../../src/workflows/plan/state/fields.js';
import { activeUnit, failure, NODES_PIN, reason, releasePin, storeOf } from './store.js';

const nodes = { kind: 'nodes', pin: NODES_PIN, pending: 2 };
const release = { kind: 'release', pin: releasePin('1.1.0') };
const abort = { abort: { by: 'ops', at: '' } };
const skippedNode = { toRelease: [{ node: { name: 'a', uid: 'a' }, uncordon: true }] };
const observed = { result: { caveats: [] } };

describe('the state of a step', () => {
  test.each([
    ['a skipped node is still claimed', 'NeedsCleanUp', { ...nodes, ...skippedNode }],
    ['that, while it has halted', 'NeedsCleanUp', { ...nodes, ...skippedNode, failures: [failure('node/b')] }],
    ['that, after an abort', 'Yielding', { ...nodes, ...skippedNode }, abort],
    ['no unit is left', 'NeedsResult', { ...nodes, pending: 0 }],
    ['a unit has failed', 'NeedsResult', { ...release, failures: [failure('hop/app@1.1.0')] }],
    ['that, once observed', 'Halted', { ...release, ...observed, failures: [failure('hop/app@1.1.0')] }],
    ['that, while another runs', 'Halted', { ...nodes, failures: [failure('node/a')], active: [activeUnit('node/b')] }],
    ['its pin has failed', 'Halted', { kind: 'release', failures: [failure(undefined, { of: 'pin' })] }],
    ['the plan is aborted', 'Yielding', release, abort],
    ['an edit waits', 'Editing', release, { edits: [{}] }],
    ['the cluster is unknown', 'NeedsCheck', { kind: 'nodes' }, { cluster: undefined }],
    ['it has no pin', 'NeedsPin', { kind: 'nodes' }],
    ['its pin is stale', 'NeedsPin', { ...release, repin: 'all' }],
    ['that, while a unit runs', 'Busy', { ...nodes, slots: 2, repin: 'all', active: [activeUnit('node/a')] }],
    ['it was pinned before its window', 'NeedsRelist', { ...nodes, repin: RELIST }],
    ['its nodes are not counted', 'NeedsCount', { ...nodes, pending: undefined }],
    ['a hop is left', 'Ready', release],
    ['a slot is free', 'Ready', { ...nodes, slots: 2, active: [activeUnit('node/a')] }],
    ['no slot is free', 'Busy', { ...nodes, active: [activeUnit('node/a')] }],
    ['its last hop runs', 'Busy', { ...release, active: [activeUnit('hop/app@1.1.0')] }],
    ['it is abandoned, and observed', 'Busy', { kind: 'release', abandoned: true, ...observed }],
    ['it is pinned as another kind', 'Busy', { ...nodes, kind: 'release', active: [activeUnit('node/a')], slots: 2 }],
  ])('when %s is %s', (_, expected, step, state = {}) => {
    const store = storeOf({ step }, state);
    expect(loopStateOf(store, store.state.steps[0])).toBe(expected);
  });

  test('is Yielding behind an earlier step, and once the history is long', () => {
    const store = storeOf({ first: release, second: nodes });
    const states = () => store.state.steps.map((progress) => loopStateOf(store, progress));
    expect(states()).toEqual(['Ready', 'Yielding']);
    Object.defineProperty(store, 'historyIsLong', { value: true });
    expect(states()).toEqual(['Yielding', 'Yielding']);
  });
});

const VERDICTS = {
  open: { reasons: [], passed: [], asleep: false },
  shut: { reasons: [reason('health')], passed: [], asleep: false },
  asleep: { reasons: [reason('window')], passed: [], asleep: true },
  suspended: { reasons: [{ ...reason('suspension'), by: 'ops' }], passed: [], asleep: false },
  locked: { reasons: [reason('lock')], passed: [], asleep: false },
};
const IDLE = {
  driverTasks: {},
  precheck: 'fresh',
  isTaskRunning: false,
  isIdle: true,
  isMutexTaken: false,
  isBackingOff: false,
};
const task = async () => undefined;

describe('the next action', () => {
  // In each state, with a gate that is open, shut and asleep.
  const TABLE = {
    NeedsCleanUp: ['clean-up', 'clean-up', 'clean-up'],
    NeedsResult: ['observe-result', 'observe-result', 'observe-result'],
    Yielding: ['wait', 'wait', 'wait'],
    Halted: ['wait', 'wait', 'wait'],
    Editing: ['wait', 'wait', 'wait'],
    NeedsCheck: ['check-plan', 'check-plan', 'check-plan'],
    NeedsPin: ['pin', 'pin', 'pin'],
    NeedsRelist: ['pin', 'pin', 'wait'],
    NeedsCount: ['start-units', 'watch', 'watch'],
    Ready: ['start-units', 'watch', 'wait'],
    Busy: ['wait', 'wait', 'wait'],
  };

  test.each(Object.entries(TABLE))('in %s is %j', (state, expected) => {
    const gates = ['open', 'shut', 'asleep'];
    expect(gates.map((gate) => nextAction(state, VERDICTS[gate], IDLE).action)).toEqual(expected);
  });

  test.each([
    ['Ready', 'open', { precheck: 'stale' }, 'precheck', true],
    ['Ready', 'open', { precheck: 'blocked' }, 'watch', true],
    ['Ready', 'open', { driverTasks: { beforeUnits: task } }, 'prepare-units', true],
    ['Ready', 'shut', { driverTasks: { beforeUnits: task } }, 'watch', false],
    ['NeedsPin', 'shut', { driverTasks: { beforePin: task } }, 'prepare-pin', true],
    ['Ready', 'open', { driverTasks: { beforeNext: task } }, 'prepare-next', true],
    ['Ready', 'asleep', { driverTasks: { beforeNext: task } }, 'prepare-next', true],
    ['Ready', 'suspended', { driverTasks: { beforeNext: task } }, 'watch', false],
    ['Halted', 'shut', { driverTasks: { beforeNext: task } }, 'wait', false],
    ['Ready', 'asleep', { watchesAsleep: true }, 'watch', false],
    ['Ready', 'open', { isBackingOff: true }, 'watch', false],
    ['Ready', 'locked', { lockKey: 'lock:x' }, 'start-units', true],
    ['Ready', 'locked', { lockKey: 'lock:other' }, 'watch', false],
    ['NeedsPin', 'open', { isTaskRunning: true, isIdle: false }, 'wait', true],
    ['Ready', 'open', { isMutexTaken: true }, 'queue', true],
    ['NeedsPin', 'asleep', { isMutexTaken: true }, 'queue', true],
    ['Ready', 'shut', { isMutexTaken: true }, 'watch', false],
    ['Halted', 'open', { isMutexTaken: true }, 'wait', false],
    ['Halted', 'shut', { isIdle: false }, 'wait', true],
  ])('in %s, with the gate %s and %j, is %s', (state, gate, facts, action, needsMutex) => {
    expect(nextAction(state, VERDICTS[gate], { ...IDLE, ...facts })).toEqual({ action, needsMutex });
  });

  test('starts units in no case but on an open gate, a fresh precheck and a free mutex', () => {
    const flags = ['isTaskRunning', 'isMutexTaken', 'isBackingOff'];
    const factSets = flags.reduce((sets, flag) => sets.flatMap((set) => [set, { ...set, [flag]: true }]), [{}]);
    const starts = Object.keys(TABLE).flatMap((state) =>
      Object.keys(VERDICTS).flatMap((gate) =>
        ['blocked', 'stale', 'fresh'].flatMap((precheck) =>
          factSets
            .filter((set) => nextAction(state, VERDICTS[gate], { ...IDLE, ...set, precheck }).action === 'start-units')
            .map((set) => [state, gate, precheck, set]),
        ),
      ),
    );
    expect(starts).toEqual([
      ['NeedsCount', 'open', 'fresh', {}],
      ['Ready', 'open', 'fresh', {}],
    ]);
  });
});
