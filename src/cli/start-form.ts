import type { StartOptions } from '../client/start.js';
import type { LoadedPlanOrFleet } from '../plan/file.js';
import { UsageError } from '../protocol/errors.js';
import { DEFAULT_TASK_QUEUE, FLEET_WORKFLOW, fleetWorkflowId, PLAN_WORKFLOW, planWorkflowId } from '../protocol/ids.js';
import { visible } from '../protocol/text.js';
import { toJson } from './output.js';

/** The fields of the Temporal web UI's Start Workflow form. */
export interface StartForm {
  workflowId: string;
  taskQueue: string;
  workflowType: string;
  input: unknown;
}

/** What `start` would send for a new run. It uses none of the client's code, which would bring Temporal's SDK into `validate`. */
export function startFormOf({ document, plan }: LoadedPlanOrFleet, options: StartOptions): StartForm {
  const taskQueue = plan.taskQueue ?? options.taskQueue ?? options.defaultTaskQueue ?? DEFAULT_TASK_QUEUE;
  if (taskQueue !== (options.taskQueue ?? taskQueue)) {
    throw new UsageError(
      `Plan ${plan.name} names the task queue ${taskQueue} in spec.taskQueue, not ${options.taskQueue}. Leave out --task-queue, or correct the plan.`,
    );
  }
  const isFleet = 'waves' in plan;
  return {
    workflowId: (isFleet ? fleetWorkflowId : planWorkflowId)(plan.name),
    taskQueue,
    workflowType: isFleet ? FLEET_WORKFLOW : PLAN_WORKFLOW,
    input: document,
  };
}

/** The input has a line to itself, so that it is easy to copy. */
export function startFormLines({ workflowId, taskQueue, workflowType, input }: StartForm): string[] {
  return [
    `Workflow ID    ${visible(workflowId)}`,
    `Task Queue     ${visible(taskQueue)}`,
    `Workflow Type  ${workflowType}`,
    'Input',
    toJson(input),
  ];
}
