import type { Client } from '@temporalio/client';
import { describeSelected, selects } from '../protocol/plan-selector.js';
import type { Labels } from '../protocol/selector.js';
import type { AuditEntry, PlanStatus } from '../protocol/status.js';
import { type GlobalControl, type GlobalSuspension, readGlobalSuspension } from '../temporal/global-suspension.js';
import { auditIn, decodePayload, type HistoryEvent, historyOf } from '../temporal/history.js';
import { terminationOf } from './history-tail.js';
import { memoOf, storedStatus } from './stored-status.js';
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
  const labelSets = [storedStatus(execution).labels];
  while (runId && complete) {
    const events: HistoryEvent[] = await historyOf(client, execution.workflowId, runId);
    complete = events.length > 0;
    batches.unshift(events.flatMap(auditIn));
    labelSets.push(...events.flatMap(labelsIn));
    runId = events[0]?.workflowExecutionStartedEventAttributes?.continuedExecutionRunId;
  }
  const own = [...unreadStart(execution), ...batches.flat(), ...(await terminationEntries(client, execution))];
  const from = batches.flat()[0]?.at ?? execution.startTime.toISOString();
  const entries = [...own, ...(await globalEntries(client, execution, { from, labelSets }))];
  return { entries: entries.sort((a, b) => Date.parse(a.at) - Date.parse(b.at)), complete };
}

/** The labels that the plan has from this event on, if it stores a start or an edit. */
function labelsIn(event: HistoryEvent): (Labels | undefined)[] {
  const status = event.workflowPropertiesModifiedEventAttributes?.upsertedMemo?.fields?.status;
  if (!status || !auditIn(event).some((entry) => entry.event === 'started' || entry.event === 'edit')) return [];
  return [(decodePayload(status, `The status in history event ${String(event.eventId)}`) as PlanStatus).labels];
}

/** The start of a plan that no worker has read, and that so has recorded nothing itself. */
export function unreadStart(execution: Execution): AuditEntry[] {
  const { status, startedBy: by, startMessage: message } = memoOf(execution);
  if (status) return [];
  return [{ at: execution.startTime.toISOString(), event: 'started', by, message, detail: 'not read by any worker' }];
}

export async function terminationEntries(client: Client, execution: Execution): Promise<AuditEntry[]> {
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
export async function globalControls(client: Client, from: string): Promise<GlobalSuspension['controls']> {
  let globalState = await readGlobalSuspension(client, 0);
  if (globalState.missingKey) throw globalState.missingKey;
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

/** The controls that bear on some plans. A `resume` that was accepted does so by what it lifted. */
export function globalEntriesAbout(
  controls: GlobalSuspension['controls'],
  isAbout: (control: GlobalControl) => boolean,
): AuditEntry[] {
  const ofOthers = controls.flatMap(({ control, ack }) =>
    control.verb === 'suspend' && !isAbout(control) ? (ack.suspensions ?? []) : [],
  );
  return controls
    .filter(({ control, ack }) => isAbout(control) && !ack.suspensions?.every((id) => ofOthers.includes(id)))
    .map(({ control, ack }): AuditEntry => {
      const { at, verb: event, by, message, until, selector } = control;
      const { accepted, suspensions } = ack;
      const detail = `${describeSelected(selector)}: ${ack.message}`;
      return { at, event, by, message, until, accepted, suspensions, detail };
    });
}

/**
 * What was done to all plans during the run, and the suspensions that already stood when it began. A selector counts
 * if it matches the labels that the run had at any time.
 */
async function globalEntries(
  client: Client,
  { taskQueue, closeTime }: Execution,
  { from, labelSets }: { from: string; labelSets: (Labels | undefined)[] },
): Promise<AuditEntry[]> {
  const to = closeTime?.toISOString();
  const entries = globalEntriesAbout(
    await globalControls(client, from),
    (control) =>
      (control.taskQueue ?? taskQueue) === taskQueue && labelSets.some((labels) => selects(control.selector, labels)),
  );
  const lifted = entries
    .filter(({ event, at }) => event === 'resume' && at < from)
    .flatMap(({ suspensions = [] }) => suspensions);
  const stood = ({ event, until, suspensions = [] }: AuditEntry): boolean =>
    event === 'suspend' && suspensions.some((id) => !lifted.includes(id)) && (until === undefined || until > from);
  return entries.filter((entry) => (entry.at >= from || stood(entry)) && (to === undefined || entry.at <= to));
}
