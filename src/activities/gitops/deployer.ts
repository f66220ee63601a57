import type { WatchSession } from '../../adapters/kubernetes/watch-session.js';
import type { ValuesSource } from '../../plan/model.js';
import type { Obstacle } from '../../protocol/reasons.js';
import type { HopUnit } from '../../protocol/steps/release.js';
import type { VersionQuery } from '../../rules/git/version-edit.js';
import type { PublishedBy } from './publisher.js';

/** The controller that deploys a release's published version. */
export interface Deployer {
  /** As messages name it. */
  readonly name: string;
  /** Where the release's objects and Helm's records are, if the controller says. */
  readonly namespaces?: { targetNamespace: string; storageNamespace: string };
  /** The Secrets and ConfigMaps from which it takes values. */
  readonly valuesFrom: readonly ValuesSource[];
  /** Whether it runs the chart's tests itself. */
  readonly runsTests: boolean;
  /** Throws if nobody could run the chart's tests. */
  requireTestable(): void;
  /** The object whose manifest has the version. */
  versionOwner(): Promise<VersionQuery['holder']>;
  /** What is suspended between the publisher and the release. With a watch session, that is woken on a change. */
  suspensions(watchSession?: WatchSession): Promise<Obstacle[]>;
  /** Asks it to take up a version now, or to try again one that it has failed on. */
  requestReconcile(request: ReconcileRequest): Promise<ReconcileBaseline>;
  /** Waits until it reports the hop's version as ready, and `proof` has a result. */
  awaitReady<T>(watchSession: WatchSession, wait: DeployWait<T>): Promise<T>;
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
  report: (obstacles: Obstacle[]) => void;
}
