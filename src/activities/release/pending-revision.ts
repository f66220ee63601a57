import type { AttemptLabels } from '../../adapters/helm/revision.js';
import { processState } from '../../adapters/process/state.js';
import type { Obstacle } from '../../protocol/reasons.js';
import { type ReleaseStatus, unlockCommand } from '../../rules/release/state.js';
import type { LiveRelease } from './live-release.js';

/** A helm starts within this long of its mark being made, or not at all. */
export const MAX_START_DELAY_MS = 30_000;
const CLOCK_SKEW_MS = 60_000;

/** On its own host the supervisor's record tells. Elsewhere only the deadline does, which the supervisor enforces. */
export function isKnownDead({ deps }: LiveRelease, mark: AttemptLabels): boolean {
  const { state } = processState({ home: deps.home, key: mark.attempt });
  if (state !== 'never-started') return state !== 'running';
  return Date.now() > mark.deadline + MAX_START_DELAY_MS + CLOCK_SKEW_MS;
}

export function lockKey({ spec }: LiveRelease): string {
  return `lock:${spec.namespace}/${spec.name}`;
}

/** Undefined when no revision is pending, or only that of our own dead attempt, which the hop clears by itself. */
export function lockOn(release: LiveRelease, standing: ReleaseStatus): Obstacle | undefined {
  const { pending } = standing;
  if (!pending || (pending.mark && isKnownDead(release, pending.mark))) return undefined;
  const clear = unlockCommand(release.spec, standing, release.cluster.context);
  const holder = pending.mark
    ? "Tidegate's own helm may still be running, and this clears by itself"
    : `another helm is at work, or has died; if none is running: ${clear}`;
  return {
    kind: 'lock',
    key: lockKey(release),
    message: `${release.title} is ${pending.status} at revision ${pending.number}: ${holder}`,
    clear: pending.mark ? 'wait for that helm to end' : clear,
  };
}
