import { WorkflowExecutionAlreadyStartedError } from '@temporalio/client';
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { RUN_HAS_ENDED } from '../protocol/controls.js';
import { UsageError, TidegateError } from '../protocol/errors.js';
import { isFleetDocument } from '../protocol/fleet.js';
import { DEFAULT_TASK_QUEUE, FLEET_WORKFLOW, fleetWorkflowId, PLAN_WORKFLOW, planWorkflowId } from '../protocol/ids.js';
import { editSignal, type EditPayload } from '../protocol/messages.js';
import type { PlanMemo } from '../protocol/status.js';
import type { Answer, Outcome, PlanWorkflows } from './plan-workflows.js';
import { isRunning } from './stored-status.js';

const EDIT_WITHIN_MS = 60_000;

export interface StartOptions {
  by?: string;
  /** Why, for the audit trail. */
  message?: string;
  /** The folder of the plan's file. With it, `apply` knows the same file in another checkout. */
  folder?: string;
  /** A plan that names another in `spec.taskQueue`, or is running on another, is refused. */
  taskQueue?: string;
  /** In place of `taskQueue`, for a plan that names none. */
  defaultTaskQueue?: string;
  requestId?: string;
  /** For a caller that brings its own worker: the edit is with Temporal, and its answer is awaited next. */
  onEditSent?: () => Promise<void>;
  /** Likewise: the plan is being aborted, and its end is awaited next. */
  onAborting?: () => void;
}

export interface StartResult {
  name: string;
  /** `started`, or what became of the edit of a plan that was running already. */
  outcome: 'started' | Outcome;
  message: string;
}

export async function startPlan(plans: PlanWorkflows, document: unknown, options: StartOptions): Promise<StartResult> {
  const name = nameIn(document);
  const { requestId } = options;
  const taskQueue = wantedQueue(document, options);
  const started = { name, outcome: 'started', message: 'started' } as const;
  if (requestId && (await plans.describe(name))?.memo?.startRequest === requestId) return started;
  // If the run ends in between, the next round begins a new one.
  while (!(await startRun(plans, document, options))) {
    requireSameQueue(name, await runningQueueOf(plans, name), taskQueue);
    const answer = await editRun(plans, document, options);
    if (!answer) continue;
    if (answer.message !== RUN_HAS_ENDED) return { name, ...answer };
    options.onAborting?.();
    await untilEnded(plans, name);
  }
  return started;
}

/** False if the plan is running already. */
export async function startRun(plans: PlanWorkflows, document: unknown, options: StartOptions): Promise<boolean> {
  const name = nameIn(document);
  const { by, message, folder, requestId } = options;
  const sender = { startedBy: by, startMessage: message, startRequest: requestId, folder };
  const isFleet = isFleetDocument(document);
  const workflowId = (isFleet ? fleetWorkflowId : planWorkflowId)(name);
  const namesake = await plans.describe(name);
  if (namesake && isRunning(namesake)) requireSameKind(document, namesake);
  const taskQueue = wantedQueue(document, options) ?? DEFAULT_TASK_QUEUE;
  await plans.requireSharedKey(namesake && isRunning(namesake) ? namesake.taskQueue : taskQueue);
  const start = (): Promise<unknown> =>
    plans.client.workflow.start(isFleet ? FLEET_WORKFLOW : PLAN_WORKFLOW, {
      workflowId,
      taskQueue,
      args: [document],
      memo: { ...metadataMemo(document), ...Object.fromEntries(Object.entries(sender).filter(([, text]) => text)) },
      staticSummary: `Upgrade ${isFleet ? 'fleet' : 'plan'} ${name}`,
    });
  return (await plans.unless(WorkflowExecutionAlreadyStartedError, start)) !== undefined;
}

/** Undefined if the run has ended. */
export async function editRun(
  plans: PlanWorkflows,
  document: unknown,
  options: StartOptions,
): Promise<Answer | undefined> {
  const name = nameIn(document);
  const { by, message, folder, requestId = randomUUID() } = options;
  const edit = { document, by, message, folder, requestId } satisfies EditPayload;
  if (!(await plans.signal(name, editSignal, edit))) return undefined;
  await options.onEditSent?.();
  return plans.ack(name, requestId, { withinMs: EDIT_WITHIN_MS });
}

export async function runningQueueOf(plans: PlanWorkflows, name: string): Promise<string | undefined> {
  const execution = await plans.describe(name);
  return execution && isRunning(execution) ? execution.taskQueue : undefined;
}

/** Undefined if neither the plan nor its sender names one. */
export function wantedQueue(document: unknown, { taskQueue, defaultTaskQueue }: StartOptions): string | undefined {
  const named = textOf((document as { spec?: { taskQueue?: unknown } } | null | undefined)?.spec?.taskQueue);
  if (named === undefined || named === (taskQueue ?? named)) return named ?? taskQueue ?? defaultTaskQueue;
  throw new UsageError(
    `Plan ${nameIn(document)} names the task queue ${named} in spec.taskQueue, not ${taskQueue}, so nothing was done. Leave out --task-queue, or correct the plan.`,
  );
}

/** Plans and fleets share their names, so neither can be started while the other runs. */
export function requireSameKind(document: unknown, running: { workflowId: string }): void {
  const [name, isFleet] = [nameIn(document), isFleetDocument(document)];
  if (isFleet === (running.workflowId === fleetWorkflowId(name))) return;
  throw new UsageError(
    `A ${isFleet ? 'plan' : 'fleet'} called ${name} is running, so nothing was done. Give this file another metadata.name, or abort that run first.`,
  );
}

export function requireSameQueue(name: string, running: string | undefined, wanted: string | undefined): void {
  if (running === undefined || running === (wanted ?? running)) return;
  throw new UsageError(
    `Plan ${name} is running on task queue ${running}, not ${wanted}, so nothing was done. Give the plan for ${wanted} another metadata.name, or abort that run first.`,
  );
}

export async function untilEnded(plans: PlanWorkflows, name: string): Promise<void> {
  for (const deadline = Date.now() + EDIT_WITHIN_MS; await runningQueueOf(plans, name); await sleep(200)) {
    if (Date.now() > deadline)
      throw new TidegateError(
        `Plan ${name} is being aborted, and waits for an upgrade. Start it again once it has ended.`,
      );
  }
}

/** The document has not been validated here, and a number in it means its text. */
function metadataMemo(document: unknown): Pick<PlanMemo, 'metadata'> {
  const { metadata } = document as { metadata: Record<string, unknown> };
  const [labels, annotations] = [metadata.labels, metadata.annotations].map((written) => {
    if (typeof written !== 'object' || written === null) return undefined;
    return Object.fromEntries(Object.entries(written).map(([name, value]) => [name, String(value)]));
  });
  return (labels ?? annotations) ? { metadata: { labels, annotations } } : {};
}

export function nameIn(document: unknown): string {
  const name = textOf((document as { metadata?: { name?: unknown } } | null | undefined)?.metadata?.name);
  if (name === undefined) throw new UsageError('The plan has no metadata.name. Give it one.');
  return name;
}

function textOf(value: unknown): string | undefined {
  return typeof value === 'string' || typeof value === 'number' ? String(value) : undefined;
}
