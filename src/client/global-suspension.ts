import { type Client, WorkflowNotFoundError } from '@temporalio/client';
import { randomUUID } from 'node:crypto';
import { compactIfLong, openMarker } from '../temporal/global-suspension-compaction.js';
import { type AllPlans, NO_SUSPENSION_OF_ALL, readAllPlans } from '../temporal/global-suspension.js';
import { reject, type ControlPayload, type Receipt } from '../protocol/controls.js';
import { ALL_PLANS_ID, PLAN_WORKFLOW } from '../protocol/ids.js';
import { WAKE_SIGNAL } from '../protocol/messages.js';
import { hasEnded, type PlanStatus } from '../protocol/status.js';
import { inForce, onQueue } from '../protocol/suspensions.js';
import type { ControlResult } from './controls.js';
import { answerOf, type PlanWorkflows, type Scope } from './plan-workflows.js';
import { listPlans } from './status.js';

const WAKES_AT_ONCE = 50;

export async function controlAllPlans(
  plans: PlanWorkflows,
  verb: 'suspend' | 'resume',
  payload: ControlPayload,
  { taskQueue }: Scope,
): Promise<ControlResult> {
  // It has no `at`, so Temporal's clock dates it.
  const sent = { ...payload, at: undefined, requestId: payload.requestId ?? randomUUID(), taskQueue };
  const receipt = await signalMarker(plans.client, verb, sent);
  if (receipt.accepted) await wakePlans(plans.client);

  const overview = await listPlans(plans, { isFresh: verb === 'resume' });
  const running = overview.plans.filter((plan) => !hasEnded(plan));
  const reached = running.filter((plan) => plan.taskQueue === (taskQueue ?? plan.taskQueue));
  const isSuspended = ({ suspensions, taskQueue: queue = '' }: PlanStatus): boolean =>
    inForce(suspensions, Date.now()).some(({ all }) => !all) || onQueue(overview.suspensions, queue).length > 0;
  const namesOf = (some: PlanStatus[]): string[] => some.map(({ name }) => name);
  return {
    ...answerOf(receipt),
    active: reached.flatMap((plan) => plan.active.map((unit) => ({ ...unit, step: `${plan.name}/${unit.step}` }))),
    temporal: plans.temporal,
    taskQueue,
    plans: {
      reached: namesOf(reached),
      elsewhere: namesOf(running.filter((plan) => !reached.includes(plan))),
      suspended: namesOf(reached.filter(isSuspended)),
    },
  };
}

/** The marker is read as of time zero, so that our clock has no say in what has lapsed. */
async function signalMarker(
  client: Client,
  verb: 'suspend' | 'resume',
  payload: { requestId: string },
): Promise<Receipt> {
  for (;;) {
    const marker = await readAllPlans(client, 0);
    if (verb === 'resume' && marker.suspensions.length === 0) return reject(NO_SUSPENSION_OF_ALL);
    await openMarker(client, marker);
    try {
      await client.workflow.getHandle(ALL_PLANS_ID).signal(verb, payload);
    } catch (error) {
      // Someone has compacted it in between.
      if (error instanceof WorkflowNotFoundError) continue;
      throw error;
    }
    const latest = await readAllPlans(client, 0);
    const receipt = await receiptIn(client, latest, payload.requestId);
    await compactIfLong(client, latest);
    return receipt;
  }
}

async function receiptIn(client: Client, latest: AllPlans, requestId: string): Promise<Receipt> {
  const { requestIds, previousRunId } = latest.checkpoint;
  const { controls } = requestIds.includes(requestId) ? await readAllPlans(client, 0, previousRunId) : latest;
  const receipt = controls.find(({ control }) => control.requestId === requestId)?.receipt;
  return (latest.state !== 'ended' && receipt) || reject(`workflow ${ALL_PLANS_ID} was ended meanwhile; send it again`);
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
