import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { reviewObstacles } from '../../src/rules/git/review.js';

const REQUEST = { number: 7, url: 'https://git.example.com/7', state: 'open', head: 'ours', base: 'main', body: '' };
const CLEAR = { approvers: [], staleApprovers: [], changesRequestedBy: [], checks: [], mergeability: 'mergeable' };

function reasonsFor(review, rules = {}) {
  const obstacles = reviewObstacles(REQUEST, { ...CLEAR, ...review }, { ownCommit: 'ours', ...rules });
  return obstacles.map(({ message }) => /^pull request #7 (.*) \(https:\/\/git\.example\.com\/7\)$/.exec(message)[1]);
}

test.each([
  [{}, {}, []],
  [{ requiredApprovals: 2, approvers: ['a'] }, {}, ['needs 1 more approval']],
  [{ requiredApprovals: 1 }, { approvals: 2 }, ['needs 2 approvals']],
  [{}, { ownCommit: 'earlier' }, ['needs 1 approval, since others have pushed to it']],
  [{}, { ownCommit: undefined }, ['needs 1 approval, since others have pushed to it']],
  [{ approvers: ['a'] }, { ownCommit: 'earlier' }, []],
  [{ staleApprovers: ['a'] }, {}, ['needs 1 approval, since its head is not the one approved by a']],
  [{ approvers: ['a'], changesRequestedBy: ['b'] }, {}, ['has changes requested by b']],
  [{ checks: [{ name: 'ci', state: 'passed' }] }, {}, []],
  [{ mergeability: 'draft' }, {}, ['is a draft']],
  [{ mergeability: 'outdated' }, {}, ['conflicts with main, or is behind it']],
  [{ mergeability: 'unknown' }, {}, ['is being checked for conflicts']],
  [{ mergeability: 'blocked', blockedBy: 'main has a merge queue' }, {}, ['cannot be merged: main has a merge queue']],
  [{ mergeability: 'blocked', requiredApprovals: 1 }, {}, ['needs 1 approval']],
])('a review of %j, with %j, waits for %j', (review, rules, expected) => {
  expect(reasonsFor(review, rules)).toEqual(expected);
});

test('many checks make two short reasons, in whatever order the server lists them', () => {
  const checks = [...'abcdefgh'].map((name, index) => ({ name, state: index === 0 ? 'failed' : 'pending' }));
  const expected = ['has failed checks: a', 'waits for checks: b, c, d, and 4 more'];
  expect([reasonsFor({ checks }), reasonsFor({ checks: checks.toReversed() })]).toEqual([expected, expected]);
});

test('nothing is merged against the server, a reviewer or a check, nor at a head that nobody has seen', () => {
  const people = fc.subarray(['a', 'b']);
  const reviews = fc.record({
    approvers: people,
    staleApprovers: people,
    changesRequestedBy: people,
    requiredApprovals: fc.constantFrom(undefined, 0, 1, 2),
    checks: fc.array(fc.record({ name: fc.constant('ci'), state: fc.constantFrom('passed', 'pending', 'failed') }), {
      maxLength: 1,
    }),
    mergeability: fc.constantFrom('mergeable', 'mergeable', 'outdated', 'draft', 'blocked', 'unknown'),
  });
  let merged = 0;
  const property = fc.property(reviews, fc.constantFrom('ours', 'other'), (review, ownCommit) => {
    if (reasonsFor(review, { ownCommit }).length > 0) return;
    merged += 1;
    expect(review).toMatchObject({ mergeability: 'mergeable', changesRequestedBy: [] });
    expect(review.checks.filter(({ state }) => state !== 'passed')).toEqual([]);
    expect(review.approvers.length).toBeGreaterThanOrEqual(
      Math.max(review.requiredApprovals ?? 0, ownCommit === 'ours' ? 0 : 1),
    );
  });
  fc.assert(property, { seed: 20, numRuns: 2000 });
  expect(merged).toBeGreaterThan(20);
});
