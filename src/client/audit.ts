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

/** What was done to all plans during the run, and the suspensions that already stood when it began. */
async function allPlansEntries(client: Client, from: string, to: string | undefined): Promise<AuditEntry[]> {
  const entries = (await readAllPlans(client, Date.now())).controls.map(({ control, receipt }): AuditEntry => {
    const { at, verb: event, by, message, until } = control;
    const { accepted, suspensions } = receipt;
    return { at, event, by, message, until, accepted, suspensions, detail: `all plans: ${receipt.message}` };
  });
  const lifted = entries
    .filter(({ event, at }) => event === 'resume' && at < from)
    .flatMap(({ suspensions = [] }) => suspensions);
  const stood = ({ event, until, suspensions = [] }: AuditEntry): boolean =>
    event === 'suspend' && suspensions.some((id) => !lifted.includes(id)) && (until === undefined || until > from);
  return entries.filter((entry) => (entry.at >= from || stood(entry)) && (to === undefined || entry.at <= to));
}
