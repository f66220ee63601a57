import type { QueryDefinition } from '@temporalio/common';
import type { Client, WorkflowExecutionDescription, WorkflowExecutionInfo } from '@temporalio/client';
import { MissingKeyError, namingWorkflow } from '../temporal/encryption/missing-key.js';
import { whyWorkersCannotRead } from '../temporal/encryption/worker-keys.js';
import { notPolled, recentPollers, whyTaskFails } from '../temporal/pollers.js';

/** A plan's workflow, as it is described or listed. */
export type Execution = Omit<WorkflowExecutionInfo, 'raw'>;

const TAKES_TASK_WITHIN_MS = 15_000;

/** Why no worker serves the workflow, if none does. A query that goes unanswered is no proof: a worker may be busy. */
export async function workerTrouble(
  client: Client,
  execution: WorkflowExecutionDescription,
  takesTaskWithinMs = TAKES_TASK_WITHIN_MS,
): Promise<string | undefined> {
  const { taskQueue, raw } = execution;
  const { scheduledTime, startedTime } = raw.pendingWorkflowTask ?? {};
  const waitedMs = scheduledTime && !startedTime ? Date.now() - Number(scheduledTime.seconds) * 1000 : 0;
  const pollers = await recentPollers(client, taskQueue);
  if (pollers.length === 0) return notPolled(taskQueue);
  const unreadable = await whyWorkersCannotRead(client, execution, pollers);
  return unreadable ?? (waitedMs > takesTaskWithinMs ? notPolled(taskQueue) : whyTaskFails(taskQueue, raw));
}

/** A query that only a worker can answer: undefined if none does in time. */
export async function askWorker<T, Args extends unknown[]>(
  client: Client,
  { workflowId }: Pick<Execution, 'workflowId'>,
  { query, args, withinMs }: { query: QueryDefinition<T, Args>; args: Args; withinMs: number },
): Promise<{ answer: T } | undefined> {
  try {
    const handle = client.workflow.getHandle(workflowId);
    const ask = (): Promise<T> => handle.query(query, ...args);
    return { answer: await client.withDeadline(Date.now() + withinMs, ask) };
  } catch (error) {
    return error instanceof MissingKeyError ? namingWorkflow(workflowId)(error) : undefined;
  }
}
