import type { Client, WorkflowExecutionDescription } from '@temporalio/client';
import { hostname } from 'node:os';
import { DEFAULT_TASK_QUEUE } from '../protocol/ids.js';

const WORKFLOW_TASK_QUEUE = 1;
/** A living worker asks for work at least once a minute. */
const POLLS_WITHIN_MS = 90_000;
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

/** Undefined unless the workers that do poll cannot run the workflow, as those of an earlier release cannot a new type. */
export function whyTaskFails(
  taskQueue: string,
  { pendingWorkflowTask }: WorkflowExecutionDescription['raw'],
): string | undefined {
  if ((pendingWorkflowTask?.attempt ?? 0) <= FAILED_TASKS_TOLERATED) return undefined;
  return `the plan's workflow task keeps failing on the workers of task queue ${taskQueue} (their logs say why)`;
}

export function notPolled(taskQueue: string): string {
  return `no worker is polling task queue ${taskQueue}`;
}

export function workerCommand(taskQueue: string, isEmbedded: boolean): string {
  if (isEmbedded) return 'tidegate run FILE';
  return `tidegate worker${taskQueue === DEFAULT_TASK_QUEUE ? '' : ` --task-queue ${taskQueue}`}`;
}

/** The identity of a worker that has keys. It lets a client find out, before it sends a plan, who can read it. */
export function identityWithKeys(keyIds: string[]): string {
  return `${process.pid}@${hostname()} (keys: ${keyIds.join(', ')})`;
}

export function keyIdsIn(identity: string): string[] {
  return / \(keys: (.*)\)$/.exec(identity)?.[1]?.split(', ') ?? [];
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
  const [, pid, host] = /^([1-9]\d*)@(\S*)/.exec(identity) ?? [];
  if (host !== hostname()) return false;
  try {
    process.kill(Number(pid), 0);
    return false;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ESRCH';
  }
}
