import type { WorkflowExecutionDescription } from '@temporalio/client';
import pLimit from 'p-limit';
import { PLANS_AND_FLEETS } from '../protocol/ids.js';
import { withCordoned } from '../protocol/left-behind.js';
import { statusQuery } from '../protocol/messages.js';
import { readPlanSelector, selects } from '../protocol/plan-selector.js';
import type { PlanStatus, TemporalName } from '../protocol/status.js';
import { onQueue, type Suspension } from '../protocol/suspensions.js';
import { GRPC } from '../temporal/grpc-status.js';
import { failureIn } from '../temporal/history.js';
import { type Listed, listWorkflows, withMemo } from '../temporal/visibility.js';
import { withHeartbeatDetails } from './heartbeat-details.js';
import { lastEventOf, terminationOf } from './history-tail.js';
import type { PlanWorkflows, Scope } from './plan-workflows.js';
import { isRunning, planNameOf, SharedSuspensions, statusWithoutWorker, storedStatus } from './stored-status.js';
import { askWorker, type Execution, workerTrouble } from './workers.js';
import { notPolled, workerCommand } from '../temporal/pollers.js';

const STATUS_WITHIN_MS = 1900;
const CALLS_AT_ONCE = 20;

export interface Selection extends Scope {
  /** Only plans whose `metadata.labels` match are meant. In the grammar of kubectl's -l. */
  selector?: string;
}

export interface Overview {
  plans: PlanStatus[];
  /** The suspensions of all plans, and those by selector. */
  suspensions: Suspension[];
  /** What the plans were selected by. */
  selector?: string;
  temporal?: TemporalName;
}

/** From the plan itself if a worker answers in time, and otherwise from what it has stored. */
export async function readStatus(
  plans: PlanWorkflows,
  execution: WorkflowExecutionDescription,
  withinMs = STATUS_WITHIN_MS,
): Promise<PlanStatus> {
  const status = isRunning(execution) ? runningStatus(plans, execution, withinMs) : endedStatus(plans, execution);
  return { ...(await status), taskQueue: execution.taskQueue, temporal: plans.temporal };
}

async function runningStatus(
  plans: PlanWorkflows,
  execution: WorkflowExecutionDescription,
  withinMs: number,
): Promise<PlanStatus> {
  const { client } = plans;
  const live = (await plans.hasWorker(execution.taskQueue))
    ? await askWorker(client, execution, { query: statusQuery, args: [], withinMs })
    : undefined;
  if (live) return withHeartbeatDetails(client, withCordoned(live.answer), execution);
  const latest = await plans.execution(planNameOf(execution));
  if (!isRunning(latest)) return endedStatus(plans, latest);
  const stored = await plans.call(async () => withoutWorker(plans, latest, await workerTrouble(client, latest)));
  return withHeartbeatDetails(client, stored, latest);
}

function withoutWorker(
  { client, temporal }: PlanWorkflows,
  execution: Execution,
  cause: string | undefined,
  shared?: SharedSuspensions,
): Promise<PlanStatus> {
  const clear = workerCommand(execution.taskQueue, temporal.embedded);
  return statusWithoutWorker(client, execution, cause === undefined ? undefined : { cause, clear }, shared);
}

async function endedStatus(plans: PlanWorkflows, execution: Execution): Promise<PlanStatus> {
  const { name } = execution.status;
  if (name === 'TERMINATED')
    return storedStatus(execution, await plans.call(() => terminationOf(plans.client, execution)));
  const last = name === 'FAILED' ? await plans.call(() => lastEventOf(plans.client, execution)) : undefined;
  const failure = last && failureIn(last);
  return { ...storedStatus(execution), ...(failure && { notes: failure.split('\n') }) };
}

/** From the memos, which Temporal lists with a short lag. `isFresh` reads those of running plans one by one instead. */
export async function listPlans(
  plans: PlanWorkflows,
  { taskQueue, isFresh, selector: written }: Selection & { isFresh?: boolean },
): Promise<Overview> {
  const { client, temporal } = plans;
  const selector = written === undefined ? undefined : readPlanSelector(written);
  const latest = new Map<string, Listed>();
  const query = `${PLANS_AND_FLEETS} AND ExecutionStatus != 'ContinuedAsNew'`;
  for await (const execution of listWorkflows(client, query)) {
    const known = latest.get(planNameOf(execution));
    if (/^(plan|fleet)\//.test(execution.workflowId) && !(known && known.startTime > execution.startTime))
      latest.set(planNameOf(execution), execution);
  }
  const polled = new Map<string, Promise<boolean>>();
  const shared = new SharedSuspensions(client);
  async function statusOf(listed: Execution): Promise<PlanStatus> {
    const execution = isFresh && isRunning(listed) ? await plans.execution(planNameOf(listed)) : listed;
    const { taskQueue: queue } = execution;
    // Only its history says who terminated it. Retention may have removed that since it was listed.
    if (execution.status.name === 'TERMINATED')
      return storedStatus(execution, await terminationOf(client, execution).catch(unlessNotFound));
    if (isRunning(execution) && !polled.has(queue)) polled.set(queue, plans.hasWorker(queue));
    const isServed = !isRunning(execution) || (await polled.get(queue));
    return isServed ? storedStatus(execution) : withoutWorker(plans, execution, notPolled(queue), shared);
  }
  const selected = [...latest.values()]
    .filter((one) => isSelected(one, { taskQueue }))
    .map((one) => withMemo(client, one))
    .filter((one) => isSelected(storedStatus(one), { selector }));
  const statuses = await pLimit(CALLS_AT_ONCE).map(selected, statusOf);
  const all = await shared.ofAllPlans();
  const bearsOnSelected = (one: Suspension): boolean =>
    selector === undefined ||
    (one.selector ?? selector) === selector ||
    statuses.some(({ labels }) => selects(one.selector, labels));
  const suspensions = (taskQueue === undefined ? all : onQueue(all, taskQueue)).filter(bearsOnSelected);
  return { plans: statuses.sort((a, b) => a.name.localeCompare(b.name)), suspensions, selector, temporal };
}

function unlessNotFound(error: unknown): undefined {
  if ((error as { code?: unknown }).code !== GRPC.notFound) throw error;
}

export function isSelected(
  plan: Pick<PlanStatus, 'taskQueue' | 'labels'>,
  { taskQueue, selector }: Selection,
): boolean {
  return plan.taskQueue === (taskQueue ?? plan.taskQueue) && selects(selector, plan.labels);
}
