import { Context } from '@temporalio/activity';
import type { RevisionRecord } from '../../../adapters/helm/revision.js';
import type { WatchSession } from '../../../adapters/kubernetes/watch-session.js';
import { oneLine, Redactor } from '../../../adapters/redaction.js';
import { formatDuration } from '../../../protocol/duration.js';
import { TidegateError } from '../../../protocol/errors.js';
import type { HopUnit } from '../../../protocol/units.js';
import {
  failureOf,
  isSameVersion,
  unmetConditionAt,
  suspensionsOf,
  titleOf,
  troublesOf,
} from '../../../rules/flux/helm-release.js';
import { unhealthy } from '../../../rules/health/obstacles.js';
import { FRESH_MS } from '../../health/cluster-view.js';
import { POLL_MS } from '../../health/verdicts.js';
import { report } from '../../plan-link.js';
import { hasRecovered } from '../../release/recover.js';
import { LiveRelease, type ReleaseDependencies } from '../../release/live-release.js';
import type { Deployed } from '../../release/upgrade.js';
import { secretsOf } from '../../release/values.js';
import { type Chain, linksOf, watched } from './chain.js';
import { type ReconcileBaseline, changed } from './commit.js';
import { throughFlux } from './repository.js';

const MAX_MESSAGE_LENGTH = 2000;
/** The time that Flux gets to act on a request to retry. */
const RESET_WITHIN_MS = 20_000;
/** The least time left to a retried activity, which cannot know how long Flux was suspended. */
const RESUMED_WAIT_MS = 60_000;

export interface FluxWait {
  unit: HopUnit;
  asked: ReconcileBaseline;
}

/** Waits until Flux has the release deployed and Ready at the hop's version. A suspension restarts the time limit. */
export async function awaitFlux(deps: ReleaseDependencies, { unit, asked }: FluxWait): Promise<Deployed> {
  report(unit, 'upgrade');
  const { release, chain } = await throughFlux(await LiveRelease.open(deps, unit.ref, unit.step.release));
  const record = await release.cluster.watching(Context.current().cancellationSignal, (watchSession) =>
    new Wait(release, unit, asked).untilReady(watchSession, chain),
  );
  const hasTests = chain.helmRelease.tests !== 'required' && record.hooks.some(({ events }) => events.includes('test'));
  return { hasRecovered: await hasRecovered(release, unit, record), hasTests };
}

class Wait {
  private deadline: number;
  private declared?: string;
  private lastRedacted?: { words: string; redacted: string };

  constructor(
    private readonly release: LiveRelease,
    private readonly unit: HopUnit,
    private readonly asked: ReconcileBaseline,
  ) {
    const { timeoutMs } = release.spec;
    const { scheduledTimestampMs } = Context.current().info;
    this.deadline = Math.max(scheduledTimestampMs + timeoutMs, Date.now() + Math.min(timeoutMs, RESUMED_WAIT_MS));
    this.declared = asked.declared;
  }

  async untilReady(watchSession: WatchSession, known: Chain): Promise<RevisionRecord> {
    const { unit, release } = this;
    await watched(watchSession, known);
    await watchSession.ensureFresh(0);
    for (;;) {
      let chain = await watched(watchSession, known);
      if (unmetConditionAt(unit.hop.version, chain.helmRelease) === undefined) {
        await watchSession.ensureFresh(FRESH_MS);
        chain = await watched(watchSession, known);
      }
      this.requireUnchanged(chain);
      const lack = unmetConditionAt(unit.hop.version, chain.helmRelease);
      const record = lack === undefined ? await this.deployedRecord() : undefined;
      if (record) return record;

      const suspensions = suspensionsOf(linksOf(chain));
      if (suspensions.length > 0) this.deadline = Date.now() + release.spec.timeoutMs;
      await this.requireNoFailure(chain);
      const own = `${titleOf(chain.helmRelease)} ${lack ?? "is Ready, but Helm's records do not show that version"}`;
      const words = await this.redacted([own, ...troublesOf(chain.upstream)].join('; '));
      if (suspensions.length === 0 && Date.now() >= this.deadline) throw this.timedOut(chain, words);
      report(unit, 'upgrade', suspensions.length > 0 ? suspensions : [unhealthy('flux', words)]);
      await watchSession.changed(Math.min(POLL_MS, this.deadline - Date.now()));
    }
  }

  /** The deployed revision from Helm's own records, since Flux's status alone is no proof. */
  private async deployedRecord(): Promise<RevisionRecord | undefined> {
    const { deployed, current, newest } = await this.release.read();
    const isAtTarget = current?.status === 'deployed' && current === newest;
    return isAtTarget && isSameVersion(deployed?.version, this.unit.hop.version) ? deployed : undefined;
  }

  /** Fails the unit if the declared version changes to anything but the hop's. */
  private requireUnchanged({ versionOwner: holder }: Chain): void {
    const { declared } = holder;
    if (declared === this.declared) return;
    if (!isSameVersion(declared, this.unit.hop.version)) {
      throw changed(`${titleOf(holder)} now asks for ${declared ?? 'any version'}`, this.unit);
    }
    this.declared = declared;
  }

  private async requireNoFailure({ helmRelease }: Chain): Promise<void> {
    const { failureId, isReset } = this.asked;
    const failure = failureOf(helmRelease);
    if (!failure) return;
    const isIgnored = isReset && Date.now() > Context.current().info.scheduledTimestampMs + RESET_WITHIN_MS;
    if (failure.id === failureId && (!isIgnored || helmRelease.isSuspended)) return;
    const { from, hop } = this.unit;
    throw new TidegateError(
      `Flux failed to upgrade from ${from} to ${hop.version}: ${titleOf(helmRelease)} ` +
        `${await this.redacted(failure.message)}; the commit stays: fix the cause and retry, or revert it`,
    );
  }

  private timedOut({ versionOwner: holder }: Chain, words: string): TidegateError {
    const { version } = this.unit.hop;
    const remedy = isSameVersion(holder.declared, version)
      ? 'fix the cause, then retry'
      : `the commit has not reached ${titleOf(holder)}: check that Flux applies this branch and file, then retry`;
    const limit = formatDuration(this.release.spec.timeoutMs);
    return new TidegateError(`Flux did not have ${version} Ready within ${limit} (timeout): ${words}; ${remedy}`);
  }

  /** Flux's message without secrets. It quotes Helm, which may quote values. */
  private async redacted(words: string): Promise<string> {
    if (this.lastRedacted?.words !== words) {
      const { current, newest, revisions } = await this.release.read();
      const secrets = await secretsOf(this.release, [current, newest, revisions.at(-2)]);
      const hidden = new Redactor(secrets).redact(words);
      this.lastRedacted = { words, redacted: oneLine(hidden, MAX_MESSAGE_LENGTH) };
    }
    return this.lastRedacted.redacted;
  }
}
