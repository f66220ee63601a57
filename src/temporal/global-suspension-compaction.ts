import type { Client } from '@temporalio/client';
import { WorkflowExecutionAlreadyStartedError, WorkflowNotFoundError } from '@temporalio/common';
import { codecOf } from './encryption/codec.js';
import { type GlobalSuspension, type Checkpoint, COMPACTED, readGlobalSuspension } from './global-suspension.js';
import { GLOBAL_SUSPENSION_ID } from '../protocol/ids.js';

/** The task queue of the global suspension. No worker polls it. */
const UNPOLLED_QUEUE = 'tidegate-markers';
/** The history length at which it is compacted: every permit reads all of it. */
const MAX_CONTROLS = 50;

/** Starts the global suspension's next run unless one is open, carrying over what a compacted one holds. */
export async function startGlobalSuspension(client: Client, globalState: GlobalSuspension): Promise<void> {
  if (globalState.state === 'open') return;
  try {
    await client.workflow.start('allPlansMarker', {
      workflowId: GLOBAL_SUSPENSION_ID,
      taskQueue: UNPOLLED_QUEUE,
      args: globalState.state === 'compacted' ? [checkpointOf(globalState)] : [],
      staticSummary: 'Holds the suspensions of all plans',
      staticDetails:
        'No worker is meant to run this workflow: its input and signals are its state. Terminating it resumes every plan.',
    });
  } catch (error) {
    if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
  }
}

export async function compactIfLong(client: Client, { state, controls, runId }: GlobalSuspension): Promise<void> {
  if (state === 'compacted' || (state === 'open' && controls.length >= MAX_CONTROLS)) await compact(client, runId);
}

/**
 * A run may last for years, and every gate needs all of its keys. Its successor needs only our first. Only people's
 * controls do this: workers in mid-rotation would take turns for ever.
 */
export async function compactIfKeyIsOld(client: Client, { state, keyIds, runId }: GlobalSuspension): Promise<void> {
  const [first] = codecOf(client).keyIds;
  if (state === 'open' && keyIds.some((id) => id !== first)) await compact(client, runId);
}

/** The run is terminated before it is read for the last time, so no signal can fall between it and its successor. */
async function compact(client: Client, runId: string | undefined): Promise<void> {
  try {
    await client.workflow.getHandle(GLOBAL_SUSPENSION_ID, runId).terminate(COMPACTED);
  } catch (error) {
    if (!(error instanceof WorkflowNotFoundError)) throw error;
  }
  // As of time zero, so that a wrong clock here drops no timed suspension.
  const latest = await readGlobalSuspension(client, 0);
  if (latest.state === 'compacted') await startGlobalSuspension(client, latest);
}

function checkpointOf({ suspensions, controls, checkpoint, runId }: GlobalSuspension): Checkpoint {
  const requestIds = controls.slice(-MAX_CONTROLS).flatMap(({ control }) => control.requestId ?? []);
  return { suspensions, count: checkpoint.count + controls.length, requestIds, previousRunId: runId };
}
