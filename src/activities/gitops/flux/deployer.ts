import { type FluxObject, getFlux, listFlux, requestReconcile, reread } from '../../../adapters/flux/objects.js';
import type { Api } from '../../../adapters/kubernetes/api.js';
import type { WatchSession } from '../../../adapters/kubernetes/watch-session.js';
import type { ObjectRef } from '../../../plan/model.js';
import { TidegateError } from '../../../protocol/errors.js';
import type { Obstacle } from '../../../protocol/reasons.js';
import { attemptOf, needsReset } from '../../../rules/flux/failure.js';
import { isSplit, suspensionsOf, titleOf } from '../../../rules/flux/helm-release.js';
import type { Deployer, DeployWait, ReconcileBaseline, ReconcileRequest, Sharers } from '../deployer.js';
import { type Chain, chainOf, ifReadable, linksOf, readersOf, watched, withSources } from './chain.js';
import { requireOwner } from './owner.js';
import { ReadyWait } from './ready-wait.js';
import { Requests } from './requests.js';

/** Flux, as the deployer of one HelmRelease. */
export class FluxDeployer implements Deployer {
  readonly name = 'Flux';
  readonly namespaces: Deployer['namespaces'];
  readonly valuesFrom: Deployer['valuesFrom'];
  readonly runsTests: boolean;
  private found?: Chain;
  private readonly helmRelease: FluxObject;

  /** `helmReleases` are all of the cluster's. */
  constructor(
    private readonly cluster: Api,
    release: ObjectRef,
    private readonly helmReleases: readonly FluxObject[],
  ) {
    const helmRelease = (this.helmRelease = requireOwner(release, helmReleases));
    this.namespaces = helmRelease.release;
    this.valuesFrom = helmRelease.valuesFrom ?? [];
    this.runsTests = helmRelease.tests === 'required';
  }

  /** With a separate storage namespace, `helm test` would start its pods there. */
  requireTestable(): void {
    if (!isSplit(this.helmRelease) || this.runsTests) return;
    throw new TidegateError(
      `helm cannot test the release of ${titleOf(this.helmRelease)}, whose storageNamespace is not its targetNamespace; ` +
        'set spec.test.enable there, so that Flux does, or remove `test`',
    );
  }

  async versionOwner(): Promise<FluxObject> {
    return (await this.chain()).versionOwner;
  }

  async appliedFrom(): Promise<string[]> {
    const paths = new Map<string, string>();
    let applier = await getFlux(this.cluster, (await this.versionOwner()).appliedBy);
    while (applier && !paths.has(titleOf(applier))) {
      paths.set(titleOf(applier), applier.path ?? '.');
      applier = await ifReadable(this.cluster, applier.appliedBy);
    }
    return [...paths.values()];
  }

  /** The HelmReleases whose `chartRef` leads to the same version. */
  async sharers(): Promise<Sharers> {
    const owner = titleOf(await this.versionOwner());
    const others = [];
    for (const other of await listFlux(this.cluster, 'HelmRelease')) {
      if (!other.source || titleOf(other) === titleOf(this.helmRelease)) continue;
      const sources = other.source.kind === 'ExternalArtifact' ? await withSources(this.cluster, [other.source]) : [];
      if ([other.source, ...sources].some((source) => titleOf(source) === owner)) others.push(other);
    }
    return {
      releases: others.flatMap(({ release }) =>
        release ? [{ namespace: release.targetNamespace, name: release.releaseName }] : [],
      ),
      elsewhere: others.flatMap(({ release, namespace, name }) => (release ? [] : [`${namespace}/${name}`])),
    };
  }

  deployerOf(release: ObjectRef): Promise<Deployer> {
    return Promise.resolve(new FluxDeployer(this.cluster, release, this.helmReleases));
  }

  async suspensions(watchSession?: WatchSession): Promise<Obstacle[]> {
    const chain = await this.chain();
    if (watchSession) return suspensionsOf(linksOf(await watched(watchSession, chain)));
    const links = await Promise.all(linksOf(chain).map((link) => reread(this.cluster, link)));
    return suspensionsOf(links.flatMap((it) => it ?? []));
  }

  async requestReconcile({ version, url, publishedBy, beforeRetry }: ReconcileRequest): Promise<ReconcileBaseline> {
    const { cluster, helmRelease } = this;
    const { versionOwner, appliers: known, chartSources } = await this.chain();
    const appliers = versionOwner.appliedBy ? known : await readersOf(cluster, url);
    const requests = new Requests(cluster);
    await requests.inOrder(appliers);
    await requests.atOnce(chartSources.filter((source) => !appliers.some((it) => titleOf(it) === titleOf(source))));
    // A retried activity resets no failure count. A fix in Git comes first, and is itself a reason for Flux to try again.
    const mayReset = publishedBy !== 'earlier-try' && needsReset(version, helmRelease);
    const current = mayReset ? await requests.afterApply(appliers, helmRelease) : helmRelease;
    const isReset = mayReset && current.generation === helmRelease.generation && needsReset(version, current);
    if (isReset) await beforeRetry();
    await requestReconcile(cluster, helmRelease, { reset: isReset });
    return { declared: versionOwner.declared, failureId: isReset ? attemptOf(current) : undefined, isReset };
  }

  async awaitReady<T>(watchSession: WatchSession, wait: DeployWait<T>): Promise<T> {
    return new ReadyWait(wait).untilReady(watchSession, await this.chain());
  }

  /** Read once, so that the baseline of a reconcile request is from before the commit. */
  private async chain(): Promise<Chain> {
    return (this.found ??= await chainOf(this.cluster, this.helmRelease));
  }
}
