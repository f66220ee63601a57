import { afterEach, beforeEach, expect, jest, test } from '@jest/globals';
import { soakFacts, soakOverrun, trackSoak } from '../../src/workflows/plan/gate/soak.js';
import { NOW, storeOf } from './store.js';

const MINUTE = 60_000;
const SICK = [{ kind: 'health', key: 'health:db', message: 'db is down' }];

beforeEach(() => void jest.useFakeTimers({ now: Date.parse(NOW) }));
afterEach(() => void jest.useRealTimers());

/** Plays prechecks, each so many minutes after the last, and returns the minute from which the soak counts. */
function soakAfter(prechecks: [minutes: number, obstacles?: object[]][]) {
  const run = storeOf({ soak: { kind: 'wait', settings: '10m' } });
  const [[progress], [step]] = [run.state.steps, run.state.plan.steps];
  for (const [minutes, obstacles = []] of prechecks) {
    jest.advanceTimersByTime(minutes * MINUTE);
    trackSoak(run, progress, step, { obstacles, digest: '' });
  }
  const since = soakFacts(run, progress, step)?.since;
  return {
    from: since && (Date.parse(since) - Date.parse(NOW)) / MINUTE,
    overrun: soakOverrun(run, progress, step)[0]?.ms,
  };
}

test.each([
  ['good health counts from its first sight', [[1], [5], [5]], 1],
  ['ill health stops it', [[0], [4, SICK]], undefined],
  ['it counts again from the recovery', [[0], [4, SICK], [2]], 6],
  ['time in which nobody watched does not count', [[0], [5], [11]], 16],
])('%s', (_, prechecks, from) => {
  expect(soakAfter(prechecks).from).toBe(from);
});

test('only a soak that keeps breaking is overdue, past twice its length', () => {
  expect(soakAfter([[0], [5], [4]]).overrun).toBeUndefined();
  expect(soakAfter([[0], [8, SICK], [1], [8, SICK], [1], [5]]).overrun).toBe(3 * MINUTE);
});
