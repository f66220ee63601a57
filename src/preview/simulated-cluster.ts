import type { Dependencies } from '../activities/dependencies.js';
import { type ApiScan, scanReleases } from '../activities/release/removed-apis.js';
import type { RevisionRecord } from '../adapters/helm/revision.js';
import type { Cluster } from '../adapters/kubernetes/clusters.js';
import { Redactor } from '../adapters/redaction.js';
import { TidegateError } from '../protocol/errors.js';
import type { Obstacle } from '../protocol/reasons.js';
import type { RunRef } from '../protocol/units.js';
import { condensed } from '../rules/health/obstacles.js';
import type { Removal } from '../rules/release/removed-apis.js';
import type { Finding } from './report.js';
import { Snapshot } from './snapshot.js';

/** A release as an earlier step would leave it. */
export interface SimulatedRelease {
  record: RevisionRecord;
  /** The APIs in its manifest that a later Kubernetes removes. */
  uses: Removal[];
}

/** The cluster as it would be after the steps previewed so far, and what they have found. */
export class SimulatedCluster {
  readonly blockers: Finding[] = [];
  readonly warnings: Finding[] = [];
  /** By `namespace/name`. */
  readonly releases = new Map<string, SimulatedRelease>();
  /** What the CRDs of earlier steps add to a chart's `.Capabilities`. */
  readonly apiVersions = new Set<string>();
  /** What earlier hops add, as `Kind/namespace/name`. */
  readonly objects = new Set<string>();
  /** Hides what has been read from Secrets: a release keeps it after its step. */
  readonly fromSecrets = new Redactor();
  #snapshot?: Promise<Snapshot>;
  #scan?: Promise<ApiScan>;

  constructor(
    readonly deps: Dependencies,
    readonly ref: RunRef,
    readonly cluster: Cluster,
    /** The API server's version. */
    public kubernetes: string,
  ) {}

  /** Taken only when a step asks, so that a plan of releases needs no right to list the cluster's pods. */
  snapshot(): Promise<Snapshot> {
    return (this.#snapshot ??= Snapshot.take(this.cluster));
  }

  async scan(): Promise<ApiScan> {
    const { uses, failures } = await (this.#scan ??= scanReleases(this.cluster));
    const changed = [...this.releases].map(([key, release]) => [key, release.uses] as const);
    return { uses: new Map([...uses, ...changed]), failures };
  }

  /** What would halt a run is a blocker here, and the preview goes on. */
  async attempt(step: string, work: () => Promise<unknown>): Promise<void> {
    try {
      await work();
    } catch (error) {
      if (!(error instanceof TidegateError)) throw error;
      this.block({ step, kind: 'step', message: error.message });
    }
  }

  /** Records what would keep the gate shut now as a warning, since it may have passed when the step begins. */
  wait(step: string, obstacles: readonly Obstacle[]): void {
    for (const { message } of condensed(obstacles)) {
      this.warn({ step, kind: 'wait', message: `As things stand, it would wait: ${message}` });
    }
  }

  /** Records a blocker, once, at the first step that meets it. */
  block(finding: Finding): void {
    if (!this.blockers.some(({ message }) => message === finding.message)) this.blockers.push(finding);
  }

  warn(finding: Finding): void {
    if (!this.warnings.some(({ message }) => message === finding.message)) this.warnings.push(finding);
  }
}
