import { Client, type WorkflowExecutionDescription, WorkflowNotFoundError } from '@temporalio/client';
import type { SignalDefinition } from '@temporalio/common';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Ack } from '../protocol/controls.js';
import { UsageError } from '../protocol/errors.js';
import { fleetWorkflowId, planWorkflowId } from '../protocol/ids.js';
import { ackQuery } from '../protocol/messages.js';
import { describeTemporal } from '../protocol/status-view.js';
import type { TemporalName } from '../protocol/status.js';
import { createClient } from '../temporal/client.js';
import { describeIfAny, isRunning } from '../temporal/describe.js';
import { MissingKeyError } from '../temporal/encryption/missing-key.js';
import { keyMismatch } from '../temporal/encryption/worker-keys.js';
import type { TemporalTarget } from '../temporal/target.js';
import { explain } from './temporal-errors.js';
import { askWorker, type Execution, workerTrouble } from './workers.js';
import { mayHaveWorker, workerCommand } from '../temporal/pollers.js';

const CALL_WITHIN_MS = 8000;
export const LONG_CALL_WITHIN_MS = 120_000;
const QUERY_WITHIN_MS = 5000;
export const KEYS_WITHIN_MS = 3000;
/** `queued`: Temporal has it, but no worker has judged it yet. A queued `suspend` already holds. */
export type Outcome = 'accepted' | 'rejected' | 'queued';

export interface Answer {
  outcome: Outcome;
  message: string;
  /** The plans could not be read for lack of a key, so nothing else is known of them. */
  missingKey?: true;
}

export interface AckTimeouts {
  withinMs: number;
  /** How long a workflow task may wait for a worker before none is taken to be there. */
  takesTaskWithinMs?: number;
}

export interface Scope {
  /** Only plans on this task queue are meant. */
  taskQueue?: string;
}

/** The workflows of the plans and fleets in one Temporal namespace. Every call has a deadline, and errors that name a remedy. */
export class PlanWorkflows {
  readonly client: Client;
  readonly temporal: TemporalName;

  constructor(
    private readonly target: TemporalTarget,
    isEmbedded: boolean,
  ) {
    const { connection, namespace } = target;
    this.client = createClient(target);
    this.temporal = { address: connection.address, namespace, embedded: isEmbedded };
  }

  /** Plans and fleets share their names. Where both have had one, it means the one that runs, or else the later. */
  async describe(name: string, runId?: string): Promise<WorkflowExecutionDescription | undefined> {
    const describe = (id: string): Promise<WorkflowExecutionDescription | undefined> =>
      this.call(() => describeIfAny(this.client, id, runId));
    const plan = await describe(planWorkflowId(name));
    if (plan && isRunning(plan)) return plan;
    const fleet = await describe(fleetWorkflowId(name));
    return fleet && (!plan || isRunning(fleet) || fleet.startTime > plan.startTime) ? fleet : plan;
  }

  /** The plan's latest workflow run, which must exist. */
  async execution(name: string, scope: Scope = {}): Promise<WorkflowExecutionDescription> {
    const execution = await this.describe(name);
    if (execution) return requireInScope(name, execution, scope);
    const elsewhere = this.temporal.embedded ? ' For another Temporal, set TEMPORAL_ADDRESS.' : '';
    throw new UsageError(
      `There is no plan ${name} in ${describeTemporal(this.temporal)}. \`tidegate status\` lists the plans.${elsewhere}`,
    );
  }

  hasWorker(taskQueue: string): Promise<boolean> {
    return this.call(() => mayHaveWorker(this.client, taskQueue));
  }

  /** Throws MissingKeyError if this client's keys do not fit those of the queue's workers. */
  async requireSharedKey(taskQueue: string): Promise<void> {
    // It only forestalls a mistake, so no suspension must fail for it.
    const mismatch = await this.call(() => keyMismatch(this.client, taskQueue), KEYS_WITHIN_MS).catch(() => undefined);
    if (mismatch) throw new MissingKeyError(mismatch);
  }

  /** False if the run has ended. */
  async signal<Args extends unknown[]>(name: string, signal: SignalDefinition<Args>, ...args: Args): Promise<boolean> {
    for (const id of [planWorkflowId(name), fleetWorkflowId(name)]) {
      const handle = this.client.workflow.getHandle(id);
      if (await this.unless(WorkflowNotFoundError, () => handle.signal(signal, ...args).then(() => true))) return true;
    }
    return false;
  }

  /** Waits up to `withinMs` for a busy worker, but stops asking once there is evidence that no worker serves the plan. */
  ack(name: string, requestId: string, timeouts: AckTimeouts): Promise<Answer> {
    return this.awaitAck(name, requestId, timeouts).catch((error: unknown) => {
      if (!(error instanceof MissingKeyError)) throw error;
      return {
        outcome: 'queued',
        message: `Temporal has it, but its answer is not known. ${error.clause}`,
        missingKey: true,
      };
    });
  }

  private async awaitAck(
    name: string,
    requestId: string,
    { withinMs, takesTaskWithinMs }: AckTimeouts,
  ): Promise<Answer> {
    const execution = await this.execution(name);
    const deadline = Date.now() + withinMs;
    const query = { query: ackQuery, args: [requestId] as [string], withinMs: QUERY_WITHIN_MS };
    const trouble = async (): Promise<string | undefined> =>
      workerTrouble(this.client, await this.execution(name), takesTaskWithinMs);
    while (Date.now() < deadline && (await this.hasWorker(execution.taskQueue))) {
      const reply = await askWorker(this.client, execution, query);
      if (reply?.answer) return answerOf(reply.answer);
      if (!reply && (await this.call(trouble))) break;
      await sleep(100);
    }
    const command = workerCommand(execution.taskQueue, this.temporal.embedded);
    return {
      outcome: 'queued',
      message: `Temporal has it, but no worker has answered; the plan will judge it when one runs (${command})`,
    };
  }

  async unless<T>(expected: abstract new (...args: never[]) => Error, work: () => Promise<T>): Promise<T | undefined> {
    try {
      return await this.call(work);
    } catch (error) {
      if (error instanceof expected) return undefined;
      throw error;
    }
  }

  async call<T>(work: () => Promise<T>, withinMs = CALL_WITHIN_MS): Promise<T> {
    try {
      return await this.client.withDeadline(Date.now() + withinMs, work);
    } catch (error) {
      throw explain(error, this.target);
    }
  }
}

export function requireInScope<T extends Pick<Execution, 'taskQueue'>>(
  name: string,
  execution: T,
  { taskQueue }: Scope,
): T {
  if (taskQueue === undefined || taskQueue === execution.taskQueue) return execution;
  throw new UsageError(
    `Plan ${name} is on task queue ${execution.taskQueue}, not ${taskQueue}, so nothing was done. Correct the name or --task-queue.`,
  );
}

export function answerOf({ accepted, message }: Ack): Answer {
  return { outcome: accepted ? 'accepted' : 'rejected', message };
}
