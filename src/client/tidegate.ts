import { Client, Connection, WorkflowExecutionAlreadyStartedError, WorkflowNotFoundError } from '@temporalio/client';
import type { WorkflowExecutionDescription } from '@temporalio/client';
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { readAllPlans } from '../protocol/all-plans.js';
import { reject, RUN_HAS_ENDED, type ControlPayload, type Receipt, type Verb } from '../protocol/controls.js';
import { BadInput, Problem } from '../protocol/errors.js';
import { DEFAULT_TASK_QUEUE, PLAN_WORKFLOW, planWorkflowId } from '../protocol/ids.js';
import { EDIT_SIGNAL, RECEIPT_QUERY, STATUS_QUERY, type EditPayload } from '../protocol/messages.js';
import type { ActiveStatus, PlanStatus } from '../protocol/status.js';
import { namesStep, type Suspension } from '../protocol/suspensions.js';
import { controlAllPlans } from './all-plans.js';
import { readAudit, type AuditTrail } from './audit.js';
import type { ControlRequest } from './grammar.js';
import { withPulse } from './pulse.js';
import { isRunning, statusWithoutWorker, storedStatus, workerReason } from './stored-status.js';
import type { TemporalTarget } from './target.js';
import { explain, retries } from './temporal-errors.js';
import { askWorker, mayHaveWorker, type Execution } from './workers.js';

const CALL_WITHIN_MS = 8000;
const LONG_CALL_WITHIN_MS = 120_000;
const STATUS_WITHIN_MS = 1900;
const RECEIPT_WITHIN_MS = 5000;
const EDIT_WITHIN_MS = 60_000;

/** `queued`: Temporal has it, but no worker has judged it yet. A queued `suspend` already holds. */
export type Outcome = 'accepted' | 'rejected' | 'queued';

export interface ControlResult {
  outcome: Outcome;
  message: string;
  /** What is still running. */
  active: ActiveStatus[];
}

export interface StartOptions {
  by?: string;
  taskQueue?: string;
  requestId?: string;
}

export interface StartResult {
  name: string;
  /** `started`, or what became of the edit of a plan that was running already. */
  outcome: 'started' | Outcome;
  message: string;
}

export interface Overview {
  plans: PlanStatus[];
  /** The suspensions of all plans. */
  suspensions: Suspension[];
}

/** The typed client, on which the CLI and chat are built. Every call has a deadline. */
export class Tidegate {
  readonly temporal: Client;

  /** Connects on first use. `isEmbedded` only changes the remedies that are suggested. */
  constructor(
    readonly target: TemporalTarget,
    private readonly isEmbedded = false,
  ) {
    const connection = Connection.lazy({ ...target.connection, interceptors: [retries()] });
    this.temporal = new Client({ connection, namespace: target.namespace });
  }

  close(): Promise<void> {
    return this.temporal.connection.close();
  }

  /** Fails, saying why, unless Temporal answers and has our namespace. */
  async ping(): Promise<void> {
    await this.call(() => mayHaveWorker(this.temporal, DEFAULT_TASK_QUEUE));
  }

  /** Starts the plan, or edits it if it is running. A request that is repeated with its `requestId` acts once. */
  async start(document: unknown, options: StartOptions = {}): Promise<StartResult> {
    const name = nameIn(document);
    const { by, taskQueue = DEFAULT_TASK_QUEUE, requestId } = options;
    const started = { name, outcome: 'started', message: 'started' } as const;
    if (requestId && (await this.describe(name))?.memo?.startRequest === requestId) return started;
    const workflowId = planWorkflowId(name);
    const start = {
      workflowId,
      taskQueue,
      args: [document],
      memo: { ...(by && { startedBy: by }), ...(requestId && { startRequest: requestId }) },
      staticSummary: `Upgrade plan ${name}`,
    };
    for (;;) {
      if (
        await this.unless(WorkflowExecutionAlreadyStartedError, () =>
          this.temporal.workflow.start(PLAN_WORKFLOW, start),
        )
      ) {
        return started;
      }
      const edit = { document, by, requestId: requestId ?? randomUUID() } satisfies EditPayload;
      // If the run has ended in between, the next round begins a new one.
      if (!(await this.signal(name, EDIT_SIGNAL, edit))) continue;
      const answer = await this.receipt(name, edit.requestId, EDIT_WITHIN_MS);
      if (answer.message !== RUN_HAS_ENDED) return { name, ...answer };
      await this.untilEnded(name);
    }
  }

  /** From the plan itself if a worker answers in time, and otherwise from what it has stored. */
  async status(name: string, withinMs = STATUS_WITHIN_MS): Promise<PlanStatus> {
    const execution = await this.execution(name);
    if (!isRunning(execution)) return this.endedStatus(execution);
    const live = (await this.hasWorker(execution.taskQueue))
      ? await askWorker<PlanStatus>(this.temporal, execution, { name: STATUS_QUERY, withinMs })
      : undefined;
    if (live) return withPulse(live.answer, execution);
    const latest = await this.execution(name);
    if (!isRunning(latest)) return this.endedStatus(latest);
    return withPulse(await this.call(() => statusWithoutWorker(this.temporal, latest, this.isEmbedded)), latest);
  }

  /** The latest run of every plan, or of those on one task queue. From the memos, which Temporal lists with a short lag. */
  list(options: { taskQueue?: string; withinMs?: number } = {}): Promise<Overview> {
    return this.call(async () => {
      const latest = new Map<string, Execution>();
      const query = `WorkflowType = '${PLAN_WORKFLOW}' AND ExecutionStatus != 'ContinuedAsNew'`;
      for await (const execution of this.temporal.workflow.list({ query })) {
        const known = latest.get(execution.workflowId);
        if (execution.workflowId.startsWith('plan/') && !(known && known.startTime > execution.startTime))
          latest.set(execution.workflowId, execution);
      }
      const polled = new Map<string, boolean>();
      const plans: PlanStatus[] = [];
      for (const execution of latest.values()) {
        const { taskQueue } = execution;
        if (taskQueue !== (options.taskQueue ?? taskQueue)) continue;
        if (isRunning(execution) && !polled.has(taskQueue))
          polled.set(taskQueue, await mayHaveWorker(this.temporal, taskQueue));
        const isServed = !isRunning(execution) || polled.get(taskQueue);
        plans.push(
          isServed ? storedStatus(execution) : await statusWithoutWorker(this.temporal, execution, this.isEmbedded),
        );
      }
      const { suspensions } = await readAllPlans(this.temporal, Date.now());
      return { plans: plans.sort((a, b) => a.name.localeCompare(b.name)), suspensions };
    }, options.withinMs ?? LONG_CALL_WITHIN_MS);
  }

  async control(name: string, verb: Verb, payload: ControlPayload = {}): Promise<ControlResult> {
    const before = storedStatus(await this.execution(name));
    if (payload.step !== undefined && verb !== 'resume')
      requireStep(before.omitted ? await this.status(name) : before, payload.step);
    const sent = stamped(payload);
    if (!(await this.signal(name, verb, sent))) {
      return { ...outcomeOf(reject(RUN_HAS_ENDED)), active: [] };
    }
    const answer = await this.receipt(name, sent.requestId, RECEIPT_WITHIN_MS);
    const { active } = answer.outcome === 'queued' ? before : await this.status(name);
    return { ...answer, active };
  }

  /** Suspends or resumes every plan in the namespace, those that start later included. Needs no worker. */
  async controlAll(verb: 'suspend' | 'resume', payload: ControlPayload = {}): Promise<ControlResult> {
    await this.ping();
    const receipt = await this.call(() => controlAllPlans(this.temporal, verb, stamped(payload)), LONG_CALL_WITHIN_MS);
    const { plans } = await this.list();
    const active = plans.flatMap((plan) => plan.active.map((unit) => ({ ...unit, step: `${plan.name}/${unit.step}` })));
    return { ...outcomeOf(receipt), active };
  }

  /** Sends a control as `readControlRequest` has read it. */
  send({ plan, verb, payload }: ControlRequest): Promise<ControlResult> {
    if (plan !== undefined) return this.control(plan, verb, payload);
    if (verb === 'suspend' || verb === 'resume') return this.controlAll(verb, payload);
    throw new BadInput(`${verb} takes a plan's name.`);
  }

  async history(name: string): Promise<AuditTrail> {
    const execution = await this.execution(name);
    return { name, ...(await this.call(() => readAudit(this.temporal, execution), LONG_CALL_WITHIN_MS)) };
  }

  /** The task queue of the plan's run, if it is running. */
  async taskQueueOf(name: string): Promise<string | undefined> {
    const execution = await this.describe(name);
    return execution && isRunning(execution) ? execution.taskQueue : undefined;
  }

  hasWorker(taskQueue: string): Promise<boolean> {
    return this.call(() => mayHaveWorker(this.temporal, taskQueue));
  }

  private async untilEnded(name: string): Promise<void> {
    for (const deadline = Date.now() + EDIT_WITHIN_MS; await this.taskQueueOf(name); await sleep(200)) {
      if (Date.now() > deadline)
        throw new Problem(`Plan ${name} is being aborted, and waits for an upgrade. Start it again once it has ended.`);
    }
  }

  private describe(name: string): Promise<WorkflowExecutionDescription | undefined> {
    return this.unless(WorkflowNotFoundError, () => this.temporal.workflow.getHandle(planWorkflowId(name)).describe());
  }

  private async execution(name: string): Promise<WorkflowExecutionDescription> {
    const execution = await this.describe(name);
    if (execution) return execution;
    throw new BadInput(
      `There is no plan ${name} in Temporal namespace ${this.target.namespace}. \`tidegate status\` lists the plans.`,
    );
  }

  private async endedStatus(execution: Execution): Promise<PlanStatus> {
    const status = storedStatus(execution);
    if (execution.status.name !== 'FAILED') return status;
    const handle = this.temporal.workflow.getHandle(execution.workflowId, execution.runId);
    const failure: unknown = await this.call(() => handle.result().catch((error: Error) => error.cause));
    return failure instanceof Error ? { ...status, notes: failure.message.split('\n') } : status;
  }

  /** False if the run has ended. */
  private async signal(name: string, signal: string, payload: unknown): Promise<boolean> {
    const handle = this.temporal.workflow.getHandle(planWorkflowId(name));
    return (await this.unless(WorkflowNotFoundError, () => handle.signal(signal, payload).then(() => true))) ?? false;
  }

  private async receipt(name: string, requestId: string, withinMs: number): Promise<Omit<ControlResult, 'active'>> {
    const execution = await this.execution(name);
    const deadline = Date.now() + withinMs;
    const query = { name: RECEIPT_QUERY, args: [requestId], withinMs: RECEIPT_WITHIN_MS };
    while (Date.now() < deadline && (await this.hasWorker(execution.taskQueue))) {
      const reply = await askWorker<Receipt | undefined>(this.temporal, execution, query);
      if (!reply) break;
      if (reply.answer) return outcomeOf(reply.answer);
      await sleep(100);
    }
    const { clear } = workerReason(execution, new Date(), this.isEmbedded);
    return {
      outcome: 'queued',
      message: `Temporal has it, but no worker has answered; the plan will judge it when one runs (${clear})`,
    };
  }

  private async unless<T>(
    expected: abstract new (...args: never[]) => Error,
    work: () => Promise<T>,
  ): Promise<T | undefined> {
    try {
      return await this.call(work);
    } catch (error) {
      if (error instanceof expected) return undefined;
      throw error;
    }
  }

  private async call<T>(work: () => Promise<T>, withinMs = CALL_WITHIN_MS): Promise<T> {
    try {
      return await this.temporal.withDeadline(Date.now() + withinMs, work);
    } catch (error) {
      throw explain(error, this.target);
    }
  }
}

function nameIn(document: unknown): string {
  const name = (document as { metadata?: { name?: unknown } } | null | undefined)?.metadata?.name;
  if (typeof name === 'string' || typeof name === 'number') return String(name);
  throw new BadInput('The plan has no metadata.name. Give it one.');
}

/** Where the steps are not all known, the plan itself decides. */
function requireStep({ name, steps, omitted }: PlanStatus, step: string): void {
  if (omitted || steps.length === 0 || steps.some((known) => namesStep(step, known.name))) return;
  const names = steps.map((known) => known.name).join(', ');
  throw new BadInput(`Plan ${name} has no step ${step}, so nothing was sent. Its steps: ${names}.`);
}

function stamped(payload: ControlPayload): ControlPayload & { requestId: string } {
  return { ...payload, at: new Date().toISOString(), requestId: payload.requestId ?? randomUUID() };
}

function outcomeOf({ accepted, message }: Receipt): Omit<ControlResult, 'active'> {
  return { outcome: accepted ? 'accepted' : 'rejected', message };
}
