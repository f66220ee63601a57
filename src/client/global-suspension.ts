import { type Client, WorkflowNotFoundError } from '@temporalio/client';
import { randomUUID } from 'node:crypto';
import pLimit from 'p-limit';
import { type Ack, type ControlPayload, reject } from '../protocol/controls.js';
import { GLOBAL_SUSPENSION_ID, PLANS_AND_FLEETS } from '../protocol/ids.js';
import { controlSignal, wakeSignal } from '../protocol/messages.js';
import { readPlanSelector } from '../protocol/plan-selector.js';
import { hasEnded, type PlanStatus } from '../protocol/status.js';
import { holding, inForce } from '../protocol/suspensions.js';
import { keylessWorkflowsOf } from '../temporal/client.js';
import { MissingKeyError } from '../temporal/encryption/missing-key.js';
import { keyMismatch } from '../temporal/encryption/worker-keys.js';
import { compactIfKeyIsOld, compactIfLong, startGlobalSuspension } from '../temporal/global-suspension-compaction.js';
import { type GlobalSuspension, nothingToResume, readGlobalSuspension } from '../temporal/global-suspension.js';
import { listWorkflows } from '../temporal/visibility.js';
import { type ControlResult, withDetails } from './controls.js';
import { sentInTheClear, suspendAllInTheClear } from './keyless-suspension.js';
import { type Answer, answerOf, KEYS_WITHIN_MS, type PlanWorkflows } from './plan-workflows.js';
import { isSelected, listPlans, type Selection } from './status.js';

const CALLS_AT_ONCE = 50;
const RUNNING = `${PLANS_AND_FLEETS} AND ExecutionStatus = 'Running'`;

export async function controlAllPlans(
  plans: PlanWorkflows,
  verb: 'suspend' | 'resume',
  payload: ControlPayload,
  { taskQueue, selector: written }: Selection,
): Promise<ControlResult> {
  const selector = written === undefined ? undefined : readPlanSelector(written);
  // It has no `at`, so Temporal's clock dates it.
  const sent = { ...payload, at: undefined, requestId: payload.requestId ?? randomUUID(), taskQueue, selector };
  // Every gate reads this signal, so one under a key that some workers lack would shut theirs for good.
  const mismatch = await keyMismatchOfAnyPlan(plans);
  const withNote = (ack: Ack): Answer =>
    answerOf(mismatch ? { ...ack, message: `${ack.message}; ${sentInTheClear(payload)}. ${mismatch.clause}` } : ack);
  const answer = await signalGlobalSuspension(plans.client, verb, sent, !!mismatch).then(withNote, (error: unknown) => {
    if (!(error instanceof MissingKeyError) || verb !== 'suspend') throw error;
    return suspendAllInTheClear(plans, sent, error);
  });
  if (answer.outcome !== 'rejected') await wakePlans(plans.client);

  const result = { ...answer, active: [], temporal: plans.temporal, taskQueue, selector };
  return answer.missingKey ? result : withDetails(result, () => reachOf(plans, verb, { taskQueue, selector }));
}

/** It only forestalls a mistake, so no suspension fails for it, or waits long. */
async function keyMismatchOfAnyPlan(plans: PlanWorkflows): Promise<MissingKeyError | undefined> {
  async function check(): Promise<void> {
    const queues = new Set<string>();
    for await (const { taskQueue } of listWorkflows(plans.client, RUNNING)) queues.add(taskQueue);
    await pLimit(CALLS_AT_ONCE).map(queues, async (queue) => {
      const mismatch = await keyMismatch(plans.client, queue);
      if (mismatch) throw new MissingKeyError(mismatch);
    });
  }
  return plans.call(check, KEYS_WITHIN_MS).then(
    () => undefined,
    (error: unknown) => (error instanceof MissingKeyError ? error : undefined),
  );
}

async function reachOf(
  plans: PlanWorkflows,
  verb: 'suspend' | 'resume',
  { taskQueue, selector }: Selection,
): Promise<Pick<ControlResult, 'active' | 'plans'>> {
  const overview = await listPlans(plans, { isFresh: verb === 'resume' });
  const running = overview.plans.filter((plan) => !hasEnded(plan));
  const onItsQueue = running.filter((plan) => isSelected(plan, { taskQueue }));
  const reached = onItsQueue.filter((plan) => isSelected(plan, { selector }));
  const isSuspended = (plan: PlanStatus): boolean =>
    inForce(plan.suspensions, Date.now()).some(({ all }) => !all) || holding(overview.suspensions, plan).length > 0;
  // Whoever resumes all plans must also hear of a selector that holds only later ones.
  const heldBy = overview.suspensions.filter(
    (one) =>
      (one.selector !== undefined && (selector ?? taskQueue) === undefined) ||
      reached.some((plan) => holding([one], plan).length > 0),
  );
  const namesOf = (some: PlanStatus[]): string[] => some.map(({ name }) => name);
  return {
    active: reached.flatMap((plan) => plan.active.map((unit) => ({ ...unit, step: `${plan.name}/${unit.step}` }))),
    plans: {
      reached: namesOf(reached),
      elsewhere: namesOf(running.filter((plan) => !onItsQueue.includes(plan))),
      unmatched: selector === undefined ? undefined : namesOf(onItsQueue.filter((plan) => !reached.includes(plan))),
      suspended: namesOf(reached.filter(isSuspended)),
      heldBy: verb === 'resume' && heldBy.length > 0 ? heldBy : undefined,
    },
  };
}

/** Signals the global suspension. It is read as of time zero, so that our clock does not decide what has expired. */
async function signalGlobalSuspension(
  client: Client,
  verb: 'suspend' | 'resume',
  payload: { requestId: string; selector?: string; message?: string },
  inTheClear: boolean,
): Promise<Ack> {
  const [workflows, sent] = inTheClear
    ? [keylessWorkflowsOf(client), { ...payload, message: undefined }]
    : [client.workflow, payload];
  for (;;) {
    const globalState = await readGlobalSuspension(client, 0);
    if (verb === 'resume' && globalState.suspensions.length === 0) return nothingToResume(payload.selector);
    if (!inTheClear) await compactIfKeyIsOld(client, globalState);
    await startGlobalSuspension(client, globalState);
    try {
      await workflows.getHandle(GLOBAL_SUSPENSION_ID).signal(controlSignal(verb), sent);
    } catch (error) {
      // Someone has compacted it in between.
      if (error instanceof WorkflowNotFoundError) continue;
      throw error;
    }
    const latest = await readGlobalSuspension(client, 0);
    const ack = await ackIn(client, latest, payload.requestId);
    if (!inTheClear) await compactIfLong(client, latest);
    return ack;
  }
}

async function ackIn(client: Client, latest: GlobalSuspension, requestId: string): Promise<Ack> {
  const { requestIds, previousRunId } = latest.checkpoint;
  const { controls } = requestIds.includes(requestId) ? await readGlobalSuspension(client, 0, previousRunId) : latest;
  const ack = controls.find(({ control }) => control.requestId === requestId)?.ack;
  return (
    (latest.state !== 'ended' && ack) || reject(`workflow ${GLOBAL_SUSPENSION_ID} was ended meanwhile; send it again`)
  );
}

/** Only for prompt status and resumption: every unit reads the global suspension itself before it disrupts anything. */
async function wakePlans(client: Client): Promise<void> {
  const ids: string[] = [];
  for await (const { workflowId } of listWorkflows(client, RUNNING)) ids.push(workflowId);
  while (ids.length > 0) {
    await Promise.allSettled(
      ids.splice(0, CALLS_AT_ONCE).map((id) => client.workflow.getHandle(id).signal(wakeSignal)),
    );
  }
}
