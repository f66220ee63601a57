import { Context } from '@temporalio/activity';
import { type Application, type ResourceRef, startOperation } from '../../../adapters/argocd/objects.js';
import type { Api } from '../../../adapters/kubernetes/api.js';
import type { WatchSession } from '../../../adapters/kubernetes/watch-session.js';
import { oneLine, Redactor } from '../../../adapters/redaction.js';
import { formatDuration } from '../../../protocol/duration.js';
import { TidegateError } from '../../../protocol/errors.js';
import type { Obstacle } from '../../../protocol/reasons.js';
import { errorsOf, failureOf, hasArrived, hasStarted, isCompared } from '../../../rules/argocd/status.js';
import { isOperating, isStale, isSynced, syncOf, unmetAt, type Versions } from '../../../rules/argocd/status.js';
import { entryFor, titleOf } from '../../../rules/argocd/tracking.js';
import { suspectsOf } from '../../../rules/argocd/values.js';
import { isSameVersion } from '../../../rules/flux/helm-release.js';
import { unhealthy } from '../../../rules/health/obstacles.js';
import { FRESH_MS } from '../../health/cluster-view.js';
import { POLL_MS } from '../../health/verdicts.js';
import type { DeployWait } from '../deployer.js';
import { changedByOthers } from '../publisher.js';
import { type Chain, current, linksOf } from './chain.js';

const MAX_MESSAGE_LENGTH = 2000;
/** A request that comes while Argo CD serves an earlier one is lost with it. */
const REFRESH_EVERY_MS = 15_000;
/** The least time left to a retried activity, which cannot know how long Argo CD was held. */
const RESUMED_WAIT_MS = 60_000;

/** What the wait needs of its deployer. */
export interface Observer {
  argo: Api;
  versionsIn(application: Application): Promise<Versions>;
  /** The version in the step's file, at the commit that the parent has compared. Undefined if that cannot be told. */
  versionSeenBy(parent: Application): Promise<string | undefined>;
  holdsOn(chain: Chain): Obstacle[];
  refresh(chain: Chain): Promise<void>;
}

/**
 * The wait until Argo CD has an Application Synced and Healthy at a hop's version. It starts the syncs that Argo CD
 * leaves to people. A sync window or skip-reconcile restarts the time limit.
 */
export class ReadyWait<T> {
  private readonly version: string;
  private deadline: number;
  private declared?: string;
  private refreshedAt = Date.now();
  private lastRedacted?: { words: string; redacted: string };

  constructor(
    private readonly observer: Observer,
    private readonly wait: DeployWait<T>,
  ) {
    const { timeoutMs } = wait.unit.step.release;
    const { scheduledTimestampMs } = Context.current().info;
    this.deadline = Math.max(scheduledTimestampMs + timeoutMs, Date.now() + Math.min(timeoutMs, RESUMED_WAIT_MS));
    this.declared = wait.baseline.declared;
    this.version = wait.unit.hop.version;
  }

  async untilReady(watchSession: WatchSession, known: Chain): Promise<T> {
    const { observer, wait } = this;
    await current(observer.argo, known, watchSession);
    await watchSession.ensureFresh(0);
    for (;;) {
      await watchSession.ensureFresh(FRESH_MS);
      const chain = await current(observer.argo, known, watchSession);
      const { application } = chain.own;
      const versions = await observer.versionsIn(application);
      this.requireUnchanged(application, versions);
      const unmet = unmetAt(this.version, application, versions);
      const record = unmet === undefined ? await wait.proof() : undefined;
      if (record) return record;

      await this.requireNoFailure(chain, versions);
      const holds = observer.holdsOn(chain).filter((it) => this.isInTheWay(it, chain, versions));
      if (holds.length > 0) this.deadline = Date.now() + wait.unit.step.release.timeoutMs;
      else await this.advance(chain, versions);
      const own = `${titleOf(application)} ${unmet ?? 'has changed since it was Synced'}`;
      const words = await this.redacted(chain, [own, ...this.troublesOfParent(chain, versions)].join('; '));
      if (holds.length === 0 && Date.now() >= this.deadline) throw this.timedOut(chain, versions, words);
      wait.report(holds.length > 0 ? holds : [unhealthy('argocd', words)]);
      await watchSession.changed(Math.min(POLL_MS, this.deadline - Date.now()));
    }
  }

  /** Nothing holds a hop that has passed it: not the parent once the version has arrived, nor a window once it is synced. */
  private isInTheWay({ key }: Obstacle, { own: { application } }: Chain, versions: Versions): boolean {
    const { namespace, name } = application.metadata;
    if (!key.endsWith(`/${namespace}/${name}`)) return !isSameVersion(versions.declared, this.version);
    const isApplied = hasArrived(this.version, application, versions) && isSynced(application);
    return !(key.includes('sync-window') && isApplied && !isOperating(application) && !failureOf(application));
  }

  /** Fails the unit if the declared version changes to anything but the hop's. */
  private requireUnchanged(application: Application, { declared }: Versions): void {
    if (declared === undefined || declared === this.declared) return;
    const { from } = this.wait.unit;
    // The baseline may be from before Argo CD had seen the hop's start.
    const isLate = isSameVersion(declared, from) && !isSameVersion(this.declared, this.version);
    if (!isSameVersion(declared, this.version) && !isLate)
      throw changedByOthers(`${titleOf(application)} now asks for ${declared}`, this.wait.unit);
    this.declared = declared;
  }

  private async requireNoFailure(chain: Chain, versions: Versions): Promise<void> {
    const { application } = chain.own;
    const isOwn = isSameVersion(versions.attempted, this.version) && this.hasFailedAnew(application);
    const failed = isOwn ? application : await this.failedParent(chain, versions);
    const failure = failed && failureOf(failed);
    if (!failure) return;
    throw new TidegateError(
      `Argo CD failed to upgrade from ${this.wait.unit.from} to ${this.version}: the sync of ${titleOf(failed)} failed: ` +
        `${await this.redacted(chain, failure.message)}; the commit stays: fix the cause and retry, or revert it`,
    );
  }

  private hasFailedAnew(application: Application): boolean {
    const failure = failureOf(application);
    return failure !== undefined && !this.wait.baseline.failureId?.includes(failure.id);
  }

  /** A parent's sync may fail on another object, and yet deliver the version. */
  private async failedParent({ parent, holder }: Chain, { declared }: Versions): Promise<Application | undefined> {
    if (!parent || isSameVersion(declared, this.version) || !this.hasFailedAnew(parent.application)) return undefined;
    const { application } = parent;
    return !isStale(application) && (await this.isWithheld(application, holder)) ? application : undefined;
  }

  /** Whether the parent has compared a commit with the hop's version, and has not applied the object that holds it. */
  private async isWithheld(parent: Application, holder: ResourceRef): Promise<boolean> {
    if (!isCompared(parent) || entryFor(parent, holder)?.status !== 'OutOfSync') return false;
    return isSameVersion(await this.observer.versionSeenBy(parent), this.version);
  }

  private async advance(chain: Chain, versions: Versions): Promise<void> {
    const { application, isManual } = chain.own;
    if (hasArrived(this.version, application, versions)) {
      // Argo CD never tries a failed revision again by itself.
      const isRetry = failureOf(application) !== undefined && isSameVersion(versions.attempted, this.version);
      if (isRetry || (isManual && !isSynced(application))) await this.sync(application);
    } else if (!isSameVersion(versions.declared, this.version)) {
      await this.syncParent(chain);
    }
    if (Date.now() - this.refreshedAt < REFRESH_EVERY_MS || isOperating(application)) return;
    this.refreshedAt = Date.now();
    await this.observer.refresh(chain);
  }

  /** Only the object with the version, and only from a commit that has the hop's. */
  private async syncParent({ parent, holder }: Chain): Promise<void> {
    if (!parent) return;
    const { application, isManual } = parent;
    const isRetry = this.wait.baseline.isReset && failureOf(application) !== undefined;
    if ((isManual || isRetry) && (await this.isWithheld(application, holder))) await this.sync(application, holder);
  }

  /** It is started only on the very object that was judged, so never over another operation, and never twice. */
  private async sync(application: Application, only?: ResourceRef): Promise<void> {
    const key = keyFor(only);
    if (isOperating(application) || hasStarted(application, key)) return;
    const { operation, annotations } = syncOf(application, key, only);
    await this.wait.permit();
    await startOperation(this.observer.argo, application, operation, annotations);
  }

  /** As a rule, why a commit does not arrive. */
  private troublesOfParent({ parent }: Chain, { declared }: Versions): string[] {
    if (!parent || isSameVersion(declared, this.version)) return [];
    const { application } = parent;
    const failure = failureOf(application);
    const troubles = [...errorsOf(application), ...(failure ? [`failed sync: ${failure.message}`] : [])];
    return troubles.map((it) => `${titleOf(application)} has a ${it}`);
  }

  private timedOut({ own, parent }: Chain, { declared }: Versions, words: string): TidegateError {
    const applier = parent ? titleOf(parent.application) : 'Argo CD';
    const remedy =
      isSameVersion(declared, this.version) || errorsOf(own.application).length > 0
        ? 'fix the cause, then retry'
        : `the commit has not reached it: check that ${applier} applies this branch and file, then retry`;
    const limit = formatDuration(this.wait.unit.step.release.timeoutMs);
    return new TidegateError(
      `Argo CD did not have ${this.version} Synced and Healthy within ${limit} (timeout): ${words}; ${remedy}`,
    );
  }

  /** Argo CD's message without secrets. It quotes helm and the API server, which may quote values. */
  private async redacted(chain: Chain, words: string): Promise<string> {
    if (this.lastRedacted?.words !== words) {
      const { name, namespace, chart } = this.wait.unit.step.release;
      const names = [name, namespace, chart, this.version, this.declared, chain.own.application.metadata.name];
      const suspects = linksOf(chain).flatMap(({ application }) => suspectsOf(application));
      const hidden = new Redactor(suspects.filter((it) => !names.includes(it))).redact(words);
      this.lastRedacted = { words, redacted: oneLine(await this.wait.redact(hidden), MAX_MESSAGE_LENGTH) };
    }
    return this.lastRedacted.redacted;
  }
}

/** The same for every try of the activity, and another for a `retry`, which is a new workflow. */
function keyFor(only?: ResourceRef): string {
  const runId = Context.current().info.workflowExecution?.runId ?? '';
  return only ? `${runId}/${only.name}` : runId;
}
