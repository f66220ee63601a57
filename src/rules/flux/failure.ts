import type { FluxObject } from '../../adapters/flux/objects.js';
import { conditionOf, failing, holding, wordsOf } from './conditions.js';
import { isSameVersion, newestOf } from './helm-release.js';

/** The reasons for Stalled that are about an attempt. The others, such as AccessDenied, hold for any version. */
const STALLED_ATTEMPTS = ['RetriesExceeded', 'MissingRollbackTarget'];

/** In Flux's own words, why it has given up on this version of a HelmRelease. Undefined while it may try again. */
export function failureOf(version: string, helmRelease: FluxObject): string | undefined {
  const { generation, status } = helmRelease;
  // A condition's own observedGeneration can run ahead, and Remediated stays all through the next attempt.
  if (status.observedGeneration !== generation || holding(helmRelease, 'Reconciling')) return undefined;
  const stalled = holding(helmRelease, 'Stalled');
  const isOfAnyVersion = stalled !== undefined && !STALLED_ATTEMPTS.includes(stalled.reason ?? '');
  if (!isOfAnyVersion && !isSameVersion(status.lastAttemptedRevision, version)) return undefined;
  if (!stalled && !hasFailedForGood(helmRelease)) return undefined;
  // Stalled only counts the attempts: the cause is in the others.
  const causes = isOfAnyVersion ? [] : failing(helmRelease, 'Released', 'TestSuccess', 'Ready');
  const conditions = [stalled, ...causes, isOfAnyVersion ? undefined : conditionOf(helmRelease, 'Remediated')];
  const words = new Set(conditions.flatMap((it) => (it ? [wordsOf(it)] : [])));
  return `${stateOf(helmRelease)}: ${[...words].join('; ')}`;
}

/**
 * Whether Flux makes another attempt at this version only after a reset. A stalled HelmRelease is Reconciling whenever
 * Flux looks at it, and for as long as a dependency is not Ready, so the failure count decides too.
 */
export function needsReset(version: string, helmRelease: FluxObject): boolean {
  const { failures, retries } = countsOf(helmRelease);
  const isExhausted = retries >= 0 && failures > retries && failing(helmRelease, 'Ready').length > 0;
  const isAttempted = isSameVersion(helmRelease.status.lastAttemptedRevision, version);
  return isAttempted && (isExhausted || failureOf(version, helmRelease) !== undefined);
}

/** Whether Flux has yet to finish the reconciliation that it was last asked for. Until then, a failure is an old one. */
export function hasOpenRequest({ requestedAt, status }: FluxObject): boolean {
  return requestedAt !== undefined && requestedAt !== status.lastHandledReconcileAt;
}

/** Without Stalled: with `ignoreTestFailures`, and in older versions of Flux, which may lack Reconciling too. */
function hasFailedForGood(helmRelease: FluxObject): boolean {
  const { failures, retries } = countsOf(helmRelease);
  const hasFailed =
    failing(helmRelease, 'Released', 'TestSuccess').length > 0 || holding(helmRelease, 'Remediated') !== undefined;
  const hasRetriesLeft = failures > 0 && (retries < 0 || failures <= retries);
  return hasFailed && failing(helmRelease, 'Ready').length > 0 && !hasRetriesLeft;
}

/** Of the action that Flux last tried. */
function countsOf({ retries, status }: FluxObject): { failures: number; retries: number } {
  const action = status.lastAttemptedReleaseAction ?? (status.upgradeFailures ? 'upgrade' : 'install');
  return { failures: status[`${action}Failures`] ?? 0, retries: retries[action] };
}

function stateOf(helmRelease: FluxObject): string {
  const { upgradeFailures, lastAttemptedReleaseAction } = helmRelease.status;
  if (!holding(helmRelease, 'Stalled')) return holding(helmRelease, 'Remediated') ? 'was remediated' : 'has failed';
  const wasUninstalled = upgradeFailures && lastAttemptedReleaseAction === 'install';
  return wasUninstalled ? 'had its release uninstalled after a failed upgrade, and is stalled' : 'is stalled';
}

/** Tells Flux's last attempt from its next. */
export function attemptOf(helmRelease: FluxObject): string {
  const { version = helmRelease.status.lastReleaseRevision, lastDeployed } = newestOf(helmRelease) ?? {};
  return [helmRelease.generation, version, lastDeployed].join('/');
}
