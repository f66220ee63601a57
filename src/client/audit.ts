import type { Client } from '@temporalio/client';
import type { AuditEntry } from '../protocol/status.js';
import { type GlobalSuspension, readGlobalSuspension } from '../temporal/global-suspension.js';
import { auditIn, type HistoryEvent, historyOf } from '../temporal/history.js';
import { terminationOf } from './history-tail.js';
import type { Execution } from './workers.js';

export interface AuditTrail {
  name: string;
  /** Which of the plan's runs this is, counted from 1. Absent for a start that has not passed its check. */
  run?: number;
  runs?: number;
  /** A later start of the plan has not passed its check, and so is no run. */
  hasLaterStart?: boolean;
  entries: AuditEntry[];
  /** False when Temporal's retention has removed the earliest part of the run. */
  complete: boolean;
}

/** Reads the trail out of the histories of a run and those that it continued, so it needs no worker. */
export async function readAudit(
  client: Client,
  execution: Execution,
): Promise<Pick<AuditTrail, 'entries' | 'complete'>> {
  const batches: AuditEntry[][] = [];
  let runId: string | null | undefined = execution.runId;
  let complete = true;
  while (runId && complete) {
    const events: HistoryEvent[] = await historyOf(client, execution.workflowId, runId);
    complete = events.length > 0;
    batches.unshift(events.flatMap(auditIn));
    runId = events[0]?.workflowExecutionStartedEventAttributes?.continuedExecutionRunId;
  }
  const own = [...batches.flat(), ...(await terminationEntries(client, execution))];
  const from = batches.flat()[0]?.at ?? execution.startTime.toISOString();
  const entries = [...own, ...(await globalEntries(client, execution, from))];
  return { entries: entries.sort((a, b) => Date.parse(a.at) - Date.parse(b.at)), complete };
}

async function terminationEntries(client: Client, execution: Execution): Promise<AuditEntry[]> {
  const termination = execution.status.name === 'TERMINATED' ? await terminationOf(client, execution) : undefined;
  if (!termination) return [];
  const { by, reason, abort } = termination;
  const ended = { at: new Date(Number(execution.closeTime)).toISOString(), event: 'ended', result: 'Aborted' } as const;
  if (!abort) return [{ ...ended, detail: 'the workflow was terminated', by, message: reason }];
  return [
    { ...abort, event: 'abort', accepted: true, detail: 'aborted; no worker had touched it' },
    { ...ended, detail: 'Aborted' },
  ];
}

/** The controls of all plans, from the runs of the global suspension back to the one that was open at `from`. */
async function globalControls(client: Client, from: string): Promise<GlobalSuspension['controls']> {
  let globalState = await readGlobalSuspension(client, 0);
  const controls = [...globalState.controls];
  const mayLackSome = (): boolean =>
    !controls.some(({ control }) => control.at < from) ||
    globalState.checkpoint.suspensions.some(
      ({ id }) => !controls.some(({ control, ack }) => control.at < from && ack.suspensions?.includes(id)),
    );
  while (globalState.checkpoint.previousRunId !== undefined && mayLackSome()) {
    globalState = await readGlobalSuspension(client, 0, globalState.checkpoint.previousRunId);
    controls.unshift(...globalState.controls);
  }
  return controls;
}

/** What was done to all plans during the run, and the suspensions that already stood when it began. */
async function globalEntries(client: Client, { taskQueue, closeTime }: Execution, from: string): Promise<AuditEntry[]> {
  const to = closeTime?.toISOString();
  const controls = await globalControls(client, from);
  const entries = controls
    .filter(({ control }) => (control.taskQueue ?? taskQueue) === taskQueue)
    .map(({ control, ack }): AuditEntry => {
      const { at, verb: event, by, message, until } = control;
      const { accepted, suspensions } = ack;
      return { at, event, by, message, until, accepted, suspensions, detail: `all plans: ${ack.message}` };
    });
  const lifted = entries
    .filter(({ event, at }) => event === 'resume' && at < from)
    .flatMap(({ suspensions = [] }) => suspensions);
  const stood = ({ event, until, suspensions = [] }: AuditEntry): boolean =>
    event === 'suspend' && suspensions.some((id) => !lifted.includes(id)) && (until === undefined || until > from);
  return entries.filter((entry) => (entry.at >= from || stood(entry)) && (to === undefined || entry.at <= to));
}
