import { type Application, APPLICATIONS, type Revisions } from '../../../adapters/argocd/objects.js';
import type { Revision, RevisionRecord } from '../../../adapters/helm/revision.js';
import type { ReleaseRecords, Templating } from '../../../adapters/helm/storage.js';
import type { Api } from '../../../adapters/kubernetes/api.js';
import { sourcesOf } from '../../../plan/import/argocd-sources.js';
import { digestOf } from '../../../plan/json.js';
import { isExact } from '../../../plan/version-range.js';
import { TidegateError } from '../../../protocol/errors.js';
import { attemptedOf, comparedOf, failureOf, isComparedDeployed, isOperating } from '../../../rules/argocd/status.js';
import { syncedOf, unsyncedOf } from '../../../rules/argocd/status.js';
import { apiVersionOf, describeResource, resourcesOf, titleOf } from '../../../rules/argocd/tracking.js';
import { isSameVersion } from '../../../rules/flux/helm-release.js';
import { deleted } from './chain.js';
import type { DeployedChart } from './deployed-chart.js';

interface Entry {
  application: Application;
  revisions: Revisions;
  version: string;
  /** Whether it is of the version that the Application's resources were last compared with. */
  isCompared: boolean;
  record?: Promise<RevisionRecord>;
}

/**
 * An Application's status in the shape of Helm's records: the revision that is deployed, and after it one that is
 * being synced or has failed. A record's manifest only names the Application's objects.
 */
export class ApplicationRecords implements ReleaseRecords {
  readonly templating: Templating;
  private readonly entries = new WeakMap<Revision, Entry>();

  constructor(
    private readonly argo: Api,
    private readonly application: Application,
    private readonly chart: DeployedChart,
    { subchart, otherChart }: Pick<Templating, 'subchart' | 'otherChart'>,
  ) {
    this.templating = {
      owner: titleOf(application),
      releaseName: chart.selector.releaseName,
      subchart,
      otherChart,
      isAlone: !chart.isDependency && sourcesOf(application.spec).filter((it) => it.chart ?? it.folder).length === 1,
      nextValues: async (revision) => {
        const { application: seen, revisions } = this.entryOf(revision);
        const next = { ...comparedOf(seen), source: seen.spec.source, sources: seen.spec.sources };
        const [before, after] = [await this.valuesAt(seen, revisions), await this.valuesAt(seen, next)];
        return { values: after.values, missing: [...new Set([...before.missing, ...after.missing])] };
      },
      unsynced: (revision) => {
        const { application: seen, isCompared } = this.entryOf(revision);
        return isCompared ? unsyncedOf(seen).map(describeResource) : undefined;
      },
    };
  }

  async revisions(signal?: AbortSignal): Promise<Revision[]> {
    const application = await this.argo.get(APPLICATIONS, this.application.metadata, { signal });
    if (!application) throw deleted(this.application);
    const versions = await this.chart.versionsIn(application);
    const revisions = isComparedDeployed(application, versions) ? comparedOf(application) : syncedOf(application);
    const version = await this.chart.versionAt(application, revisions);
    if (version === undefined && revisions) this.requireNoRange(application, revisions);
    const number = (application.status?.history?.at(-1)?.id ?? 0) + 1;
    const found: Revision[] = [];
    const add = (status: string, at: Revisions | undefined, its: string | undefined): void => {
      if (!at || its === undefined) return;
      const { name, resourceVersion = '' } = application.metadata;
      const secret = { name, uid: digestOf([number, status, at.revision, at.revisions]), resourceVersion };
      const revision = { number: number + found.length, status, secret };
      const isCompared = isSameVersion(its, versions.compared);
      this.entries.set(revision, { application, revisions: at, version: its, isCompared });
      found.push(revision);
    };
    add('deployed', revisions, version);
    if (isOperating(application))
      add(found.length > 0 ? 'pending-upgrade' : 'pending-install', comparedOf(application), versions.compared);
    // A failure of a version that Git no longer asks for is past.
    else if (failureOf(application) && isSameVersion(versions.attempted, versions.declared))
      add('failed', attemptedOf(application), versions.attempted);
    return found;
  }

  record(revision: Revision): Promise<RevisionRecord> {
    const entry = this.entryOf(revision);
    return (entry.record ??= this.recordOf(entry));
  }

  chartFiles(): Promise<undefined> {
    return Promise.resolve(undefined);
  }

  private async recordOf({ application, revisions, version, isCompared }: Entry): Promise<RevisionRecord> {
    const { values } = await this.valuesAt(application, revisions);
    // What a newer version drops is still this one's.
    const resources = resourcesOf(application).filter(({ requiresPruning }) => !(isCompared && requiresPruning));
    const objects = resources.map((it) => ({
      apiVersion: apiVersionOf(it),
      kind: it.kind,
      metadata: { name: it.name, namespace: it.namespace },
    }));
    const manifest = objects.map((it) => JSON.stringify(it)).join('\n---\n');
    return { chart: this.chart.selector.chart, version, description: '', values, manifest, hooks: [] };
  }

  private valuesAt(application: Application, revisions: Revisions): ReturnType<DeployedChart['valuesAt']> {
    return this.chart.valuesAt(application, revisions, this.templating.subchart);
  }

  private entryOf(revision: Revision): Entry {
    const entry = this.entries.get(revision);
    if (!entry) throw new Error('This revision is not of these records.');
    return entry;
  }

  /** Throws if the chart has been synced, but at a version that nothing tells. */
  private requireNoRange(application: Application, revisions: Revisions): void {
    const source = this.chart.sourceIn(application, revisions);
    if (!source || (!this.chart.isDependency && isExact(source.targetRevision))) return;
    throw new TidegateError(
      `${titleOf(application)} does not tell which version of ${this.chart.selector.chart} it has synced; commit the deployed version in place of a range or digest, and sync it`,
    );
  }
}
