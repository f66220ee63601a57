import { Context } from '@temporalio/activity';
import type { WatchSession } from '../../../adapters/kubernetes/watch-session.js';
import { oneLine } from '../../../adapters/redaction.js';
import { formatDuration } from '../../../protocol/duration.js';
import { TidegateError } from '../../../protocol/errors.js';
import { holding } from '../../../rules/flux/conditions.js';
import { attemptOf, failureOf, hasOpenRequest } from '../../../rules/flux/failure.js';
import {
  isSameVersion,
  setbacksAt,
  suspensionsOf,
  titleOf,
  troublesOf,
  unmetConditionAt,
} from '../../../rules/flux/helm-release.js';
import { unhealthy } from '../../../rules/health/obstacles.js';
import { FRESH_MS } from '../../health/cluster-view.js';
import { POLL_MS } from '../../health/verdicts.js';
import type { DeployWait } from '../deployer.js';
import { changedByOthers } from '../publisher.js';
import { type Chain, linksOf, upstreamOf, watched } from './chain.js';

const MAX_MESSAGE_LENGTH = 2000;
/** The least time left to a retried activity, which cannot know how long Flux was suspended. */
const RESUMED_WAIT_MS = 60_000;

/** The wait until Flux has a HelmRelease Ready at a hop's version. A suspension restarts the time limit. */
export class ReadyWait<T> {
  private deadline: number;
  private declared?: string;
  private lastRedacted?: { words: string; redacted: string };

  constructor(private readonly wait: DeployWait<T>) {
    const { timeoutMs } = wait.unit.step.release;
    const { scheduledTimestampMs } = Context.current().info;
    this.deadline = Math.max(scheduledTimestampMs + timeoutMs, Date.now() + Math.min(timeoutMs, RESUMED_WAIT_MS));
    this.declared = wait.baseline.declared;
  }

  async untilReady(watchSession: WatchSession, known: Chain): Promise<T> {
    const { unit, proof, report } = this.wait;
    await watched(watchSession, known);
    await watchSession.ensureFresh(0);
    for (;;) {
      let chain = await watched(watchSession, known);
      if (unmetConditionAt(unit.hop.version, chain.helmRelease) === undefined) {
        await watchSession.ensureFresh(FRESH_MS);
        chain = await watched(watchSession, known);
      }
      this.requireUnchanged(chain);
      const unmet = unmetConditionAt(unit.hop.version, chain.helmRelease);
      const record = unmet === undefined ? await proof() : undefined;
      if (record) return record;

      const suspensions = suspensionsOf(linksOf(chain));
      if (suspensions.length > 0) this.deadline = Date.now() + unit.step.release.timeoutMs;
      await this.requireNoFailure(chain);
      const own = `${titleOf(chain.helmRelease)} ${unmet ?? "is Ready, but Helm's records do not show that version"}`;
      const words = await this.redacted([own, ...troublesOf(upstreamOf(chain), own)].join('; '));
      if (suspensions.length === 0 && Date.now() >= this.deadline) throw this.timedOut(chain, words);
      report(suspensions.length > 0 ? suspensions : [unhealthy('flux', words)]);
      await watchSession.changed(Math.min(POLL_MS, this.deadline - Date.now()));
    }
  }

  /** Fails the unit if the declared version changes to anything but the hop's. */
  private requireUnchanged({ versionOwner: holder }: Chain): void {
    const { declared } = holder;
    if (declared === this.declared) return;
    if (!isSameVersion(declared, this.wait.unit.hop.version)) {
      throw changedByOthers(`${titleOf(holder)} now asks for ${declared ?? 'any version'}`, this.wait.unit);
    }
    this.declared = declared;
  }

  private async requireNoFailure({ helmRelease }: Chain): Promise<void> {
    const { from, hop } = this.wait.unit;
    // Flux tries again when it is resumed.
    const failure =
      helmRelease.isSuspended || hasOpenRequest(helmRelease) ? undefined : failureOf(hop.version, helmRelease);
    if (!failure) return;
    const isOld = attemptOf(helmRelease) === this.wait.baseline.failureId;
    throw new TidegateError(
      `Flux failed to upgrade from ${from} to ${hop.version}${isOld ? ', and made no new attempt when asked' : ''}: ` +
        `${titleOf(helmRelease)} ${await this.redacted(failure)}; the commit stays: fix the cause and retry, or revert it`,
    );
  }

  private timedOut(chain: Chain, words: string): TidegateError {
    const { version } = this.wait.unit.hop;
    const limit = formatDuration(this.wait.unit.step.release.timeoutMs);
    return new TidegateError(
      `Flux did not have ${version} Ready within ${limit} (timeout): ${words}; ${remedyFor(version, chain)}`,
    );
  }

  /** Flux's message without secrets. It quotes Helm, which may quote values. */
  private async redacted(words: string): Promise<string> {
    if (this.lastRedacted?.words !== words) {
      const hidden = await this.wait.redact(words);
      this.lastRedacted = { words, redacted: oneLine(hidden, MAX_MESSAGE_LENGTH) };
    }
    return this.lastRedacted.redacted;
  }
}

function remedyFor(version: string, { helmRelease, versionOwner }: Chain): string {
  if (!isSameVersion(versionOwner.declared, version))
    return `the commit has not reached ${titleOf(versionOwner)}: check that Flux applies this branch and file, then retry`;
  if (hasOpenRequest(helmRelease) && !holding(helmRelease, 'Reconciling'))
    return 'Flux has not answered the request to reconcile: check that helm-controller runs, then retry';
  return setbacksAt(version, helmRelease).length > 0
    ? 'the commit stays, and Flux keeps trying: fix the cause and retry, or revert it'
    : 'the commit stays, and Flux goes on: fix the cause or raise `timeout`, then retry';
}
