import { Context } from '@temporalio/activity';
import { hostname } from 'node:os';
import type { Command } from '../../adapters/helm/commands.js';
import { type ReleaseLock, ReleaseLockStore } from '../../adapters/helm/release-lock-store.js';
import type { AttemptLabels, Revision } from '../../adapters/helm/revision.js';
import { runOnce } from '../../adapters/process/run-once.js';
import { type ProcessEnd, processState } from '../../adapters/process/state.js';
import { digestOf } from '../../plan/json.js';
import { TransientError } from '../../protocol/errors.js';
import type { HopUnit } from '../../protocol/steps/release.js';
import { breakLockCommand } from '../../rules/release/state.js';
import { namedSecrets } from '../named-secrets.js';
import type { LiveRelease } from './live-release.js';
import { isKnownDead, lockKey, MAX_START_DELAY_MS } from './pending-revision.js';

// Our lock on a release. Helm's own lock, the pending revision, appears a second or more after helm starts, and `helm
// test` takes none. Without ours, the helm of a unit that was Reset or terminated could run unseen beside the next.

const GRACE_MS = 10_000;
const POLL_MS = 1000;
/** A supervisor that has recorded nothing this long after its latest start is not coming. */
const SUPERVISOR_STARTS_MS = 10_000;

export interface HelmRun {
  key: string;
  stage: 'upgrade' | 'rollback' | 'test';
  /** The newest revision, as it was when the run was decided on. */
  newest: Revision | undefined;
  command(mark: AttemptLabels): Command | Promise<Command>;
  secrets: string[];
  /** The last check before helm starts. If it throws, helm is not started. */
  beforeStart?: () => Promise<unknown>;
  /** What only helm can undo, and so comes under the lock and after every check. */
  atStart?: () => Promise<unknown>;
}

/** Helm's --timeout holds for each of its phases apart (hooks, the wait, hooks again), and Helm 4 can overrun it. */
export function helmDeadlineMs({ spec }: LiveRelease): number {
  return 3 * spec.timeoutMs + 5000;
}

export function hostKey(home: string): string {
  return digestOf([hostname(), home]);
}

/**
 * Acquires the release's lock, starts helm and waits for its end. If it had to wait for the lock, it throws instead, so
 * that the activity is retried and observes again.
 */
export async function runUnderLock(release: LiveRelease, unit: HopUnit, run: HelmRun): Promise<ProcessEnd> {
  const { key, newest } = run;
  const secrets = [...run.secrets, ...(await namedSecrets(release.cluster, unit.step))];
  const { home } = release.deps;
  const helm = await release.helm();
  const [takenAt, timeoutMs] = [Date.now(), helmDeadlineMs(release)];
  const mark = { attempt: key, deadline: takenAt + timeoutMs + GRACE_MS };
  const signal = Context.current().cancellationSignal;
  let mayBeRunning = false;
  function requireInTime(): void {
    if (Date.now() - takenAt > MAX_START_DELAY_MS)
      throw new TransientError('the last checks before helm took too long');
  }
  async function beforeStart(): Promise<void> {
    // Preparing can take long, and helm would work on whatever it finds.
    const now = (await release.storage.revisions()).at(-1);
    const sameness = run.stage === 'test' ? 'resourceVersion' : 'uid';
    if (now?.secret[sameness] !== newest?.secret[sameness])
      throw new TransientError(`${release.title} has just been changed`);
    await run.beforeStart?.();
    requireInTime();
    await run.atStart?.();
    requireInTime();
    mayBeRunning = !signal.aborted;
  }

  const tested = run.stage === 'test' ? newest?.secret : undefined;
  const uid = await acquire(release, unit, run, { ...mark, host: hostKey(home), takenAt, tested });
  try {
    const command = await run.command(mark);
    const end = await helm.run(command, { key, timeoutMs, graceMs: GRACE_MS, secrets, beforeStart, signal });
    mayBeRunning = false;
    return end;
  } finally {
    // A lock that is left behind is broken by the next unit that finds it stale.
    if (uid !== undefined && !mayBeRunning)
      await lockStoreOf(release)
        .release(uid)
        .catch(() => undefined);
  }
}

/** Waits for a helm that this host has started; undefined if it has started none by that key. */
export async function endOf({ deps: { home } }: LiveRelease, key: string): Promise<ProcessEnd | undefined> {
  if (processState({ home, key }).state === 'never-started') return undefined;
  return runOnce({ home, key, argv: [], env: {}, timeoutMs: 0, signal: Context.current().cancellationSignal });
}

/**
 * Releases a lock whose helm has ended, or that an earlier try acquired for `key` and never used. Returns whether the
 * lock is now free.
 */
export async function breakIfStale(release: LiveRelease, key?: string): Promise<boolean> {
  const holder = await lockStoreOf(release).current();
  if (!holder?.lock) return !holder;
  const { uid, lock } = holder;
  const isUnused = lock.attempt === key && processState({ home: release.deps.home, key }).state === 'never-started';
  if (!isUnused && !(await isOver(release, lock))) return false;
  await lockStoreOf(release).release(uid);
  return true;
}

/**
 * Returns the lock's UID. An install into a new namespace takes no lock: Helm lets only one install of a name succeed.
 */
async function acquire(
  release: LiveRelease,
  unit: HopUnit,
  run: HelmRun,
  lock: ReleaseLock,
): Promise<string | undefined> {
  const locks = lockStoreOf(release);
  let taken = await locks.tryAcquire(lock);
  if (taken === 'taken' && (await breakIfStale(release, run.key))) taken = await locks.tryAcquire(lock);
  if (taken !== 'taken') return taken === 'no-namespace' ? undefined : taken.uid;

  const clear = breakLockCommand(locks.address, release.cluster.context);
  const message = `an earlier helm of ours may still be at work on ${release.title}, and this clears by itself; if none is running: ${clear}`;
  release.deps.reports.report(unit, run.stage, [{ kind: 'lock', key: lockKey(release), message, clear }]);
  do {
    // The permit is checked while waiting, so that a suspension or an abort takes effect.
    await run.beforeStart?.();
    await Context.current().sleep(POLL_MS);
  } while (!(await breakIfStale(release, run.key)));
  throw new TransientError(`an earlier helm of ours has just ended on ${release.title}`);
}

async function isOver(release: LiveRelease, lock: ReleaseLock): Promise<boolean> {
  const { home } = release.deps;
  const { state } = processState({ home, key: lock.attempt });
  if (state === 'never-started' && lock.host === hostKey(home))
    return Date.now() > lock.takenAt + MAX_START_DELAY_MS + SUPERVISOR_STARTS_MS;
  return isKnownDead(release, lock) || (state === 'never-started' && (await hasRecordedItsEnd(release, lock)));
}

/** Another host's helm cannot be seen, but the last thing that it does is to write its revision. */
async function hasRecordedItsEnd({ storage }: LiveRelease, { attempt, tested }: ReleaseLock): Promise<boolean> {
  const revisions = await storage.revisions();
  if (!tested) return revisions.some(({ mark, status }) => mark?.attempt === attempt && !status.startsWith('pending'));
  const revision = revisions.find(({ secret }) => secret.uid === tested.uid);
  if (!revision || revision.secret.resourceVersion === tested.resourceVersion) return false;
  return (await storage.record(revision)).hooks.every(({ phase }) => phase !== 'Running');
}

function lockStoreOf({ cluster, spec }: LiveRelease): ReleaseLockStore {
  return new ReleaseLockStore(cluster, spec);
}
