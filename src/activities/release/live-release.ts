import type { ChartSource } from '../../adapters/charts/source.js';
import { Helm } from '../../adapters/helm/helm.js';
import type { Revision, RevisionRecord } from '../../adapters/helm/revision.js';
import { type ReleaseRecords, ReleaseStorage, type Templating } from '../../adapters/helm/storage.js';
import type { Cluster } from '../../adapters/kubernetes/clusters.js';
import type { Release } from '../../plan/model.js';
import { releaseUses } from '../../plan/policy/uses.js';
import { TidegateError } from '../../protocol/errors.js';
import type { RunRef } from '../../protocol/units.js';
import { isSameVersion } from '../../rules/flux/helm-release.js';
import type { HopRequest } from '../../rules/hops/request.js';
import { type ReleaseStatus, releaseStatusOf } from '../../rules/release/state.js';
import { requireAllowed } from '../commands.js';
import type { Dependencies } from '../dependencies.js';
import type { Deployer } from '../gitops/deployer.js';
import { findDeployer } from '../gitops/index.js';

/** A release at one moment. */
export interface ReleaseState extends ReleaseStatus {
  revisions: Revision[];
  /** The record of `current`. */
  deployed?: RevisionRecord;
}

/** A step's release in the cluster of its run. */
export class LiveRelease {
  readonly storage: ReleaseStorage;
  /** The release's name in messages. */
  readonly title: string;
  /** Present if its deployer makes no Helm release. */
  readonly templating?: Templating;

  constructor(
    readonly deps: Dependencies,
    readonly cluster: Cluster,
    readonly spec: Release,
    /** The deployer of a `via` step. */
    readonly deployer?: Deployer,
  ) {
    const namespace = deployer?.namespaces?.storageNamespace ?? spec.namespace;
    const records: ReleaseRecords | undefined = deployer?.records;
    this.storage = new ReleaseStorage(cluster, { name: spec.name, namespace }, records);
    this.templating = records?.templating;
    if (this.templating?.otherChart) this.spec = { ...spec, ...this.templating.otherChart };
    this.title = `release ${spec.namespace}/${spec.name}`;
  }

  static async open(deps: Dependencies, ref: RunRef, spec: Release): Promise<LiveRelease> {
    // Following and a fleet's soak open the releases of steps that no activity's guard has seen.
    deps.policy.require(...releaseUses(spec));
    const cluster = await deps.clusters.forRun(ref);
    const deployer = spec.via && (await findDeployer({ ...deps, cluster }, spec));
    return new LiveRelease(
      deps,
      cluster,
      { ...spec, namespace: deployer?.namespaces?.targetNamespace ?? spec.namespace },
      deployer,
    );
  }

  async read(): Promise<ReleaseState> {
    const revisions = await this.storage.revisions();
    const standing = releaseStatusOf(revisions);
    const record = standing.current && (await this.storage.record(standing.current));
    return { ...standing, revisions, deployed: record && this.templating ? await this.described(record) : record };
  }

  /** Argo CD records no app version or `kubeVersion`, so they are the repository's, as far as that can be read. */
  private async described(record: RevisionRecord): Promise<RevisionRecord> {
    const isDeployed = (version: string): boolean => isSameVersion(version, record.version);
    try {
      const listed = await this.deps.charts.describe(await this.chartSource(), isDeployed);
      const { appVersion, kubeVersion } = listed.find(({ version }) => isDeployed(version)) ?? {};
      return { ...record, appVersion, kubeVersion };
    } catch (error) {
      if (error instanceof TidegateError) return record;
      throw error;
    }
  }

  async helm(): Promise<Helm> {
    if (this.spec.postRenderer) requireAllowed(this.deps, this.spec.postRenderer);
    return Helm.find(this.deps, this.cluster, { ...this.spec, name: this.templating?.releaseName ?? this.spec.name });
  }

  async chartSource(): Promise<ChartSource> {
    const { repository, chart, plainHttp, credentials, verify } = this.spec;
    const secret = credentials && (await this.cluster.readSecret(credentials));
    if (credentials && !secret) {
      const place = `${credentials.namespace}/${credentials.name}`;
      throw new TidegateError(
        `${this.title}: its \`credentials\` Secret ${place} does not exist; create it, or correct the name`,
      );
    }
    return { repository, chart, plainHttp, secret, verify };
  }

  /** Whether a revision is of the chart's earlier name. */
  isRenamedSince(record: RevisionRecord | undefined): boolean {
    return record !== undefined && record.chart === this.spec.renamedFrom;
  }

  /** What to ask the repository for, to walk on from a revision. */
  hopQuery(start: RevisionRecord | undefined): Omit<HopRequest, 'available'> {
    const { version: range, route } = this.spec;
    const isRenamed = this.isRenamedSince(start);
    return { from: start?.version, fromAppVersion: start?.appVersion, range, route, isRenamed };
  }

  /** Refuses a release whose version cannot be told, or that is of another chart than the step's. */
  requireFit({ noDeployedRevision, deployed, pending }: ReleaseState): void {
    const { name, namespace, chart } = this.spec;
    if (this.templating && !deployed && !pending) {
      throw new TidegateError(
        `${this.templating.owner} has no successful sync of ${chart}, so the version of ${this.title} is unknown; sync it first`,
      );
    }
    if (noDeployedRevision) {
      throw new TidegateError(
        `${this.title} has no deployed revision, so its version is unknown; choose one in \`helm history ${name} ` +
          `--namespace ${namespace}\`, and \`helm rollback\` to it`,
      );
    }
    if (deployed && deployed.chart !== chart && !this.isRenamedSince(deployed)) {
      throw new TidegateError(
        `${this.title} is of the chart ${deployed.chart}, not ${chart}; correct its \`chart\` or \`name\`, ` +
          `or if the chart was renamed, add \`renamedFrom: ${deployed.chart}\``,
      );
    }
  }
}
