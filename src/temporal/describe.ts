import { type Client, type WorkflowExecutionDescription, WorkflowNotFoundError } from '@temporalio/client';
import { namingWorkflow } from './encryption/missing-key.js';

/** A workflow's latest run, or the given one. Undefined if Temporal has none. */
export async function describeIfAny(
  client: Client,
  workflowId: string,
  runId?: string,
): Promise<WorkflowExecutionDescription | undefined> {
  try {
    return await client.workflow.getHandle(workflowId, runId).describe();
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return undefined;
    return namingWorkflow(workflowId)(error);
  }
}

export function isRunning({ status }: Pick<WorkflowExecutionDescription, 'status'>): boolean {
  return status.name === 'RUNNING' || status.name === 'CONTINUED_AS_NEW';
}
