import { posix } from 'node:path';
import { type Application, APPLICATIONS, requestRefresh, requestSetRefresh } from '../../../adapters/argocd/objects.js';
import type { FileEdit } from '../../../adapters/git/branch.js';
import type { Templating } from '../../../adapters/helm/storage.js';
import type { Cluster, Clusters } from '../../../adapters/kubernetes/clusters.js';
import type { WatchSession } from '../../../adapters/kubernetes/watch-session.js';
import { versionFieldIn } from '../../../plan/import/argocd-sets.js';
import { type Dependency, sourcesOf } from '../../../plan/import/argocd-sources.js';
import type { GitTarget, ObjectRef, Release } from '../../../plan/model.js';
import type { ArgoApplication } from '../../../plan/release-model.js';
import { TidegateError } from '../../../protocol/errors.js';
import type { Obstacle } from '../../../protocol/reasons.js';
import { lockAfter, lockFileOf, vendoredAmong } from '../../../rules/argocd/chart-lock.js';
import { isCommit, revisionOf, selectorFor } from '../../../rules/argocd/charts.js';
import { lockOf, suspensionsOf, unsyncedChanges } from '../../../rules/argocd/obstacles.js';
import { comparedOf, errorsOf, failureOf, isOperating, syncedOf } from '../../../rules/argocd/status.js';
import { unsyncedOf, type Versions } from '../../../rules/argocd/status.js';
import { entryFor, homeOf, titleOf } from '../../../rules/argocd/tracking.js';
import { isSameVersion } from '../../../rules/flux/helm-release.js';
import { findVersion, type VersionHolder } from '../../../rules/git/version-edit.js';
import type { Deployer, DeployWait, ReconcileBaseline, ReconcileRequest, Sharers } from '../deployer.js';
import type { GitHost } from '../repository.js';
import { type Chain, chainOf, current, linksOf, parentOf } from './chain.js';
import { CommittedFiles, unlessTransient } from './committed-files.js';
import { DeployedChart } from './deployed-chart.js';
import { requireDestination } from './destination.js';
import { type Observer, ReadyWait } from './ready-wait.js';
import { ApplicationRecords } from './records.js';
import { findSharers, holderOf, type Sharer } from './sharers.js';

export interface ArgoHost extends GitHost {
  cluster: Cluster;
  clusters: Clusters;
}

interface Subject extends Pick<Templating, 'otherChart'> {
  application: Application;
  chart: DeployedChart;
  dependency?: Dependency;
  /** The plan's name for Argo CD's cluster, for the commands that messages suggest. */
  context?: string;
}

/** Argo CD, as the deployer of one chart of one Application. */
export class ArgoDeployer implements Deployer, Observer {
  readonly name = 'Argo CD';
  readonly valuesFrom = [];
  readonly runsTests = false;
  readonly records: ApplicationRecords;
  private found?: Chain;
  private others?: Sharer[];

  private constructor(
    readonly argo: Cluster,
    private readonly subject: Subject,
  ) {
    const { application, chart, dependency, otherChart } = subject;
    this.records = new ApplicationRecords(argo, application, chart, { subchart: dependency?.key, otherChart });
  }

  static async find(host: ArgoHost, release: Release, git: GitTarget, target: ArgoApplication): Promise<ArgoDeployer> {
    const { application: name, namespace, context } = target;
    const argo = context === undefined ? host.cluster : host.clusters.get(context);
    const application = await argo.get(APPLICATIONS, { namespace, name });
    if (!application) {
      throw new TidegateError(
        `there is no Application ${namespace}/${name} at ${argo.server}; correct via.argocd, whose \`context\` names Argo CD's cluster`,
      );
    }
    const selector = selectorFor(application, release, git);
    await requireDestination(host.cluster, argo, application);
    const chart = new DeployedChart(selector, release.name, new CommittedFiles(host, git));
    return ArgoDeployer.of(argo, { application, chart, context });
  }

  private static async of(argo: Cluster, subject: Subject): Promise<ArgoDeployer> {
    const { chart, application } = subject;
    const dependency = chart.isDependency ? await chart.dependency(application) : undefined;
    return new ArgoDeployer(argo, { ...subject, dependency });
  }

  requireTestable(): void {
    throw new TidegateError('Argo CD makes no Helm release, so helm has none to test; remove `test`');
  }

  async versionOwner(): Promise<VersionHolder> {
    const { application, chart, dependency } = this.subject;
    const { namespace, name } = application.metadata;
    const source = chart.sourceIn(application);
    if (dependency || !source) return { kind: 'Chart', namespace, name, field: dependency?.field };
    const { set } = await this.chain();
    const place = set && chart.files.git.field === undefined ? versionFieldIn(set, name, source) : undefined;
    if (set && place && 'cause' in place) {
      throw new TidegateError(
        `${titleOf(set, 'ApplicationSet')} does not show where ${name} gets its version: ${place.cause}; set via.git.field`,
      );
    }
    return holderOf(application, source, set);
  }

  async appliedFrom(): Promise<string[]> {
    const { chart, application } = this.subject;
    if (chart.selector.folder !== undefined) return [chart.selector.folder];
    const folders = new Map<string, string[]>();
    let applier = (await this.chain()).parent?.application;
    while (applier && !folders.has(titleOf(applier))) {
      const ours = sourcesOf(applier.spec).filter(({ repoURL }) => chart.files.mayBe(repoURL));
      folders.set(
        titleOf(applier),
        ours.flatMap(({ folder }) => folder ?? []),
      );
      applier = await parentOf(this.argo, 'Application', applier, homeOf(application));
    }
    return [...folders.values()].flat();
  }

  async sharers(): Promise<Sharers> {
    const others = await this.findOthers();
    const elsewhere = others.filter((it) => !it.isAwaitable).map(({ application }) => application.metadata.name);
    return {
      releases: others.filter((it) => it.isAwaitable).map(({ namespace, name }) => ({ namespace, name })),
      elsewhere: [...new Set(elsewhere)],
      applications: others.map(({ application }) => application.metadata.name),
    };
  }

  async deployerOf({ namespace, name }: ObjectRef): Promise<Deployer> {
    const { chart: own, context } = this.subject;
    const other = (await this.findOthers()).find(
      (it) => it.isAwaitable && it.namespace === namespace && it.name === name,
    );
    if (!other) {
      throw new TidegateError(
        `no Application feeds release ${namespace}/${name} of this cluster from the version in ${own.files.git.file}; remove it from via.alsoUpgrades`,
      );
    }
    const { application, selector, repository } = other;
    const otherChart = selector.chart === own.selector.chart ? undefined : { chart: selector.chart, repository };
    const chart = new DeployedChart(selector, name, own.files);
    return ArgoDeployer.of(this.argo, { application, chart, context, otherChart });
  }

  async companionEdits(commit: string, { file, content: after }: FileEdit): Promise<FileEdit[]> {
    const { files, selector, isDependency } = this.subject.chart;
    if (!isDependency) return [];
    const folder = posix.dirname(file);
    return files.at(commit, async (branch) => {
      const vendored = vendoredAmong(await branch.list(commit, folder), folder, selector.chart);
      if (vendored !== undefined) {
        throw new TidegateError(
          `${vendored} is a copy of the dependency, which Argo CD renders whatever ${file} asks for; delete it from Git, so that Argo CD pulls the chart`,
        );
      }
      const [before, lock] = [await branch.read(commit, file), await branch.read(commit, lockFileOf(file))];
      if (!before || !lock) return [];
      return [{ file: lockFileOf(file), content: lockAfter(file, lock.content, { before: before.content, after }) }];
    });
  }

  async suspensions(watchSession?: WatchSession): Promise<Obstacle[]> {
    const chain = await current(this.argo, await this.chain(), watchSession);
    const locks = linksOf(chain).flatMap(({ application }) => lockOf(application));
    return [...this.holdsOn(chain), ...(locks.length > 0 ? locks : await this.changesOfOthers(chain))];
  }

  async requestReconcile({ version, publishedBy, beforeRetry }: ReconcileRequest): Promise<ReconcileBaseline> {
    const chain = await this.chain();
    const { application } = chain.own;
    const { declared, attempted } = await this.versionsIn(application);
    const [own, parents] = [failureOf(application), chain.parent && failureOf(chain.parent.application)];
    const hasFailed = isSameVersion(declared, version) ? own && isSameVersion(attempted, version) : parents;
    // Only a person's `retry` has a failed sync tried again. To a retried activity, it is the result.
    const isReset = Boolean(hasFailed) && publishedBy === 'others';
    const isResult = Boolean(hasFailed) && publishedBy === 'earlier-try' && isSameVersion(declared, version);
    const isOursToSync = isReset || linksOf(chain).some(({ isManual }) => isManual);
    // With the version in Git already, the sync is what disrupts, so the gate is asked for that.
    if (publishedBy === 'others' && isOursToSync && !isOperating(application)) await beforeRetry();
    await this.refresh(chain);
    return { declared, failureId: isResult ? undefined : [own?.id, parents?.id].join(), isReset };
  }

  async awaitReady<T>(watchSession: WatchSession, wait: DeployWait<T>): Promise<T> {
    const chain = await this.chain();
    return this.argo.watching(watchSession.signal, (own) => new ReadyWait(this, wait).untilReady(own, chain));
  }

  versionsIn(application: Application): Promise<Versions> {
    return this.subject.chart.versionsIn(application);
  }

  async versionSeenBy(parent: Application): Promise<string | undefined> {
    const { files } = this.subject.chart;
    const { file, field } = files.git;
    const [compared, holder] = [comparedOf(parent), await this.versionOwner()];
    for (const commit of sourcesOf(compared).map((source) => revisionOf(compared, source))) {
      const [content] = (isCommit(commit) && (await files.read(commit, [file]).catch(unlessTransient))) || [];
      if (content) return findVersion(content, { file, field, holder }).value;
    }
    return undefined;
  }

  holdsOn(chain: Chain): Obstacle[] {
    return linksOf(chain).flatMap((link) => suspensionsOf(link, Date.now(), this.subject.context));
  }

  async refresh(chain: Chain): Promise<void> {
    for (const { application } of linksOf(chain))
      await requestRefresh(this.argo, application, errorsOf(application).length > 0);
    // Such a version may be in a file that a Git generator reads.
    if (chain.set && (await this.versionOwner()).field === undefined) await requestSetRefresh(this.argo, chain.set);
  }

  /** What is waiting for a sync that would be ours, and is not a new version. */
  private async changesOfOthers({ own, parent, holder }: Chain): Promise<Obstacle[]> {
    const { application } = own;
    const unsynced = own.isManual ? unsyncedOf(application) : [];
    const isHeld = parent?.isManual && entryFor(parent.application, holder)?.status === 'OutOfSync';
    if (unsynced.length === 0 && !isHeld) return [];
    const { declared, compared } = await this.versionsIn(application);
    const synced = await this.subject.chart.versionAt(application, syncedOf(application));
    // After a failed hop, what waits is as a rule the fix.
    if (!isSameVersion(compared, synced)) return [];
    const isParents = isHeld && isSameVersion(await this.versionSeenBy(parent.application), declared);
    return [
      ...(isParents ? unsyncedChanges(parent.application, [holder]) : []),
      ...unsyncedChanges(application, unsynced),
    ];
  }

  private async findOthers(): Promise<Sharer[]> {
    return (this.others ??= await findSharers(
      this.argo,
      await this.chain(),
      this.subject.chart,
      await this.versionOwner(),
    ));
  }

  /** Read once, so that the baseline of a reconcile request is from before the commit. */
  private async chain(): Promise<Chain> {
    const { application, chart } = this.subject;
    return (this.found ??= await chainOf(this.argo, application, chart.isDependency));
  }
}
