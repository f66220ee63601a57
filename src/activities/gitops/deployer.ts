import type { FileEdit } from '../../adapters/git/branch.js';
import type { ReleaseStorage } from '../../adapters/helm/storage.js';
import type { WatchSession } from '../../adapters/kubernetes/watch-session.js';
import type { ObjectRef, ValuesSource } from '../../plan/model.js';
import type { Obstacle } from '../../protocol/reasons.js';
import type { HopUnit } from '../../protocol/steps/release.js';
import type { VersionHolder } from '../../rules/git/version-edit.js';
import type { PublishedBy } from './publisher.js';

/** The controller that deploys a release's published version. */
export interface Deployer {
  /** As messages name it. */
  readonly name: string;
  /** Where the release's objects and Helm's records are, if the controller says. */
  readonly namespaces?: { targetNamespace: string; storageNamespace: string };
  /** What stands for Helm's records, where the controller makes none. */
  readonly records?: Pick<ReleaseStorage, 'revisions' | 'record' | 'chartFiles'>;
  /** The Secrets and ConfigMaps from which it takes values. */
  readonly valuesFrom: readonly ValuesSource[];
  /** Whether it runs the chart's tests itself. */
  readonly runsTests: boolean;
  /** Throws if nobody could run the chart's tests. */
  requireTestable(): void;
  /** The object whose manifest has the version. */
  versionOwner(): Promise<VersionHolder>;
  /** The folders of the repository from which that object is applied: its own first, then those that apply the applier. */
  appliedFrom(): Promise<string[]>;
  /** What else the controller feeds from that version, as far as its objects in the cluster show. */
  sharers(): Promise<Sharers>;
  /** The deployer of another release of this cluster. Throws if the controller has none. */
  deployerOf(release: ObjectRef): Promise<Deployer>;
  /** The other files that must change with the version, such as a Chart.lock. Throws if that cannot be done. */
  companionEdits?(commit: string, edit: FileEdit, version: string): Promise<FileEdit[]>;
  /** What is suspended between the publisher and the release. With a watch session, that is woken on a change. */
  suspensions(watchSession?: WatchSession): Promise<Obstacle[]>;
  /** Asks it to take up a version now, or to try again one that it has failed on. */
  requestReconcile(request: ReconcileRequest): Promise<ReconcileBaseline>;
  /** Waits until it reports the hop's version as ready, and `proof` has a result. */
  awaitReady<T>(watchSession: WatchSession, wait: DeployWait<T>): Promise<T>;
}

export interface Sharers {
  /** In this cluster. */
  releases: ObjectRef[];
  /** In other clusters, by the names that `via.alsoChanges` takes. */
  elsewhere: string[];
  /** The Applications of all of those. */
  applications?: string[];
}

export interface ReconcileRequest {
  version: string;
  /** The repository in which it is published. */
  url: string;
  publishedBy: PublishedBy;
  /** Called before a failed version is tried again. If it throws, it is not. */
  beforeRetry: () => Promise<void>;
}

/** The deployer's state before the reconcile request, so that the wait does not take an old failure for the result. */
export interface ReconcileBaseline {
  declared?: string;
  failureId?: string;
  /** That failure was of this very version, and the deployer has been asked to try again. */
  isReset: boolean;
}

export interface DeployWait<T> {
  unit: HopUnit;
  baseline: ReconcileBaseline;
  /** Looks in Helm's own records, since a controller's status alone is no proof. */
  proof: () => Promise<T | undefined>;
  /** Hides secrets in the controller's messages, which may quote values. */
  redact: (text: string) => Promise<string>;
  /** Asks the gate, before the wait itself starts anything that disrupts. It throws if that has shut. */
  permit: () => Promise<void>;
  report: (obstacles: Obstacle[]) => void;
}
