import type { WorkflowExecutionDescription } from '@temporalio/client';
import { UsageError } from '../protocol/errors.js';
import { plural } from '../protocol/text.js';
import { listWorkflows, withMemo } from '../temporal/visibility.js';
import { type PlanWorkflows, requireInScope, type Scope } from './plan-workflows.js';
import { isRunning, memoOf } from './stored-status.js';
import type { Execution } from './workers.js';

export interface RunChoice extends Scope {
  /** Counted from 1, the oldest that Temporal still has. Without it, the latest. */
  run?: number;
}

export interface ChosenRun {
  /** Its last workflow run. */
  execution: WorkflowExecutionDescription;
  /** Absent if no start of the plan has become a run: the latest start is chosen then. */
  run?: number;
  runs: number;
  /** A later start has not passed its check. */
  hasLaterStart: boolean;
}

export async function chooseRun(plans: PlanWorkflows, name: string, { run, ...scope }: RunChoice): Promise<ChosenRun> {
  const latest = await plans.execution(name);
  const runs = await runsOf(plans, name, latest);
  const number = run ?? (runs.length || undefined);
  const chosen = number === undefined ? latest : runs[number - 1];
  const execution = chosen?.runId === latest.runId ? latest : chosen && (await plans.describe(name, chosen.runId));
  if (!execution) {
    const remedy = runs.length === 0 ? 'Leave out --run.' : `Give --run from 1, the oldest, to ${runs.length}.`;
    throw new UsageError(
      `Plan ${name} has no run ${number}: Temporal has ${plural(runs.length, 'run')} of it. ${remedy}`,
    );
  }
  const hasLaterStart = runs.length > 0 && !isRun(latest);
  return { execution: requireInScope(name, execution, scope), run: number, runs: runs.length, hasLaterStart };
}

/** Oldest first. */
async function runsOf(plans: PlanWorkflows, name: string, latest: Execution): Promise<Execution[]> {
  const query = `WorkflowId = ${JSON.stringify(latest.workflowId)} AND ExecutionStatus != 'ContinuedAsNew'`;
  const earlier: Execution[] = [];
  for await (const listed of listWorkflows(plans.client, query)) {
    if (listed.runId === latest.runId) continue;
    // The list lags: only the latest can be running.
    const execution = isRunning(listed) ? await plans.describe(name, listed.runId) : withMemo(plans.client, listed);
    if (execution && !isRunning(execution)) earlier.push(execution);
  }
  earlier.sort((a, b) => Number(a.closeTime) - Number(b.closeTime));
  // A Reset leaves two workflows of one run, and the later one counts.
  const byStart = new Map([...earlier, latest].filter(isRun).map((one) => [memoOf(one).status?.startedAt, one]));
  return [...byStart.values()];
}

/** A start is a run once its plan has passed the check against the cluster. */
function isRun(execution: Execution): boolean {
  const { cluster, steps = [] } = memoOf(execution).status ?? {};
  return cluster !== undefined || steps.some(({ state }) => state !== 'Pending');
}
