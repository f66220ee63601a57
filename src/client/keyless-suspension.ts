import { WorkflowNotFoundError } from '@temporalio/client';
import type { ControlPayload } from '../protocol/controls.js';
import { fleetWorkflowId, GLOBAL_SUSPENSION_ID, planWorkflowId } from '../protocol/ids.js';
import { controlSignal } from '../protocol/messages.js';
import { keylessWorkflowsOf } from '../temporal/client.js';
import { isRunning } from '../temporal/describe.js';
import type { MissingKeyError } from '../temporal/encryption/missing-key.js';
import { type Answer, type PlanWorkflows, requireInScope, type Scope } from './plan-workflows.js';

// Whoever lacks a key can still stop an upgrade, as the web UI can: by a signal in the clear, which every worker reads.

/** Throws `missing` if the plan is not running, or if only a step is meant, whose name cannot be checked. */
export async function suspendPlanInTheClear(
  plans: PlanWorkflows,
  { name, payload, ...scope }: { name: string; payload: ControlPayload } & Scope,
  missing: MissingKeyError,
): Promise<Answer> {
  for (const id of payload.step === undefined ? [planWorkflowId(name), fleetWorkflowId(name)] : []) {
    const handle = keylessWorkflowsOf(plans.client).getHandle(id);
    const execution = await plans.unless(WorkflowNotFoundError, () => handle.describe());
    if (!execution || !isRunning(execution)) continue;
    requireInScope(name, execution, scope);
    return send(plans, id, payload, missing);
  }
  throw missing;
}

export function suspendAllInTheClear(
  plans: PlanWorkflows,
  payload: ControlPayload,
  missing: MissingKeyError,
): Promise<Answer> {
  return send(plans, GLOBAL_SUSPENSION_ID, payload, missing);
}

export function sentInTheClear({ message }: ControlPayload): string {
  return `it was sent in the clear${message === undefined ? '' : ', and so without its message'}`;
}

async function send(
  plans: PlanWorkflows,
  workflowId: string,
  { message, ...payload }: ControlPayload,
  missing: MissingKeyError,
): Promise<Answer> {
  const handle = keylessWorkflowsOf(plans.client).getHandle(workflowId);
  const signal = (): Promise<boolean> => handle.signal(controlSignal('suspend'), payload).then(() => true);
  if (!(await plans.unless(WorkflowNotFoundError, signal))) throw missing;
  return { outcome: 'queued', message: `${sentInTheClear({ message })}. ${missing.clause}`, missingKey: true };
}
