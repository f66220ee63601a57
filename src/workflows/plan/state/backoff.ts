import type { Obstacle } from '../../../protocol/reasons.js';
import type { WakeUp } from '../../updatable-timer.js';
import type { BackoffFields, StepProgress } from './fields.js';

const MAX_BACKOFF_MS = 30_000;

/** After a unit was requeued. The pause doubles, so that a unit that keeps coming back cannot flood the history. */
export function backOff(
  progress: BackoffFields,
  { lock, cause = lock?.message }: { lock?: Obstacle; cause?: string },
): void {
  const { count = 0, until = 0, since = Date.now() } = progress.setback ?? {};
  // Units that are requeued together count once.
  if (until > Date.now() && !lock) return;
  const pauseMs = Math.min(250 * 2 ** count, MAX_BACKOFF_MS);
  progress.setback = { count: count + 1, until: Date.now() + pauseMs, lock, since, cause };
}

/** Undefined unless the step is backing off. */
export function backoffTimer({ setback }: StepProgress): WakeUp | undefined {
  return setback && setback.until > Date.now() ? { at: setback.until, summary: 'Try the unit again' } : undefined;
}

/** Forgets the lock once a unit has started, or the start time once a person or a window explains the wait. */
export function clearFromBackoff(progress: BackoffFields, field: 'lock' | 'since'): void {
  progress.setback &&= { ...progress.setback, [field]: undefined };
}

export function resetBackoff(progress: BackoffFields): void {
  progress.setback = undefined;
}
