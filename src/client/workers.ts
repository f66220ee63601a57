import type { QueryDefinition } from '@temporalio/common';
import type { Client, WorkflowExecutionDescription, WorkflowExecutionInfo } from '@temporalio/client';
import { hostname } from 'node:os';
import { DEFAULT_TASK_QUEUE } from '../protocol/ids.js';

/** A plan's workflow, as it is described or listed. */
export type Execution = Omit<WorkflowExecutionInfo, 'raw'>;

const WORKFLOW_TASK_QUEUE = 1;
/** A living worker asks for work at least once a minute. */
const POLLS_WITHIN_MS = 90_000;
const TAKES_TASK_WITHIN_MS = 15_000;
const FAILED_TASKS_TOLERATED = 2;

/** Temporal remembers a poller for some minutes after it has died, so only `false` is certain. */
export async function mayHaveWorker(client: Client, taskQueue: string): Promise<boolean> {
  return (await pollersOf(client, taskQueue)).length > 0;
}

/** The identities of the workers that have asked for work lately. */
export async function recentPollers(client: Client, taskQueue: string): Promise<string[]> {
  return (await pollersOf(client, taskQueue))
    .filter(({ at }) => Date.now() - at < POLLS_WITHIN_MS)
    .map(({ identity }) => identity);
}

/** Why no worker serves the workflow, if none does. A query that goes unanswered is no proof: a worker may be busy. */
export async function workerTrouble(
  client: Client,
  { taskQueue, raw }: Pick<WorkflowExecutionDescription, 'taskQueue' | 'raw'>,
  takesTaskWithinMs = TAKES_TASK_WITHIN_MS,
): Promise<string | undefined> {
  const { scheduledTime, startedTime, attempt } = raw.pendingWorkflowTask ?? {};
  const waitedMs = scheduledTime && !startedTime ? Date.now() - Number(scheduledTime.seconds) * 1000 : 0;
  if (waitedMs > takesTaskWithinMs || (await recentPollers(client, taskQueue)).length === 0)
    return notPolled(taskQueue);
  if ((attempt ?? 0) <= FAILED_TASKS_TOLERATED) return undefined;
  return `the plan's workflow task keeps failing on the workers of task queue ${taskQueue} (their logs say why)`;
}

export function notPolled(taskQueue: string): string {
  return `no worker is polling task queue ${taskQueue}`;
}

export function workerCommand(taskQueue: string, isEmbedded: boolean): string {
  if (isEmbedded) return 'tidegate run FILE';
  return `tidegate worker${taskQueue === DEFAULT_TASK_QUEUE ? '' : ` --task-queue ${taskQueue}`}`;
}

async function pollersOf(client: Client, taskQueue: string): Promise<{ identity: string; at: number }[]> {
  const { namespace } = client.options;
  const request = { namespace, taskQueue: { name: taskQueue }, taskQueueType: WORKFLOW_TASK_QUEUE };
  const { pollers } = await client.workflowService.describeTaskQueue(request);
  return pollers
    .map(({ identity, lastAccessTime }) => ({ identity: identity ?? '', at: Number(lastAccessTime?.seconds) * 1000 }))
    .filter(({ identity }) => !hasDiedHere(identity));
}

/** A worker calls itself PID@HOST, so on its own host its death shows at once. */
function hasDiedHere(identity: string): boolean {
  const [, pid, host] = /^([1-9]\d*)@(.*)$/.exec(identity) ?? [];
  if (host !== hostname()) return false;
  try {
    process.kill(Number(pid), 0);
    return false;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ESRCH';
  }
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
  } catch {
    return undefined;
  }
}
