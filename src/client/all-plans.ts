import type { Client } from '@temporalio/client';
import { readAllPlans } from '../protocol/all-plans.js';
import { reject, type ControlPayload, type Receipt } from '../protocol/controls.js';
import { ALL_PLANS_ID, PLAN_WORKFLOW } from '../protocol/ids.js';
import { WAKE_SIGNAL } from '../protocol/messages.js';

/** Nothing polls this queue: see protocol/all-plans.ts. */
const MARKER_QUEUE = 'tidegate-markers';
const WAKES_AT_ONCE = 50;

export async function controlAllPlans(
  client: Client,
  verb: 'suspend' | 'resume',
  payload: ControlPayload,
): Promise<Receipt> {
  const isVain = verb === 'resume' && (await readAllPlans(client, Date.now())).suspensions.length === 0;
  if (isVain)
    return reject('there is no suspension of all plans; a plan that was suspended by name is resumed by name');
  await client.workflow.signalWithStart('allPlansMarker', {
    workflowId: ALL_PLANS_ID,
    taskQueue: MARKER_QUEUE,
    staticSummary: 'Holds the suspensions of all plans',
    staticDetails:
      'No worker is meant to run this workflow: its signals are its state. Terminating it resumes every plan.',
    signal: verb,
    signalArgs: [payload],
  });
  await wakePlans(client);
  const { controls } = await readAllPlans(client, Date.now());
  const answer = controls.find(({ control }) => control.requestId === payload.requestId);
  return answer?.receipt ?? reject(`workflow ${ALL_PLANS_ID} was ended meanwhile; send it again`);
}

/** Only for prompt status and prompt resumption: every unit reads the marker itself before it disrupts anything. */
async function wakePlans(client: Client): Promise<void> {
  const ids: string[] = [];
  const query = `WorkflowType = '${PLAN_WORKFLOW}' AND ExecutionStatus = 'Running'`;
  for await (const { workflowId } of client.workflow.list({ query })) ids.push(workflowId);
  while (ids.length > 0) {
    await Promise.allSettled(
      ids.splice(0, WAKES_AT_ONCE).map((id) => client.workflow.getHandle(id).signal(WAKE_SIGNAL)),
    );
  }
}
