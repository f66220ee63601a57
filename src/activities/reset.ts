import type { Client } from '@temporalio/client';
import type { SkippedUnit } from '../protocol/controls.js';
import { auditIn, type HistoryEvent, historyOf } from '../temporal/history.js';

/**
 * Reset sends a plan's signals again, but a `skip` then comes before the failure that it was for, and is rejected. So
 * the skips are read from the audit trail of the runs that the Reset cut off.
 */
export async function skipsBeforeReset(client: Client, workflowId: string, runId: string): Promise<SkippedUnit[]> {
  const skips: SkippedUnit[] = [];
  const own = await historyOf(client, workflowId, runId);
  const resets = own.flatMap(({ workflowTaskFailedEventAttributes: failed }) =>
    failed?.newRunId === runId ? [failed] : [],
  );
  for (let next = resets.at(-1)?.baseRunId; next;) {
    const events: HistoryEvent[] = await historyOf(client, workflowId, next);
    skips.push(...events.flatMap(auditIn).flatMap(({ skipped = [] }) => skipped));
    next = events.at(-1)?.workflowExecutionContinuedAsNewEventAttributes?.newExecutionRunId;
  }
  return skips;
}
