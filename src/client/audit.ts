import type { Client } from '@temporalio/client';
import { historyOf, readAllPlans, readPayload, type HistoryEvent } from '../protocol/all-plans.js';
import type { AuditEntry } from '../protocol/status.js';
import type { Execution } from './workers.js';

export interface AuditTrail {
  name: string;
  entries: AuditEntry[];
  /** False when Temporal's retention has removed the earliest part of the run. */
  complete: boolean;
}

/** Reads the trail out of the histories of a run and those that it continued, so it needs no worker. */
export async function readAudit(client: Client, execution: Execution): Promise<Omit<AuditTrail, 'name'>> {
  const batches: AuditEntry[][] = [];
  let runId: string | null | undefined = execution.runId;
  let complete = true;
  while (runId && complete) {
    const events: HistoryEvent[] = await historyOf(client, execution.workflowId, runId);
    complete = events.length > 0;
    batches.unshift(events.flatMap(entriesIn));
    runId = events[0]?.workflowExecutionStartedEventAttributes?.continuedExecutionRunId;
  }
  const own = batches.flat();
  const from = own[0]?.at ?? execution.startTime.toISOString();
  const entries = [...own, ...(await allPlansEntries(client, from, execution.closeTime?.toISOString()))];
  return { entries: entries.sort((a, b) => Date.parse(a.at) - Date.parse(b.at)), complete };
}

function entriesIn(event: HistoryEvent): AuditEntry[] {
  const terminated = event.workflowExecutionTerminatedEventAttributes;
  if (terminated) {
    const at = new Date(Number(event.eventTime?.seconds) * 1000 + 999).toISOString();
    const [by, message] = [terminated.identity || undefined, terminated.reason || undefined];
    return [{ at, event: 'ended', result: 'Aborted', detail: 'the workflow was terminated', by, message }];
  }
  const payload = event.workflowPropertiesModifiedEventAttributes?.upsertedMemo?.fields?.audit;
  const entries = payload && readPayload(payload);
  return Array.isArray(entries) ? (entries as AuditEntry[]) : [];
}

async function allPlansEntries(client: Client, from: string, to: string | undefined): Promise<AuditEntry[]> {
  const { controls } = await readAllPlans(client, Date.now());
  return controls
    .filter(({ control: { at } }) => at >= from && (to === undefined || at <= to))
    .map(({ control: { at, verb, by, message }, receipt }) => {
      return { at, event: verb, by, message, accepted: receipt.accepted, detail: `all plans: ${receipt.message}` };
    });
}
