import { type WorkflowExecutionDescription, WorkflowNotFoundError } from '@temporalio/client';
import { randomUUID } from 'node:crypto';
import { type ControlPayload, OVERRIDE_LASTS_MS, reject, RUN_HAS_ENDED, type Verb } from '../protocol/controls.js';
import { parseDuration } from '../protocol/duration.js';
import { UsageError } from '../protocol/errors.js';
import { controlSignal, wakeSignal } from '../protocol/messages.js';
import type { ActiveStatus, PlanStatus } from '../protocol/status.js';
import { namesStep, type Suspension } from '../protocol/suspensions.js';
import { MissingKeyError } from '../temporal/encryption/missing-key.js';
import { timeOf } from '../temporal/history.js';
import { unhandledControls } from '../temporal/unhandled-controls.js';
import { ABORTED_UNTOUCHED, lastEventOf } from './history-tail.js';
import { suspendPlanInTheClear } from './keyless-suspension.js';
import { type AckTimeouts, type Answer, answerOf, type PlanWorkflows, type Scope } from './plan-workflows.js';
import { readStatus } from './status.js';
import { isRunning, memoOf, planNameOf, storedStatus } from './stored-status.js';
import type { Execution } from './workers.js';

/** Even a busy worker takes a task at once, so someone who suspends a plan with a dead worker hears after one query. */
const ACK_TIMEOUTS: AckTimeouts = { withinMs: 20_000, takesTaskWithinMs: 2000 };

/** The answer to a control, and what the control reached. */
export interface ControlResult extends Answer, Pick<PlanStatus, 'temporal' | 'taskQueue' | 'cluster'> {
  /** When the suspension or override of one plan lapses. */
  until?: string;
  /** What is still running. */
  active: ActiveStatus[];
  /** For all plans, or a selector. */
  plans?: Reach;
  selector?: string;
}

/** The unfinished plans, by what a control of many has to do with them. */
export interface Reach {
  reached: string[];
  /** On other task queues. */
  elsewhere: string[];
  /** With a selector: those with other labels. */
  unmatched?: string[];
  /** Those reached that are suspended now, which after a `resume` means still. */
  suspended: string[];
  /** After a `resume`: the suspensions of all plans, or by selector, that still hold what it was meant for. */
  heldBy?: Suspension[];
}

type Sent = ControlPayload & { at: string; requestId: string };

type Request = { name: string; verb: Verb; payload: ControlPayload } & Scope;

export async function controlPlan(plans: PlanWorkflows, request: Request): Promise<ControlResult> {
  let execution: WorkflowExecutionDescription;
  try {
    execution = await plans.execution(request.name, request);
    if (isRunning(execution)) await plans.requireSharedKey(execution.taskQueue);
  } catch (error) {
    if (!(error instanceof MissingKeyError) || request.verb !== 'suspend') throw error;
    return { ...(await suspendPlanInTheClear(plans, request, error)), active: [], temporal: plans.temporal };
  }
  return sendControl(plans, execution, request);
}

async function sendControl(
  plans: PlanWorkflows,
  execution: WorkflowExecutionDescription,
  { name, verb, payload }: Request,
): Promise<ControlResult> {
  const before = storedStatus(execution);
  const target = { temporal: plans.temporal, taskQueue: before.taskQueue, cluster: before.cluster };
  if (payload.step !== undefined && verb !== 'resume')
    requireStep(before.omitted ? await readStatus(plans, execution) : before, payload.step);

  const sent = await stamped(plans, execution, verb, payload);
  if (!(await plans.signal(name, controlSignal(verb), sent)))
    return { ...answerOf(reject(RUN_HAS_ENDED)), active: [], ...target };
  if (verb === 'abort' && (await abortIfUntouched(plans, execution, sent))) {
    return { outcome: 'accepted', message: 'aborted; no worker had touched it', active: [], ...target };
  }
  const answer = await plans.ack(name, sent.requestId, ACK_TIMEOUTS);
  const result = { ...answer, active: before.active, ...target, until: sent.until };
  if (answer.outcome === 'queued') return result;
  return withDetails(result, async () => ({ active: (await readStatus(plans, await plans.execution(name))).active }));
}

/** Adds what is read after a control. A missing key is told in the message, since an error would hide that the control stands. */
export async function withDetails(
  result: ControlResult,
  read: () => Promise<Partial<ControlResult>>,
): Promise<ControlResult> {
  try {
    return { ...result, ...(await read()) };
  } catch (error) {
    if (!(error instanceof MissingKeyError)) throw error;
    return { ...result, message: `${result.message}. ${error.clause}`, missingKey: true };
  }
}

/** Where the steps are not all known, the plan itself decides. */
function requireStep({ name, steps, waves, omitted }: PlanStatus, step: string): void {
  if (omitted || steps.length === 0 || steps.some((known) => namesStep(step, known.name))) return;
  const names = steps.map((known) => known.name).join(', ');
  const [noun, part] = waves ? ['Fleet', 'wave'] : ['Plan', 'step'];
  throw new UsageError(`${noun} ${name} has no ${part} ${step}, so nothing was sent. Its ${part}s: ${names}.`);
}

/** A control that lapses is dated by Temporal's clock, since ours may be wrong, and a worker may see it only much later. */
async function stamped(plans: PlanWorkflows, execution: Execution, verb: Verb, payload: ControlPayload): Promise<Sent> {
  const requestId = payload.requestId ?? randomUUID();
  const isTimed = verb === 'override' || (payload.for ?? payload.until) !== undefined;
  const now = (isTimed ? await temporalTime(plans, execution) : undefined) ?? Date.now();
  const sent = { ...payload, at: new Date(now).toISOString(), requestId };
  const byDefault = verb === 'override' && payload.until === undefined ? OVERRIDE_LASTS_MS : undefined;
  const lastsMs = typeof payload.for === 'string' ? parseDuration(payload.for) : byDefault;
  return lastsMs ? { ...sent, for: undefined, until: new Date(now + lastsMs).toISOString() } : sent;
}

/** No call returns Temporal's time, but it dates every signal. */
async function temporalTime(plans: PlanWorkflows, { workflowId }: Execution): Promise<number | undefined> {
  if (!(await plans.signal(planNameOf({ workflowId }), wakeSignal))) return undefined;
  const last = await plans.call(() => lastEventOf(plans.client, { workflowId }));
  return last && timeOf(last);
}

/** The abort has been signalled first, so a worker that takes the plan in between starts nothing. */
async function abortIfUntouched(
  plans: PlanWorkflows,
  execution: Execution,
  { step, unit, occasion: waitId }: Sent,
): Promise<boolean> {
  if (memoOf(execution).status || (step ?? unit ?? waitId) !== undefined) return false;
  if ((await plans.call(() => unhandledControls(plans.client, execution))).since) return false;
  const handle = plans.client.workflow.getHandle(execution.workflowId, execution.runId);
  return (await plans.unless(WorkflowNotFoundError, () => handle.terminate(ABORTED_UNTOUCHED))) !== undefined;
}
