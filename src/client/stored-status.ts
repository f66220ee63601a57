import type { Client } from '@temporalio/client';
import { controlIn, readAllPlans } from '../protocol/all-plans.js';
import type { Control } from '../protocol/controls.js';
import type { Reason } from '../protocol/reasons.js';
import { hasEnded, type PlanMemo, type PlanStatus } from '../protocol/status.js';
import {
  addSuspension,
  inForce,
  liftSuspensions,
  namesStep,
  suspensionReason,
  type Suspension,
} from '../protocol/suspensions.js';
import type { Execution } from './workers.js';

// What can be told of a plan from Temporal alone.

function planNameOf({ workflowId }: Pick<Execution, 'workflowId'>): string {
  return workflowId.replace(/^plan\//, '');
}

export function isRunning({ status }: Execution): boolean {
  return status.name === 'RUNNING' || status.name === 'CONTINUED_AS_NEW';
}

/** The status in the memo. A plan that was terminated never got to write its last one. */
export function storedStatus(execution: Execution): PlanStatus {
  const status = (execution.memo as PlanMemo | undefined)?.status ?? unreadStatus(execution);
  if (isRunning(execution) || hasEnded(status)) return status;
  const ending = execution.status.name.toLowerCase().replace('_', ' ');
  return {
    ...unreadStatus(execution),
    phase: 'Aborted',
    steps: status.steps.map((step) =>
      step.state === 'Running' || step.state === 'Halted' ? { ...step, state: 'Aborted' } : step,
    ),
    notes: [
      ...status.notes,
      `its workflow ${ending === 'terminated' ? 'was terminated; the next run reclaims what it left' : ending}`,
    ],
    startedAt: status.startedAt,
    endedAt: execution.closeTime?.toISOString(),
  };
}

function unreadStatus(execution: Execution): PlanStatus {
  const startedAt = execution.startTime.toISOString();
  const lists = { waitingFor: [], active: [], steps: [], suspensions: [], overrides: [], notes: [] };
  return { name: planNameOf(execution), phase: 'Waiting', stalled: false, startedAt, ...lists };
}

export function workerReason(execution: Execution, since: Date, isEmbedded: boolean): Reason {
  const { taskQueue } = execution;
  const worker = `tidegate worker${taskQueue === 'tidegate' ? '' : ` --task-queue ${taskQueue}`}`;
  return {
    kind: 'worker',
    key: 'worker',
    message: `no worker is polling task queue ${taskQueue}, so this is the last status that the plan stored`,
    since: since.toISOString(),
    clear: isEmbedded ? 'tidegate run FILE' : worker,
  };
}

function withReason(status: PlanStatus, reason: Reason): PlanStatus {
  const phase = status.phase === 'Running' && status.active.length === 0 ? 'Waiting' : status.phase;
  return { ...status, phase, waitingFor: [...status.waitingFor, reason], estimatedFinish: undefined };
}

/** The stored status, brought up to date with the suspensions that Temporal has accepted since. */
export async function statusWithoutWorker(
  client: Client,
  execution: Execution,
  isEmbedded: boolean,
): Promise<PlanStatus> {
  const now = Date.now();
  const stored = storedStatus(execution);
  const [unhandled, allPlans] = await Promise.all([unhandledControls(client, execution), readAllPlans(client, now)]);
  let own = stored.suspensions.filter(({ all }) => !all);
  let count = (execution.memo as PlanMemo | undefined)?.suspensionsSoFar ?? 0;
  for (const control of unhandled.controls) {
    if (control.verb === 'suspend') own = addSuspension(own, control, `s${++count}`).suspensions;
    else if (control.faults.length === 0)
      own = liftSuspensions(inForce(own, Date.parse(control.at)), control).suspensions;
  }

  const suspensions = [...inForce(own, now), ...allPlans.suspensions];
  const current = stored.steps.find(({ state }) => state !== 'Done' && state !== 'Skipped')?.name;
  const holds = ({ step }: Suspension): boolean =>
    step === undefined || current === undefined || namesStep(step, current);
  const suspended = suspensions.filter(holds).map((suspension) => suspensionReason(stored.name, suspension));
  const others = stored.waitingFor.filter(
    ({ kind, until }) => kind !== 'suspension' && !(until && Date.parse(until) <= now),
  );
  const failures = others.filter(({ kind }) => kind === 'failure');
  const waitingFor = [...failures, ...suspended, ...others.filter((reason) => !failures.includes(reason))];

  const unsuspended = stored.phase === 'Suspended' ? 'Running' : stored.phase;
  const phase = suspended.length > 0 && stored.phase !== 'Halted' ? 'Suspended' : unsuspended;
  const reason = workerReason(execution, unhandled.since ?? execution.startTime, isEmbedded);
  return withReason({ ...stored, phase, waitingFor, suspensions }, reason);
}

/** The signals after the last workflow task, and when that was. */
async function unhandledControls(
  client: Client,
  { workflowId, runId }: Execution,
): Promise<{ controls: Control[]; since?: Date }> {
  const request = { namespace: client.options.namespace, execution: { workflowId, runId }, maximumPageSize: 50 };
  const controls: Control[] = [];
  let nextPageToken: Uint8Array | undefined;
  do {
    const page = await client.workflowService.getWorkflowExecutionHistoryReverse({ ...request, nextPageToken });
    for (const event of page.history?.events ?? []) {
      if (event.workflowTaskCompletedEventAttributes)
        return { controls, since: new Date(Number(event.eventTime?.seconds) * 1000) };
      controls.unshift(...controlIn(event).filter(({ verb }) => verb === 'suspend' || verb === 'resume'));
    }
    nextPageToken = page.nextPageToken;
  } while (nextPageToken?.length);
  return { controls };
}
