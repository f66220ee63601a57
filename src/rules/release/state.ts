import type { Revision } from '../../adapters/helm/revision.js';
import type { ObjectRef } from '../../plan/model.js';
import { buildOf, compareVersions } from '../../plan/version-range.js';

/** Helm's own default. */
const USUAL_HISTORY = 10;

/** A release's status, derived from its revisions. */
export interface ReleaseStatus {
  newest?: Revision;
  /** The revision whose version the release is at. A failed upgrade is newer, and does not count. */
  current?: Revision;
  /** The newest revision, while it keeps other helms out. */
  pending?: Revision;
  /** It was deployed once, but no revision is now, as after a failed rollback: nobody can tell its version. */
  noDeployedRevision: boolean;
}

export function releaseStatusOf(revisions: readonly Revision[]): ReleaseStatus {
  const newestFirst = revisions.toSorted((a, b) => b.number - a.number);
  const [newest] = newestFirst;
  if (!newest || newest.status === 'uninstalled') return { newest, noDeployedRevision: false };
  const pending = newest.status.startsWith('pending-') || newest.status === 'uninstalling' ? newest : undefined;
  // Revisions before an uninstall belong to an earlier installation.
  const uninstalled = newestFirst.findIndex(({ status }) => status === 'uninstalled');
  const life = uninstalled === -1 ? newestFirst : newestFirst.slice(0, uninstalled);
  const superseded = life.find(({ status }) => status === 'superseded');
  // Helm supersedes the old revision just before it marks the new one deployed, and may be seen, or die, in between.
  const betweenWrites = pending !== undefined || newest.mark?.attempt.startsWith('upgrade');
  const current = life.find(({ status }) => status === 'deployed') ?? (betweenWrites ? superseded : undefined);
  return { newest, current, pending, noDeployedRevision: !current && superseded !== undefined };
}

/** Where a release is, seen from a hop: at its start, at its end, past it, or somewhere that the pin did not foresee. */
export type Position = 'start' | 'there' | 'beyond' | 'elsewhere';

/** An absent version is a release that is not installed. */
export function positionOf(deployed: string | undefined, hop: { from?: string; to: string }): Position {
  if (deployed === undefined) return hop.from === undefined ? 'start' : 'elsewhere';
  const order = compareVersions(deployed, hop.to);
  const isBetweenBuilds = hop.from !== undefined && compareVersions(hop.from, hop.to) === 0 && buildOf(hop.to) !== '';
  if (order === 0 && isBetweenBuilds && buildOf(deployed) !== buildOf(hop.to))
    return buildOf(deployed) === buildOf(hop.from ?? '') ? 'start' : 'elsewhere';
  if (order === 0) return 'there';
  if (order > 0) return 'beyond';
  return hop.from !== undefined && compareVersions(deployed, hop.from) === 0 ? 'start' : 'elsewhere';
}

/**
 * The --history-max under which one more revision does not prune `keep`. Helm prunes oldest first. `configured` is
 * the worker's HELM_MAX_HISTORY, where 0 means no limit.
 */
export function historyLimit(revisions: readonly Revision[], keep?: number, configured?: string): number {
  const usual = /^\d+$/.test(configured ?? '') ? Number(configured) : USUAL_HISTORY;
  if (usual === 0) return 0;
  return Math.max(usual, revisions.filter(({ number }) => number >= (keep ?? 0)).length + 1);
}

/** What a person runs to lift a lock that no live helm holds. */
export function unlockCommand(release: ObjectRef, { current, pending }: ReleaseStatus, context?: string): string {
  const scope = `--namespace ${release.namespace}${context === undefined ? '' : ` --kube-context ${shellWord(context)}`}`;
  return current && pending?.status !== 'uninstalling'
    ? `helm rollback ${release.name} ${current.number} ${scope}`
    : `helm uninstall ${release.name} ${scope}`;
}

export function breakLockCommand({ namespace, name }: ObjectRef, context?: string): string {
  const scope = `--namespace ${namespace}${context === undefined ? '' : ` --context ${shellWord(context)}`}`;
  return `kubectl delete secret ${name} ${scope}`;
}

function shellWord(text: string): string {
  return /^[\w@:./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}
