/** The heartbeat timeout of an activity that works, or that work waits for: how soon a dead worker is noticed. */
export const HEARTBEAT_TIMEOUT_MS = 10_000;

/** That of an activity that mostly waits, and may do so for months. Temporal Cloud bills every heartbeat. */
export const IDLE_HEARTBEAT_TIMEOUT_MS = 60_000;

export interface HeartbeatFacts {
  isIdle: boolean;
  ageMs: number;
  /** How many activities the worker runs. Each heartbeat is a write for Temporal, so the interval grows with them. */
  activities: number;
}

/**
 * The time until an activity's next heartbeat. Only the answer to a heartbeat tells an activity of its cancellation, so
 * an idle one slows down gradually: one that is soon replaced is also soon gone.
 */
export function heartbeatIntervalMs({ isIdle, ageMs, activities }: HeartbeatFacts): number {
  const workingMs = Math.min(Math.max(1000, 50 * activities), 0.4 * HEARTBEAT_TIMEOUT_MS);
  return isIdle ? Math.min(Math.max(workingMs, ageMs / 10), IDLE_HEARTBEAT_TIMEOUT_MS / 2) : workingMs;
}
