import type { Client } from '@temporalio/client';
import pLimit from 'p-limit';
import { PLANS_AND_FLEETS } from '../protocol/ids.js';
import { readPlanSelector } from '../protocol/plan-selector.js';
import type { AuditEntry, TemporalName } from '../protocol/status.js';
import type { GlobalControl } from '../temporal/global-suspension.js';
import { auditIn, type HistoryEvent, historyOf, timeOf } from '../temporal/history.js';
import { listWorkflows, withMemo } from '../temporal/visibility.js';
import { globalControls, globalEntriesAbout, terminationEntries, unreadStart } from './audit.js';
import type { PlanWorkflows } from './plan-workflows.js';
import { isSelected, type Selection } from './status.js';
import { isRunning, memoOf, planNameOf, storedStatus } from './stored-status.js';
import type { Execution } from './workers.js';

// The audit trails of many runs as one, for a hand-over. It is read from histories, so it needs no worker.

const MAX_RUNS = 200;
const MAX_ENTRIES = 5000;
const READ_AT_ONCE = 8;

export interface TrailChoice extends Selection {
  /** Only the runs of this plan. */
  name?: string;
}

export interface MergedEntry extends AuditEntry {
  /** Absent for a control of all plans, or by selector. */
  plan?: string;
}

export interface MergedTrail {
  since: string;
  temporal: TemporalName;
  /** Oldest first. */
  entries: MergedEntry[];
  /** What the bounds left out: the runs that ended first, and the oldest entries. */
  omitted: { runs: number; entries: number };
  /** False when something was left out, or Temporal's retention has removed part of a run. */
  complete: boolean;
}

export async function readMergedTrail(plans: PlanWorkflows, from: Date, choice: TrailChoice): Promise<MergedTrail> {
  const { client, temporal } = plans;
  const since = from.toISOString();
  const selector = choice.selector === undefined ? undefined : readPlanSelector(choice.selector);
  const named = choice.name === undefined ? undefined : await plans.execution(choice.name, choice);
  const runs = (await runsSince(plans, from, named)).filter((run) =>
    isSelected(storedStatus(run), { taskQueue: choice.taskQueue, selector }),
  );
  const trails = await pLimit(READ_AT_ONCE).map(runs.slice(0, MAX_RUNS), (run) => trailOf(client, run, from));
  const isAbout = bearingOn(named ? [named, ...runs] : runs, { ...choice, selector });
  const global = globalEntriesAbout(await globalControls(client, since), isAbout);
  const all = [...global, ...trails.flatMap(({ entries }) => entries)]
    .filter(({ at }) => Date.parse(at) >= from.getTime())
    .sort((a, b) => Date.parse(a.at) - Date.parse(b.at));
  const entries = all.slice(-MAX_ENTRIES);
  const omitted = { runs: runs.length - trails.length, entries: all.length - entries.length };
  const complete = omitted.runs + omitted.entries === 0 && trails.every((trail) => trail.complete);
  return { since, temporal, entries, omitted, complete };
}

/** The last workflow run of each run that had not ended by then. Those that are running, or ended last, come first. */
async function runsSince(plans: PlanWorkflows, from: Date, named: Execution | undefined): Promise<Execution[]> {
  const which = named ? `WorkflowId = ${JSON.stringify(named.workflowId)}` : PLANS_AND_FLEETS;
  const when = `(ExecutionStatus = 'Running' OR CloseTime >= '${from.toISOString()}')`;
  const query = `${which} AND ExecutionStatus != 'ContinuedAsNew' AND ${when}`;
  const found: Execution[] = named ? [named] : [];
  for await (const listed of listWorkflows(plans.client, query)) {
    // The list lags: what it has as running may have ended, or continued as new.
    const name = planNameOf(listed);
    const own = isRunning(listed) ? await plans.describe(name, listed.runId) : withMemo(plans.client, listed);
    const last = own?.status.name === 'CONTINUED_AS_NEW' ? await plans.describe(name) : own;
    if (last) found.push(last);
  }
  const endOf = ({ closeTime }: Execution): number => closeTime?.getTime() ?? Number.MAX_SAFE_INTEGER;
  // A Reset leaves two workflows of one run, and the later one counts.
  const keyOf = (run: Execution): string => `${run.workflowId} ${memoOf(run).status?.startedAt ?? run.runId}`;
  const byRun = new Map(found.sort((a, b) => endOf(a) - endOf(b)).map((run) => [keyOf(run), run]));
  const distinct = new Map([...byRun.values()].map((run) => [run.runId, run]));
  return [...distinct.values()].filter((run) => endOf(run) >= from.getTime()).reverse();
}

type RunTrail = Pick<MergedTrail, 'entries' | 'complete'>;

/** Reads back through the workflow runs that it continued, as far as the one that was open at `from`. */
async function trailOf(client: Client, run: Execution, from: Date): Promise<RunTrail> {
  const batches = [unreadStart(run), await terminationEntries(client, run)];
  let runId: string | null | undefined = run.runId;
  let complete = true;
  while (runId) {
    const events: HistoryEvent[] = await historyOf(client, run.workflowId, runId);
    const [first] = events;
    batches.unshift(events.flatMap(auditIn));
    complete = first !== undefined;
    const isEarlyEnough = !first || timeOf(first) < from.getTime();
    runId = isEarlyEnough ? undefined : first.workflowExecutionStartedEventAttributes?.continuedExecutionRunId;
  }
  return { entries: batches.flat().map((entry) => ({ plan: planNameOf(run), ...entry })), complete };
}

/** Whether a control of many plans bears on the chosen ones. */
function bearingOn(runs: Execution[], { name, taskQueue, selector }: TrailChoice): (control: GlobalControl) => boolean {
  const statuses = runs.map((run) => storedStatus(run));
  return (control) => {
    if (statuses.some((status) => isSelected(status, control))) return true;
    const isOnQueue = taskQueue === undefined || (control.taskQueue ?? taskQueue) === taskQueue;
    return name === undefined && isOnQueue && (selector === undefined || (control.selector ?? selector) === selector);
  };
}
