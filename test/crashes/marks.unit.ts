// Temporal gives a silent worker's activity to another. The first may only have been slow, and go on from where it was.
import { expect, test } from '@jest/globals';
import { beginning, CLAIM_ANNOTATION, retracting } from '../../src/rules/nodes/claim.js';

const DRAINED = { plan: 'p', step: 's', run: 'r', ticket: 'r-2', cordoned: true, shields: {}, hosted: [] };
const attemptAt = (at, ticket = 'r-2') => ({ target: 's@v2', run: 'r', ticket, at, bootId: 'b', heartbeat: 'h' });
const written = (change) => JSON.parse(change.annotations[CLAIM_ANNOTATION]);

test('of two tries of one activity, only the first to mark the node may begin its upgrade', () => {
  expect(beginning(written(beginning(DRAINED, attemptAt(1))), attemptAt(2))).toBeUndefined();
});

test("a try that is refused its permit takes back its own mark, and not a later try's", () => {
  const retracted = written(retracting(written(beginning(DRAINED, attemptAt(1))), 1));
  expect(retracted).toEqual(DRAINED);
  expect(retracting(written(beginning(retracted, attemptAt(2))), 1)).toBeUndefined();
});

test('a node that an earlier unit left unverified stays so when a mark is taken back, and can be marked again', () => {
  const left = { ...DRAINED, upgrade: attemptAt(1, 'r-1') };
  const retracted = written(retracting(written(beginning(left, attemptAt(2))), 2));
  expect(retracted.upgrade).toMatchObject({ again: true, ended: 'failed' });
  expect(written(beginning(retracted, attemptAt(3))).upgrade).toEqual({ ...attemptAt(3), again: true });
});
