import { Context } from '@temporalio/activity';
import { type Command, errorIn } from '../../adapters/helm/commands.js';
import type { AttemptLabels, Revision } from '../../adapters/helm/revision.js';
import { type ProcessEnd, processState } from '../../adapters/process/state.js';
import { Redactor } from '../../adapters/redaction.js';
import { digestOf } from '../../plan/json.js';
import type { HopUnit } from '../../protocol/steps/release.js';
import { resultOf } from '../commands.js';
import { unitEnds } from '../unit-ending.js';
import type { LiveRelease, ReleaseState } from './live-release.js';
import { isKnownDead, lockOn } from './pending-revision.js';
import { breakIfStale, endOf, helmDeadlineMs, type HelmRun, hostKey, runUnderLock } from './release-lock.js';
import { secretsOf } from './values.js';

/** The limit on restarts of a helm that keeps being killed, as for lack of memory. */
const MAX_ATTEMPTS = 3;
const POLL_MS = 1000;
const INTERRUPTED = 'Interrupted: its helm process died, and Tidegate lifted the lock';
const LOST_THE_RACE = /another operation \(.*\) is in progress|release: already exists/;
const NEVER_CONNECTED = /^kubernetes cluster unreachable|^cluster reachability check failed/i;

/** An upgrade or a rollback: something that helm does by writing one more revision. */
export interface Operation {
  name: 'upgrade' | 'rollback';
  /** Asked only while no revision is pending. It may throw. */
  isDone(state: ReleaseState): boolean | Promise<boolean>;
  /** Does whatever must come before helm. */
  prepare(state: ReleaseState): Promise<Prepared>;
}

export interface Prepared extends Pick<HelmRun, 'secrets' | 'beforeStart' | 'atStart'> {
  /** The helm command. The attempt labels must end up on the revision of that number. */
  command(mark: AttemptLabels, revision: number): Command | Promise<Command>;
}

/** The key of a unit's helm processes: the same on a retried activity, and new on `retry`. */
export function attemptKey({ ref, unit, ticket: attemptId }: HopUnit, purpose: string): string {
  return `${purpose}-${digestOf([ref.plan, ref.run, unit, attemptId])}`;
}

export function isMadeBy(unit: HopUnit, revision: Revision | undefined): boolean {
  return revision?.mark?.attempt.startsWith(attemptKey(unit, 'upgrade')) ?? false;
}

export function hasBegunHere({ home }: { home: string }, unit: HopUnit, name: Operation['name']): boolean {
  return processKeys(home, attemptKey(unit, name)).some((key) => processState({ home, key }).state !== 'never-started');
}

/** The process keys of each try. They include the host, so that a helm on another host is never taken for this one. */
function processKeys(home: string, series: string): string[] {
  return Array.from({ length: MAX_ATTEMPTS }, (_, n) => `${series}-${n}-${hostKey(home)}`);
}

/**
 * Runs an operation to its end, from wherever an earlier try of the activity left it. A helm that still runs is waited
 * for, one that was killed is run again, and one that failed is not: `failure` is its redacted cause.
 */
export async function runHelmOperation(
  release: LiveRelease,
  unit: HopUnit,
  operation: Operation,
): Promise<{ state: ReleaseState; failure?: string }> {
  const series = attemptKey(unit, operation.name);
  const keys = processKeys(release.deps.home, series);
  for (;;) {
    const ends = await Promise.all(keys.map((key) => endOf(release, key)));
    const state = await release.read();
    const madeBy = keys.findIndex((_, n) => state.newest?.mark?.attempt.startsWith(`${series}-${n}-`));
    if (state.pending) {
      await outlastPending(release, unit, state, madeBy !== -1);
      continue;
    }
    await breakIfStale(release);
    if (await operation.isDone(state)) return { state };
    const last = Math.max(madeBy, ends.findLastIndex(Boolean));
    const failure =
      last === -1 ? undefined : await failureOf(release, ends[last], last === madeBy ? state.newest : undefined);
    if (failure) return { state, failure };
    const key = keys[last + 1];
    if (!key) return { state, failure: `helm was interrupted ${MAX_ATTEMPTS} times` };
    const [prepared, { newest }] = [await operation.prepare(state), state];
    const revision = (newest?.number ?? 0) + 1;
    await runUnderLock(release, unit, {
      ...prepared,
      key,
      newest,
      stage: operation.name,
      command: (mark) => prepared.command(mark, revision),
    });
  }
}

async function outlastPending(
  release: LiveRelease,
  unit: HopUnit,
  state: ReleaseState,
  isOurs: boolean,
): Promise<void> {
  const { pending } = state;
  if (pending?.mark && isKnownDead(release, pending.mark)) return release.storage.markFailed(pending, INTERRUPTED);
  const lock = lockOn(release, state);
  if (!lock) return;
  if (!isOurs) throw unitEnds({ result: 'gave-back', message: lock.message });
  release.deps.reports.report(unit, pending?.status === 'pending-rollback' ? 'rollback' : 'upgrade', [lock]);
  await Context.current().sleep(POLL_MS);
}

/** The cause of the last try's failure; undefined when it was only interrupted, and may be run again. */
async function failureOf(
  release: LiveRelease,
  end: ProcessEnd | undefined,
  made: Revision | undefined,
): Promise<string | undefined> {
  const limitMs = helmDeadlineMs(release);
  if (end?.state !== 'exited' || (end.signal && !end.timedOut)) {
    return made && recordedFailure(release, made);
  }
  if (end.timedOut || end.startError) return `helm ${resultOf(end, limitMs).summary}`;
  if (end.exitCode === 0) return 'helm succeeded, but the release is not at that version now';
  const cause = errorIn(end.output) || `helm ${resultOf(end, limitMs).summary}`;
  if (!made && LOST_THE_RACE.test(cause)) throw unitEnds({ result: 'gave-back', message: cause });
  return !made && NEVER_CONNECTED.test(cause) ? undefined : cause;
}

/** With no exit code to go by, only the revision tells whether helm gave up or was killed. */
async function recordedFailure(release: LiveRelease, revision: Revision): Promise<string | undefined> {
  const { description } = await release.storage.record(revision);
  if (description === INTERRUPTED) return undefined;
  return errorIn(new Redactor(await secretsOf(release, [revision])).redact(description)) || 'helm failed';
}
