import { expect, test } from '@jest/globals';
import { finishing, progressOf, rolloutOf } from '../../src/rules/nodes/progress.js';
import { heldUntil, markingNotDue } from '../../src/rules/nodes/when.js';
import { claim, node, REF, stepOf } from './cluster-model.js';

const DAY_MS = 86_400_000;
const when = { command: ['ssh', '{{node}}', 'test', '-f', '/var/run/reboot-required'] };
const step = stepOf({ version: undefined, verify: 'reboot', when });
const inRound = (round?: string, ref = REF) => rolloutOf(ref, step, { total: 1, round });

test('a node that was done or not due in one round is pending in the next', () => {
  const { key, value } = inRound('one').mark;
  for (const annotations of [{ [key]: value }, markingNotDue(inRound('one')).annotations]) {
    const progress = ['one', 'two', undefined].map((round) => progressOf(inRound(round), node('a', { annotations })));
    expect(progress).toEqual(['done', 'pending', 'pending']);
  }
});

test('an upgraded node is held for a day, and only by the run that upgraded it', () => {
  const upgraded = node('a', { annotations: finishing(inRound('one'), claim(), 0).annotations });
  expect(heldUntil(inRound('two'), upgraded, DAY_MS - 1)).toBe(DAY_MS);
  expect(heldUntil(inRound('two'), upgraded, DAY_MS)).toBeUndefined();
  expect(heldUntil(inRound('two', { ...REF, run: 'r2' }), upgraded, 1)).toBeUndefined();
});

test('a new version is asked for afresh, whatever became of the last one', () => {
  const [older, newer] = ['v1.34.2', 'v1.34.3'].map((version) =>
    rolloutOf(REF, stepOf({ version, when }), { total: 1, version }),
  );
  for (const { annotations } of [markingNotDue(older), finishing(older, claim(), 0)]) {
    const marked = node('a', {
      annotations: Object.fromEntries(Object.entries(annotations).filter(([, value]) => value)),
    });
    expect([progressOf(newer, marked), heldUntil(newer, marked, 1)]).toEqual(['pending', undefined]);
  }
});

test.each([
  [{}, /when.*command.*job/s],
  [{ ...when, job: { image: 'x' } }, /cannot be used together/],
  [{ command: 'test -f /x' }, /a command is a list/],
  [{ command: ['check', '{{version}}'] }, /\{\{version\}\} has no value/],
])('when: %j is refused', (written, message) => {
  expect(() => stepOf({ version: undefined, verify: 'reboot', when: written })).toThrow(message);
});
