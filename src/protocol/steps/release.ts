import type { GitTarget, ReleaseStep } from '../../plan/model.js';
import type { Work } from '../follow.js';
import type { Pin, Precheck, PrecheckRequest, ResultRequest, RunRef, Unit } from '../units.js';

export interface Hop {
  /** As the repository spells it. */
  version: string;
  appVersion?: string;
  digest?: string;
  /** For a unit at the version that is deployed: it applies changed values, corrects drift, or only runs the tests. */
  purpose?: 'values' | 'drift' | 'test';
}

/** Which whole numbers in a release's values are integers to helm. By default the large ones are. */
export type Integers = 'all' | 'none';

/** What a release step pins when it begins. */
export interface ReleasePin extends Pin {
  kind: 'release';
  /** The deployed version and revision; absent when the release is to be installed. */
  from?: string;
  fromRevision?: number;
  fromAppVersion?: string;
  /** The deployed version is newer than the step's range allows. */
  isBeyond?: boolean;
  hops: Hop[];
  /** As it took to reproduce the deployed revision. */
  integers?: Integers;
  /** What will be true of the release once these hops are taken, and must not pass for a plain success. */
  caveat?: string;
  /** For a `via` step: its prechecks read Git, even outside windows. Pins of earlier releases lack it. */
  watchesGit?: true;
}

export interface PinReleaseRequest {
  ref: RunRef;
  step: ReleaseStep;
  /** The version of a hop that failed and is to be retried. If it is deployed, it is still to be finished. */
  unfinished?: string;
  /** The revision from which the walk began, if it is under way. */
  firstRevision?: number;
  /**
   * Given for a step that is followed. `work` is what a reconcile cycle found due; without it, versions and values are.
   */
  following?: { work?: Work | 'none'; firstSeen?: Record<string, string> };
}

export interface ReleasePrecheckRequest extends PrecheckRequest<ReleaseStep> {
  hop: Hop;
  /** With `watchesGit`. */
  git?: {
    from?: string;
    pullRequest?: HopPullRequest;
    /** A window or a freeze shuts the gate, so the cluster's health is left alone. */
    isAsleep: boolean;
  };
}

export interface ReleasePrecheck extends Precheck {
  /** The hop's version is in Git already: how it got there. */
  published?: string;
  /** The hop's pull request must be opened again, or brought up to date. */
  isPullRequestStale?: boolean;
}

/** The pull request of one hop. */
export interface HopPullRequest {
  /** Its repository, which an edit may since have taken out of the plan. */
  git: GitTarget;
  from?: string;
  version: string;
  number: number;
  url: string;
  branch: string;
  /** Tidegate's own commit, and the commit of the base that it was made on. Absent if others had changed the branch. */
  commit?: string;
  parent?: string;
}

export interface ProposeRequest {
  ref: RunRef;
  step: ReleaseStep;
  hop: Hop;
  from?: string;
  known?: HopPullRequest;
  /** The idempotency key. It stays the same until a call has returned. */
  key: string;
}

export interface HopUnit extends Unit<ReleaseStep> {
  hop: Hop;
  /** The version that this hop starts from; absent for an install. */
  from?: string;
  /** The revision from which the step began, which must not be pruned. */
  keepRevision?: number;
  /** The revision that was deployed when the hops were pinned, and that the preflight has reproduced. */
  pinnedRevision?: number;
  integers?: Integers;
  /** An earlier unit at this version failed, and its values may have been fixed since. */
  isRetry?: boolean;
  pullRequest?: HopPullRequest;
}

export function hopUnitName(release: string, { version, purpose }: Hop): string {
  return `${purpose ?? 'hop'}/${release}@${version}`;
}

export function releaseWorkflowId(cluster: string, release: { namespace: string; name: string }): string {
  return `release/${cluster}/${release.namespace}/${release.name}`;
}

export interface ReleaseResultRequest extends ResultRequest<ReleaseStep> {
  /** The release was newer than the step's range allows when the step began. */
  wasBeyond?: true;
}
