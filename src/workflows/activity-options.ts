import {
  ActivityCancellationType,
  type ActivityOptions,
  type LocalActivityOptions,
  proxyActivities,
} from '@temporalio/workflow';
import type { Activities } from '../activities/index.js';
import { HEARTBEAT_TIMEOUT_MS, IDLE_HEARTBEAT_TIMEOUT_MS } from '../protocol/heartbeats.js';
import { shorten } from '../protocol/text.js';

const MAX_SUMMARY_LENGTH = 200;

export function summaryOf(text: string): string {
  return shorten(text, MAX_SUMMARY_LENGTH);
}

/**
 * Options for an activity that may wait. It keeps its own time limit, so Temporal only has to notice a dead worker, and
 * to retry through any outage. A cancelled one is waited for, so that clean-up never races with it.
 */
export function longRunning(summary: string): ActivityOptions {
  return {
    summary: summaryOf(summary),
    startToCloseTimeout: '3650 days',
    heartbeatTimeout: HEARTBEAT_TIMEOUT_MS,
    cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
    retry: { initialInterval: '500ms', maximumInterval: '3s' },
  };
}

/** Options for a long-running activity that only reads, so that a cancelled one need not be waited for. */
export function watching(summary: string): ActivityOptions {
  return { ...longRunning(summary), cancellationType: ActivityCancellationType.TRY_CANCEL };
}

/** Options for a watching activity that nothing urgent waits for. It heartbeats less, and a dead worker is noticed later. */
export function idle(summary: string): ActivityOptions {
  return { ...watching(summary), heartbeatTimeout: IDLE_HEARTBEAT_TIMEOUT_MS };
}

/**
 * Options for a local activity of a few quick requests. It is run again if its worker dies, so it must be idempotent.
 */
export function local(summary: string): LocalActivityOptions {
  return {
    summary: summaryOf(summary),
    startToCloseTimeout: '60s',
    // Longer back-offs become timers, which leave the workflow free to answer signals and queries.
    localRetryThreshold: '1s',
    retry: { initialInterval: '200ms', maximumInterval: '5s' },
  };
}

/** Activities that retry through an outage for about five minutes, after which people should hear of it. */
export function boundedRetry(summary: string): Activities {
  const retry: ActivityOptions['retry'] = { initialInterval: '1s', maximumInterval: '10s', maximumAttempts: 30 };
  return proxyActivities<Activities>({ ...longRunning(summary), retry });
}
