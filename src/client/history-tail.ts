import type { Client } from '@temporalio/client';
import type { Control } from '../protocol/controls.js';
import type { PlanStatus } from '../protocol/status.js';
import { controlIn, type HistoryEvent, newestFirst, timeOf } from '../temporal/history.js';
import type { Execution } from './workers.js';

// The last events of a plan's history, which tell what its memo cannot.

export const ABORTED_UNTOUCHED = 'Aborted before any worker had touched it';

type RunId = Pick<Execution, 'workflowId'> & { runId?: string };

export async function lastEventOf(client: Client, run: RunId): Promise<HistoryEvent | undefined> {
  for await (const event of newestFirst(client, run, 1)) return event;
  return undefined;
}

/** The controls after the last workflow task, and when that was, if there has been one. */
export async function unhandledControls(client: Client, run: RunId): Promise<{ controls: Control[]; since?: Date }> {
  const controls: Control[] = [];
  for await (const event of newestFirst(client, run, 50)) {
    if (event.workflowTaskCompletedEventAttributes) return { controls, since: new Date(timeOf(event)) };
    controls.unshift(...controlIn(event));
  }
  return { controls };
}

export interface Termination {
  by?: string;
  reason?: string;
  /** Set if this was the `abort` of a plan that no worker had touched. */
  abort?: PlanStatus['abort'];
}

/** Undefined unless the run was terminated. */
export async function terminationOf(client: Client, run: RunId): Promise<Termination | undefined> {
  const terminated = (await lastEventOf(client, run))?.workflowExecutionTerminatedEventAttributes;
  if (!terminated) return undefined;
  const [by, reason] = [terminated.identity || undefined, terminated.reason || undefined];
  const queued = reason === ABORTED_UNTOUCHED ? (await unhandledControls(client, run)).controls : [];
  const abort = queued.findLast(({ verb }) => verb === 'abort');
  return { by, reason, abort: abort && { by: abort.by, at: abort.at, message: abort.message } };
}
