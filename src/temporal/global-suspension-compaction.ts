import type { Client } from '@temporalio/client';
import { WorkflowExecutionAlreadyStartedError, WorkflowNotFoundError } from '@temporalio/common';
import { type AllPlans, type Checkpoint, COMPACTED, readAllPlans } from './global-suspension.js';
import { ALL_PLANS_ID } from '../protocol/ids.js';

/** Nothing polls this queue: see all-plans.ts. */
const MARKER_QUEUE = 'tidegate-markers';
/** Every permit reads the marker's whole history, so it is kept this short. */
const MOST_CONTROLS = 50;

/** Starts the marker's next run unless one is open, carrying over what a compacted one holds. */
export async function openMarker(client: Client, marker: AllPlans): Promise<void> {
  if (marker.state === 'open') return;
  try {
    await client.workflow.start('allPlansMarker', {
      workflowId: ALL_PLANS_ID,
      taskQueue: MARKER_QUEUE,
      args: marker.state === 'compacted' ? [checkpointOf(marker)] : [],
      staticSummary: 'Holds the suspensions of all plans',
      staticDetails:
        'No worker is meant to run this workflow: its input and signals are its state. Terminating it resumes every plan.',
    });
  } catch (error) {
    if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
  }
}

/** The run is terminated before it is read for the last time, so no signal can fall between it and its successor. */
export async function compactIfLong(client: Client, { state, controls, runId }: AllPlans): Promise<void> {
  if (state === 'ended' || (state === 'open' && controls.length < MOST_CONTROLS)) return;
  try {
    await client.workflow.getHandle(ALL_PLANS_ID, runId).terminate(COMPACTED);
  } catch (error) {
    if (!(error instanceof WorkflowNotFoundError)) throw error;
  }
  // As of time zero, so that a wrong clock here drops no timed suspension.
  const latest = await readAllPlans(client, 0);
  if (latest.state === 'compacted') await openMarker(client, latest);
}

function checkpointOf({ suspensions, controls, checkpoint, runId }: AllPlans): Checkpoint {
  const requestIds = controls.slice(-MOST_CONTROLS).flatMap(({ control }) => control.requestId ?? []);
  return { suspensions, count: checkpoint.count + controls.length, requestIds, previousRunId: runId };
}
