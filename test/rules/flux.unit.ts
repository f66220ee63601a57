import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { repositoryKey } from '../../src/plan/git-remote.js';
import { readSelection } from '../../src/adapters/flux/selection.js';
import { releaseNamesOf } from '../../src/plan/flux-names.js';
import { attemptOf, failureOf, hasOpenRequest, needsReset } from '../../src/rules/flux/failure.js';
import {
  judgeDeclared,
  unmetConditionAt,
  ownersOf,
  suspensionsOf,
  troublesOf,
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

/**
 * A HelmRelease on its way from 1.0.0 to 1.1.0. The statuses below are those that helm-controller 1.5.5 wrote, unless
 * they say otherwise. A condition is `TYPE=STATUS:REASON`, and its message is its reason.
 */
function upgrading(conditions: string, status = {}, { retries = 0, ...more } = {}) {
  const parsed = conditions.split(' ').map((text) => {
    const [type, state, reason] = text.split(/[=:]/);
    return { type, status: state, reason, message: reason, observedGeneration: 3 };
  });
  const attempt = { lastAttemptedRevision: '1.1.0', lastAttemptedReleaseAction: 'upgrade', upgradeFailures: 1 };
  return helmRelease(
    { conditions: parsed, ...attempt, ...status },
    { retries: { install: 0, upgrade: retries }, ...more },
  );
}

const FAILED = 'Ready=False:UpgradeFailed Released=False:UpgradeFailed';
const ROLLED_BACK = 'Ready=False:RollbackSucceeded Released=False:UpgradeFailed Remediated=True:RollbackSucceeded';
const NEXT_ATTEMPT =
  'Ready=Unknown:Progressing Reconciling=True:Progressing Released=False:UpgradeFailed Remediated=True:RollbackSucceeded';
const TEST_FAILED = 'Ready=False:TestFailed Released=True:UpgradeSucceeded TestSuccess=False:TestFailed';
const STALLED = 'Stalled=True:RetriesExceeded';
const RETRYING = 'Reconciling=True:ProgressingWithRetry';
/** As the v2beta1 API has it, which knows no Stalled and no history. */
const BETA1 = { history: undefined, lastAttemptedReleaseAction: undefined, lastAppliedRevision: '1.0.0' };

test.each([
  ['no retries', upgrading(`${FAILED} ${STALLED}`), 'is stalled: RetriesExceeded; UpgradeFailed'],
  [
    'its retries used up',
    upgrading(`${ROLLED_BACK} ${STALLED}`, { upgradeFailures: 2 }, { retries: 1 }),
    'is stalled: RetriesExceeded; UpgradeFailed; RollbackSucceeded',
  ],
  [
    'remediateLastFailure and an OCIRepository',
    upgrading(`${ROLLED_BACK} ${STALLED}`, { lastAttemptedRevision: '1.1.0+b63be58dc375' }),
    'is stalled: RetriesExceeded; UpgradeFailed; RollbackSucceeded',
  ],
  [
    'a failed install after an uninstall',
    upgrading(`Ready=False:InstallFailed Released=False:InstallFailed ${STALLED}`, {
      lastAttemptedReleaseAction: 'install',
      installFailures: 1,
    }),
    'had its release uninstalled after a failed upgrade, and is stalled: RetriesExceeded; InstallFailed',
  ],
  ['failed tests', upgrading(`${TEST_FAILED} ${STALLED}`), 'is stalled: RetriesExceeded; TestFailed'],
  [
    'ignoreTestFailures',
    upgrading(TEST_FAILED, { upgradeFailures: undefined }, { retries: -1 }),
    'has failed: TestFailed',
  ],
  [
    'no revision to roll back to (from the source)',
    upgrading(`${FAILED} Stalled=True:MissingRollbackTarget`, {}, { retries: 3 }),
    'is stalled: MissingRollbackTarget; UpgradeFailed',
  ],
  [
    'a source that it may not read (from the source)',
    upgrading('Ready=False:AccessDenied Stalled=True:AccessDenied', { lastAttemptedRevision: '1.0.0' }),
    'is stalled: AccessDenied',
  ],
  [
    'a last rollback that is not marked Stalled (older versions)',
    upgrading(ROLLED_BACK, { upgradeFailures: 3 }, { retries: 2 }),
    'was remediated: UpgradeFailed; RollbackSucceeded',
  ],
  ['no retries (v2beta1)', upgrading(FAILED, BETA1), 'has failed: UpgradeFailed'],
])('Flux has given up on a HelmRelease with %s', (_, object, message) => {
  expect(failureOf('1.1.0', object)).toBe(message);
});

test.each([
  ['before its rollback', upgrading(`${FAILED} Reconciling=True:Progressing`, { observedGeneration: 2 })],
  ['between two attempts', upgrading(`${ROLLED_BACK} ${RETRYING}`, { observedGeneration: 2 }, { retries: 1 })],
  ['in the attempt after a reset', upgrading(NEXT_ATTEMPT, { upgradeFailures: 2 }, { retries: 1 })],
  ['with RetryOnFailure', upgrading(`${FAILED} ${RETRYING}`, { upgradeFailures: 2 })],
  ['once uninstalled', upgrading(`${FAILED} ${RETRYING} Remediated=True:UninstallSucceeded`)],
  ['whose conditions run ahead of its generation', upgrading(`${TEST_FAILED} ${STALLED}`, { observedGeneration: 2 })],
  ['stalled on another version', upgrading(`${ROLLED_BACK} ${STALLED}`, { lastAttemptedRevision: '1.0.5' })],
  ['that waits for its chart', upgrading('Ready=False:SourceNotReady Reconciling=True:Progressing')],
  ['that waits for a dependency', upgrading('Ready=False:DependencyNotReady Reconciling=True:Progressing')],
  [
    'with ignoreFailures',
    upgrading('Ready=True:UpgradeSucceeded TestSuccess=False:TestFailed', { upgradeFailures: 0 }),
  ],
  ['with a retry left (v2beta1)', upgrading(ROLLED_BACK, BETA1, { retries: 1 })],
  ['with endless retries (v2beta1)', upgrading(ROLLED_BACK, { ...BETA1, upgradeFailures: 9 }, { retries: -1 })],
])('there is no verdict on a HelmRelease %s', (_, object) => {
  expect(failureOf('1.1.0', object)).toBeUndefined();
});

test('there is never a verdict while Flux is Reconciling or has retries left, and never one beside readiness', () => {
  const conditions = fc.constantFrom(FAILED, ROLLED_BACK, TEST_FAILED, 'Ready=True:UpgradeSucceeded');
  const states = fc.tuple(conditions, fc.constantFrom('', RETRYING), fc.integer({ min: -1, max: 3 }), fc.nat(4));
  const property = fc.property(states, ([base, busy, retries, upgradeFailures]) => {
    const object = upgrading(`${base} ${busy}`.trim(), { upgradeFailures }, { retries });
    const hasRetriesLeft = upgradeFailures > 0 && (retries < 0 || upgradeFailures <= retries);
    const isOver = !busy && !hasRetriesLeft && unmetConditionAt('1.1.0', object) !== undefined;
    expect(failureOf('1.1.0', object) !== undefined).toBe(isOver);
  });
  fc.assert(property, { seed: 1 });
});

test('an attempt is told from the next, and a request is open until Flux has handled that very one', () => {
  const idWith = (...history) => attemptOf(upgrading(`${FAILED} ${STALLED}`, { history }));
  expect(idWith(entry(2, '1.1.0', 'failed'))).toBe(idWith(entry(2, '1.1.0', 'failed'), entry(1, '1.0.0')));
  expect(idWith(entry(2, '1.1.0', 'failed'))).not.toBe(idWith(entry(3, '1.1.0', 'failed')));
  const isOpen = (requestedAt) => hasOpenRequest(helmRelease({ lastHandledReconcileAt: 'a' }, { requestedAt }));
  expect([undefined, 'a', 'b'].map(isOpen)).toEqual([false, false, true]);
});

test('a reset is needed once the retries at this version are used up, also while a dependency hides the stall', () => {
  const waiting = 'Ready=False:DependencyNotReady Reconciling=True:Progressing Released=False:UpgradeFailed';
  expect([0, 1, -1].map((retries) => needsReset('1.1.0', upgrading(waiting, {}, { retries })))).toEqual([
    true,
    false,
    false,
  ]);
  expect(['1.1.0', '1.2.0'].map((it) => needsReset(it, upgrading(`${FAILED} ${STALLED}`)))).toEqual([true, false]);
  expect(needsReset('1.1.0', upgrading(NEXT_ATTEMPT))).toBe(false);
});

test('while Flux tries again, the wait names the cause once', () => {
  expect(unmetConditionAt('1.1.0', upgrading(NEXT_ATTEMPT))).toBe(
    'is not Ready: Progressing; its last attempt: UpgradeFailed',
  );
  expect(unmetConditionAt('1.1.0', upgrading(`${FAILED} ${RETRYING}`))).toBe('is not Ready: UpgradeFailed');
  expect(unmetConditionAt('1.2.0', upgrading(NEXT_ATTEMPT))).toBe('is not Ready: Progressing');
});

test('a trouble upstream is named, unless it is quoted already or only repeats that the release is not Ready', () => {
  const objects = ['BuildFailed', 'HealthCheckFailed', 'InvalidChartReference'].map((reason) =>
    upgrading(`Ready=False:${reason}`, {}, { kind: 'Kustomization' }),
  );
  expect(troublesOf(objects, 'is not Ready: InvalidChartReference')).toEqual([
    'Kustomization flux-system/shop is not Ready: BuildFailed',
  ]);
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
