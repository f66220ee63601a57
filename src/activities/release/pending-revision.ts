import type { AttemptLabels } from '../../adapters/helm/revision.js';
import { processState } from '../../adapters/process/state.js';
import type { Obstacle } from '../../protocol/reasons.js';
import { type ReleaseStatus, unlockCommand } from '../../rules/release/state.js';
import type { LiveRelease } from './live-release.js';

/** The longest time between making a helm's attempt labels and starting it. Past it, helm is not started. */
export const MAX_START_DELAY_MS = 30_000;
const CLOCK_SKEW_MS = 60_000;

/** Whether an attempt's helm has ended: by the supervisor's record on its own host, and by its deadline elsewhere. */
export function isKnownDead({ deps }: LiveRelease, mark: AttemptLabels): boolean {
  const { state } = processState({ home: deps.home, key: mark.attempt });
  if (state !== 'never-started') return state !== 'running';
  return Date.now() > mark.deadline + MAX_START_DELAY_MS + CLOCK_SKEW_MS;
}

export function lockKey({ spec }: LiveRelease): string {
  return `lock:${spec.namespace}/${spec.name}`;
}

/**
 * The `lock` obstacle for a pending revision. Undefined if there is none, or it is our own dead attempt's, which the
 * hop clears.
 */
export function lockOn(release: LiveRelease, standing: ReleaseStatus): Obstacle | undefined {
  const { pending } = standing;
  // Argo CD's deployer reports a running sync itself.
  if (release.templating) return undefined;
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
