import { expect, test } from '@jest/globals';
import { repositoryKey } from '../../src/plan/git-remote.js';
import { readSelection } from '../../src/adapters/flux/selection.js';
import { releaseNamesOf } from '../../src/plan/flux-names.js';
import {
  failureOf,
  judgeDeclared,
  unmetConditionAt,
  ownersOf,
  suspensionsOf,
} from '../../src/rules/flux/helm-release.js';

const holds = (type, more = {}) => ({ type, status: 'True', message: type, ...more });
const entry = (version, chartVersion, status = 'deployed') => ({ version, chartVersion, status });

function helmRelease(status = {}, more = {}) {
  const history = [entry(1, '1.0.0', 'superseded'), entry(2, 'v1.1.0+0123456789ab')];
  const ready = { observedGeneration: 3, conditions: [holds('Ready')], history };
  const identity = { kind: 'HelmRelease', namespace: 'flux-system', name: 'shop' };
  return { ...identity, generation: 3, tests: 'off', status: { ...ready, ...status }, ...more };
}

test.each([
  ['Ready at that version', helmRelease()],
  ['tested', helmRelease({ conditions: [holds('Ready'), holds('TestSuccess')] }, { tests: 'required' })],
  ['failing tests that it ignores', helmRelease({}, { tests: 'ignored' })],
  ['of a Flux that keeps no history', helmRelease({ history: undefined, lastAppliedRevision: '1.1.0' })],
])('a HelmRelease that is %s is there', (_, object) => {
  expect(unmetConditionAt('1.1.0', object)).toBeUndefined();
});

test.each([
  [{ observedGeneration: 2, conditions: [holds('Ready', { observedGeneration: 3 })] }, /not reconciled/],
  [{ conditions: [] }, /not Ready/],
  [{ conditions: [holds('Ready', { status: 'Unknown', message: 'Running' })] }, /not Ready: Running/],
  [{ conditions: [holds('Ready'), holds('Reconciling')] }, /Reconciling/],
  [{ conditions: [holds('Ready'), holds('Stalled')] }, /Stalled/],
  [{ history: [entry(1, '1.0.0')], lastAttemptedRevision: '1.1.0' }, /still at 1.0.0/],
  [{ history: [entry(2, '1.1.0'), entry(3, '1.0.0')] }, /still at 1.0.0/],
  [{ history: [entry(2, '1.1.0-rc.1')] }, /still at 1.1.0-rc.1/],
  [{ history: [entry(2, '1.1.0', 'failed')] }, /failed/],
  [{ history: [], lastAttemptedRevision: '1.1.0' }, /no version/],
  [{}, /tests/],
])('a HelmRelease with the status %j is not there', (status, lack) => {
  expect(unmetConditionAt('1.1.0', helmRelease(status, { tests: 'required' }))).toMatch(lack);
});

test('a failure counts for its own generation only, and the next one is told apart', () => {
  const remediated = (observedGeneration, status = {}) =>
    failureOf(
      helmRelease({ observedGeneration: 2, conditions: [holds('Remediated', { observedGeneration })], ...status }),
    );
  expect(remediated(2)).toBeUndefined();
  expect(remediated(3).message).toBe('was remediated: Remediated');
  expect(remediated(3, { history: [entry(4, '1.0.0')] }).id).not.toBe(remediated(3).id);
});

test.each([
  ['v1.0.0', 'start'],
  ['=1.0.0', 'start'],
  ['1.0.x', 'start'],
  ['1.1.0_up2', 'there'],
  ['1.2.0', 'changed'],
  ['0.9.x', 'changed'],
  ['1.1', 'open'],
  ['*', 'open'],
  ['1.0.x || 2.x', 'open'],
  ['latest', 'unreadable'],
  ['${VERSION}', 'unreadable'],
])('from 1.0.0 to 1.1.0, %s in Git is: %s', (text, verdict) => {
  expect(judgeDeclared(text, { from: '1.0.0', to: '1.1.0' })).toBe(verdict);
});

test("a release is owned by Flux's default names, in either of its namespaces", () => {
  const owner = (spec) =>
    helmRelease({}, { release: releaseNamesOf({ name: 'shop', namespace: 'flux-system' }, spec) });
  const [plain, targeted, named] = [
    {},
    { targetNamespace: 'apps' },
    { targetNamespace: 'apps', releaseName: 'web' },
  ].map(owner);
  const ownersAt = (namespace, name) => ownersOf({ namespace, name }, [plain, targeted, named, helmRelease()]);
  expect(ownersAt('flux-system', 'shop')).toEqual([plain]);
  expect(ownersAt('apps', 'apps-shop')).toEqual([targeted]);
  expect(ownersAt('flux-system', 'apps-shop')).toEqual([targeted]);
  expect(ownersAt('apps', 'web')).toEqual([named]);
  expect(ownersAt('apps', 'shop')).toEqual([]);
  expect(owner({ targetNamespace: 'n'.repeat(48) }).release.releaseName).toBe(`${'n'.repeat(48)}-shop`);
  expect(owner({ targetNamespace: 'n'.repeat(49) }).release.releaseName).toMatch(/^n{40}-[0-9a-f]{12}$/);
});

test('a stale message is not given as the reason for a suspension', () => {
  const [reason] = suspensionsOf([helmRelease({}, { isSuspended: true, note: { message: 'old', isStale: true } })]);
  expect(reason.message).toBe('HelmRelease flux-system/shop is suspended');
});

test('the addresses of one repository are alike', () => {
  const urls = [
    'https://example.com/Ops/fleet/',
    'ssh://git@example.com:22/ops/fleet.git',
    'git@example.com:ops/fleet.git',
  ];
  expect(new Set(urls.map(repositoryKey))).toEqual(new Set(['example.com/ops/fleet']));
});

test.each([
  ['deployment/shop', {}, /not a kind/],
  ['hr', {}, /KIND\/NAME/],
  ['hr/apps/shop', {}, /KIND\/NAME/],
  ['hr/..', {}, /KIND\/NAME/],
  [undefined, {}, /KIND\/NAME/],
  ['hr/shop', { all: true }, /--all takes a kind/],
  ['hr', { all: true, namespace: '' }, /-n is empty/],
  ['hr/shop', { allNamespaces: true }, /goes with --all/],
])('flux suspend refuses %s with %j', (target, scope, error) => {
  expect(() => readSelection(target, scope)).toThrow(error);
});
