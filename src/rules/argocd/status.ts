import type { Application, ManagedResource, Operation, ResourceRef } from '../../adapters/argocd/objects.js';
import type { Revisions } from '../../adapters/argocd/objects.js';
import { digestOf, isMapping } from '../../plan/json.js';
import { few } from '../../protocol/text.js';
import { isSameVersion } from '../flux/helm-release.js';
import { describeResource, resourcesOf } from './tracking.js';

// What an Application's status proves. It has no observedGeneration, so each part is checked against the spec.

const ERRORS = ['ComparisonError', 'InvalidSpecError'];
const SYNC_MARK = 'tidegate.io/sync';

/** The version of one chart in each part of an Application. Absent where that part does not tell. */
export interface Versions {
  /** What the spec asks for; for an umbrella chart, the commit that Argo CD last saw. */
  declared?: string;
  compared?: string;
  /** Of the last operation. */
  attempted?: string;
}

export function comparedOf({ status }: Application): Revisions {
  const { comparedTo, revision, revisions } = status?.sync ?? {};
  return { source: comparedTo?.source, sources: comparedTo?.sources, revision, revisions };
}

/** Undefined for a dry run. An operation that ended before it had a result stands for what it asked. */
export function attemptedOf({ status, spec }: Application): Revisions | undefined {
  const { operation, syncResult } = status?.operationState ?? {};
  if (!operation?.sync || operation.sync.dryRun) return undefined;
  const { source, sources, revision, revisions } = operation.sync;
  const asked = { ...(source || sources ? { source, sources } : spec), revision, revisions };
  if (!syncResult) return asked;
  return { ...syncResult, revision: syncResult.revision || revision, revisions: syncResult.revisions ?? revisions };
}

/** The last whole sync that succeeded. */
export function syncedOf({ status }: Application): Revisions | undefined {
  const { phase, operation, syncResult } = status?.operationState ?? {};
  const isWhole = phase === 'Succeeded' && !operation?.sync?.dryRun && !operation?.sync?.resources?.length;
  return status?.history?.at(-1) ?? (isWhole ? syncResult : undefined);
}

/** Between two of its own retries an operation has a `finishedAt`, and is still Running. */
export function isOperating({ operation, status }: Application): boolean {
  return Boolean(operation) || ['Running', 'Terminating'].includes(status?.operationState?.phase ?? '');
}

export function isAutomated({ spec }: Application): boolean {
  const automated = spec.syncPolicy?.automated;
  return isMapping(automated) && automated.enabled !== false;
}

/** Whether the last comparison was of the sources that the spec has now, and succeeded. */
export function isCompared(application: Application): boolean {
  const [wanted, compared] = [application.spec, comparedOf(application)].map(({ source, sources }) =>
    digestOf(withoutZeros(sources?.length ? sources : [source]) ?? null),
  );
  return wanted === compared && errorsOf(application).length === 0;
}

/** Go leaves out empty fields, and a merge patch drops nulls, so the status is no exact copy of the spec. */
function withoutZeros(value: unknown): unknown {
  if (Array.isArray(value)) return value.length > 0 ? value.map(withoutZeros) : undefined;
  if (!isMapping(value)) return value || undefined;
  const entries = Object.entries(value).map(([key, entry]) => [key, withoutZeros(entry)] as const);
  const kept = entries.filter(([, entry]) => entry !== undefined);
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}

export function errorsOf({ status }: Application, types = ERRORS): string[] {
  return (status?.conditions ?? []).filter(({ type }) => types.includes(type)).map((it) => `${it.type}: ${it.message}`);
}

/** What differs from its manifest. What is only left to be pruned does not count: no sync without pruning removes it. */
export function unsyncedOf(application: Application): ManagedResource[] {
  return resourcesOf(application).filter(({ status, requiresPruning }) => status === 'OutOfSync' && !requiresPruning);
}

export function isSynced(application: Application): boolean {
  const status = application.status?.sync?.status;
  const isOnlyUnpruned = resourcesOf(application).some((it) => it.requiresPruning) && !unsyncedOf(application).length;
  return status === 'Synced' || (status === 'OutOfSync' && isOnlyUnpruned);
}

export interface Failure {
  /** In Argo CD's words, which may quote values. */
  message: string;
  /** Tells this failure from the next. */
  id: string;
}

/** Of the last operation, once Argo CD has no retry left. */
export function failureOf(application: Application): Failure | undefined {
  const state = application.status?.operationState;
  if (!state || isOperating(application) || !['Failed', 'Error'].includes(state.phase)) return undefined;
  if (state.operation.sync?.dryRun) return undefined;
  const { message = state.phase, syncResult, startedAt, finishedAt } = state;
  const causes = (syncResult?.resources ?? [])
    .filter(({ status, hookPhase }) => status === 'SyncFailed' || hookPhase === 'Failed' || hookPhase === 'Error')
    .map((it) => `${describeResource(it)}${it.message && !message.includes(it.message) ? `: ${it.message}` : ''}`);
  return {
    message: causes.length > 0 ? `${message.replace(/\.$/, '')}; failed: ${few(causes, '; ')}` : message,
    id: digestOf([startedAt, finishedAt, state.operation.info]),
  };
}

/** Whether the objects are those of the last comparison. Identical manifests get no sync, so the history may lack it. */
export function isComparedDeployed(application: Application, { compared, attempted }: Versions): boolean {
  if (compared === undefined || !isSynced(application) || errorsOf(application).length > 0) return false;
  return !isOperating(application) && !(failureOf(application) && isSameVersion(attempted, compared));
}

/** Whether Argo CD has compared this version, so that a sync of what it has compared is a sync of this version. */
export function hasArrived(version: string, application: Application, { declared, compared }: Versions): boolean {
  return isSameVersion(declared, version) && isSameVersion(compared, version) && isCompared(application);
}

/** What an Application still lacks to be done with this version; undefined when it is. */
export function unmetAt(version: string, application: Application, versions: Versions): string | undefined {
  const health = application.status?.health;
  const errors = errorsOf(application);
  if (errors.length > 0) return `has a ${errors.join('; ')}`;
  if (!isSameVersion(versions.declared, version)) return `still asks for ${versions.declared ?? 'another version'}`;
  if (!hasArrived(version, application, versions)) return 'has a change that Argo CD has not compared yet';
  if (isOperating(application)) return `is syncing${progressOf(application)}`;
  if (failureOf(application) && isSameVersion(versions.attempted, version)) return 'has failed to sync';
  if (isStale(application)) return 'has not been refreshed since its sync';
  if (!isSynced(application)) return `is not Synced${differencesOf(application)}`;
  return health?.status === 'Healthy' ? undefined : `is ${describeHealth(health)}`;
}

/** Whether the last comparison may be from before the last operation. */
export function isStale({ status }: Application): boolean {
  const [reconciledAt = '', finishedAt] = [status?.reconciledAt, status?.operationState?.finishedAt];
  return finishedAt !== undefined && !(Date.parse(reconciledAt) >= Date.parse(finishedAt));
}

function describeHealth({ status = 'of unknown health', message }: { status?: string; message?: string } = {}): string {
  return message ? `${status}: ${message}` : status;
}

/** Without the time and number of the next retry, since every change of a reason is a history event. */
function progressOf({ status }: Application): string {
  const words = status?.operationState?.message?.replace(/\.? Retrying attempt #\d+ at .*$|\. Attempt #\d+$/s, '');
  return words ? `: ${words}` : '';
}

function differencesOf(application: Application): string {
  const words = [few(unsyncedOf(application).map(describeResource), ', '), ...errorsOf(application, ['SyncError'])];
  return words.some(Boolean) ? `: ${words.filter(Boolean).join('; ')}` : '';
}

/** The annotation outlasts other people's operations, and the operation's own note an ApplicationSet's rewrite. */
export function hasStarted({ metadata, operation, status }: Application, key: string): boolean {
  const notes = [operation, status?.operationState?.operation].flatMap((it) => it?.info ?? []);
  return metadata.annotations?.[SYNC_MARK] === key || notes.some(({ value }) => value === key);
}

/** A sync of exactly what was compared, with the Application's own options. With `only`, of that resource alone. */
export function syncOf(
  application: Application,
  key: string,
  only?: ResourceRef,
): { operation: Operation; annotations: Record<string, string> } {
  const { automated, syncOptions, retry } = application.spec.syncPolicy ?? {};
  const { revision, revisions } = comparedOf(application);
  const sync = {
    ...(application.spec.sources?.length ? { revisions } : { revision }),
    prune: !only && isAutomated(application) && automated?.prune === true,
    syncOptions,
    resources: only && [only],
  };
  const info = [{ name: SYNC_MARK, value: key }];
  return { operation: { initiatedBy: { username: 'tidegate' }, info, sync, retry }, annotations: { [SYNC_MARK]: key } };
}
