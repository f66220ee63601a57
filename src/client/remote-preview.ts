import { WorkflowFailedError } from '@temporalio/client';
import { randomUUID } from 'node:crypto';
import type { Preview } from '../preview/report.js';
import { messageOf, TidegateError } from '../protocol/errors.js';
import { PREVIEW_WORKFLOW, type PreviewRequest } from '../protocol/remote-preview.js';
import { notPolled, recentPollers, workerCommand } from '../temporal/pollers.js';
import type { PlanWorkflows } from './plan-workflows.js';
import { nameIn } from './start.js';

const TAKEN_WITHIN_MS = 30_000;

/** Has a worker of this task queue preview a plan. Throws TidegateError if none can. */
export async function previewOn(plans: PlanWorkflows, taskQueue: string, request: PreviewRequest): Promise<Preview> {
  const { client } = plans;
  const noWorker = new TidegateError(
    `${notPolled(taskQueue)}, so it cannot be previewed; start one: ${workerCommand(taskQueue, false)}`,
  );
  if ((await plans.call(() => recentPollers(client, taskQueue))).length === 0) throw noWorker;
  await plans.requireSharedKey(taskQueue);
  const name = nameIn(request.document);
  const handle = await plans.call(() =>
    client.workflow.start<(request: PreviewRequest) => Promise<Preview>>(PREVIEW_WORKFLOW, {
      workflowId: `preview/${name}/${randomUUID()}`,
      taskQueue,
      args: [request],
      workflowExecutionTimeout: '31m',
      staticSummary: `Preview plan ${name}`,
    }),
  );
  // Temporal lists a worker for a while after it has died, and one of an earlier release does not know this workflow.
  let wasIgnored = false;
  const timer = setTimeout(() => {
    void handle
      .describe()
      .then(({ raw }) => {
        wasIgnored = !raw.pendingActivities?.length && !!raw.pendingWorkflowTask;
        return wasIgnored && handle.terminate('No worker has taken it');
      })
      .catch(() => undefined);
  }, TAKEN_WITHIN_MS);
  try {
    return await handle.result();
  } catch (error) {
    if (wasIgnored)
      throw new TidegateError(
        `no worker of task queue ${taskQueue} has taken its preview; check that one of this release runs`,
      );
    throw error instanceof WorkflowFailedError ? new TidegateError(messageOf(rootOf(error))) : error;
  } finally {
    clearTimeout(timer);
  }
}

function rootOf(error: Error): Error {
  return error.cause instanceof Error ? rootOf(error.cause) : error;
}
