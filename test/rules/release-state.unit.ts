import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { markIn, markLabels } from '../../src/adapters/helm/revision.js';
import { historyLimit, positionOf, releaseStatusOf, unlockCommand } from '../../src/rules/release/state.js';

const history = (...statuses) => statuses.map((status, index) => ({ number: index + 1, status }));

describe('the current revision', () => {
  test.each([
    ['no release', [], undefined, undefined, false],
    ['after an upgrade', ['superseded', 'deployed'], 2, undefined, false],
    ['after a failed upgrade', ['deployed', 'failed'], 1, undefined, false],
    ['during an upgrade', ['deployed', 'pending-upgrade'], 1, 2, false],
    ["between helm's last two writes", ['superseded', 'pending-upgrade'], 1, 2, false],
    ['after a killed upgrade was rolled back', ['superseded', 'pending-upgrade', 'deployed'], 3, undefined, false],
    ['after a failed install', ['failed'], undefined, undefined, false],
    ['after an uninstall that kept the history', ['superseded', 'uninstalled'], undefined, undefined, false],
    ['after a failed rollback', ['superseded', 'superseded', 'failed'], undefined, undefined, true],
  ])('%s', (_, statuses, current, pending, noDeployedRevision) => {
    const standing = releaseStatusOf(history(...statuses).reverse());
    expect([standing.current?.number, standing.pending?.number, standing.noDeployedRevision]).toEqual([
      current,
      pending,
      noDeployedRevision,
    ]);
  });
});

test.each([
  ['1.0.0', '1.0.0', '1.1.0', 'start'],
  ['v1.1.0+abc', '1.0.0', '1.1.0', 'there'],
  ['1.10.0', '1.8.0', '1.9.0', 'beyond'],
  ['0.9.0', '1.0.0', '1.1.0', 'elsewhere'],
  ['1.0.5', '1.0.0', '1.1.0', 'elsewhere'],
  [undefined, '1.0.0', '1.1.0', 'elsewhere'],
  [undefined, undefined, '1.1.0', 'start'],
  ['1.0.0', undefined, '1.1.0', 'elsewhere'],
])('a release at %s, seen from the hop %s to %s: %s', (deployed, from, to, position) => {
  expect(positionOf(deployed, { from, to })).toBe(position);
});

test('a mark that Helm has copied to a later revision does not count', () => {
  const labels = markLabels({ attempt: 'abc-1', deadline: 5000 }, 4);
  expect(markIn({ ...labels, version: '4' })).toEqual({ attempt: 'abc-1', deadline: 5000 });
  expect(markIn({ ...labels, version: '5' })).toBeUndefined();
});

describe('the history limit', () => {
  test('however long the walk, the revision that it began from stays', () => {
    const property = fc.property(fc.integer({ min: 1, max: 30 }), fc.integer({ min: 1, max: 60 }), (keep, hops) => {
      let revisions = history(...Array(keep).fill('superseded'));
      for (let number = keep + 1; number <= keep + hops; number++) {
        revisions = [...revisions, { number }].slice(-historyLimit(revisions, keep));
      }
      expect(revisions.map(({ number }) => number)).toContain(keep);
      expect(revisions.length).toBeLessThanOrEqual(Math.max(10, hops + 1));
    });
    fc.assert(property, { seed: 1 });
  });

  test.each([
    ['0', 0],
    ['25', 25],
    ['many', 10],
  ])('HELM_MAX_HISTORY=%s gives %i', (configured, limit) => {
    expect(historyLimit(history('deployed'), 1, configured)).toBe(limit);
  });
});

test('the command that lifts a lock names the deployed revision, and is safe to paste', () => {
  const release = { name: 'web', namespace: 'shop' };
  expect(unlockCommand(release, releaseStatusOf(history('deployed', 'failed', 'pending-upgrade')), "it's; x")).toBe(
    `helm rollback web 1 --namespace shop --kube-context 'it'\\''s; x'`,
  );
  expect(unlockCommand(release, releaseStatusOf(history('pending-install')))).toBe(
    'helm uninstall web --namespace shop',
  );
});
