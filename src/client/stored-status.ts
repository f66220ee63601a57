import type { Client } from '@temporalio/client';
import { isRunning } from '../temporal/describe.js';
import { type FleetGate, readFleetGate } from '../temporal/fleet-gate.js';
import { type GlobalSuspension, readGlobalSuspension } from '../temporal/global-suspension.js';
import { cordonNotesAtTermination, withCordoned } from '../protocol/left-behind.js';
import { ownSuspensions, unhandledControls } from '../temporal/unhandled-controls.js';
import { FLEET_LABELS } from '../protocol/fleet.js';
import type { Labels } from '../protocol/selector.js';
import type { Reason } from '../protocol/reasons.js';
import { hasEnded, type PlanMemo, type PlanStatus, type StepState } from '../protocol/status.js';
import { holding, inForce, namesStep, suspensionReason, type Suspension } from '../protocol/suspensions.js';
import { shorten } from '../protocol/text.js';
import type { Termination } from './history-tail.js';
import type { Execution } from './workers.js';

// What can be told of a plan from Temporal alone.

const UNDER_WAY: StepState[] = ['Running', 'Waiting', 'Halted'];
const QUEUED_LISTED = 10;
const MAX_REASON_LENGTH = 1000;

export function planNameOf({ workflowId }: Pick<Execution, 'workflowId'>): string {
  return workflowId.replace(/^(plan|fleet)\//, '');
}

export { isRunning };

export function memoOf({ memo }: Execution): PlanMemo {
  return memo ?? {};
}

/** The status in the memo. A plan that was terminated never got to write its last one. */
export function storedStatus(execution: Execution, termination?: Termination): PlanStatus {
  const status = { ...(memoOf(execution).status ?? unreadStatus(execution)), taskQueue: execution.taskQueue };
  if (isRunning(execution) || hasEnded(status)) return withCordoned(status);
  const { labels, annotations, taskQueue, cluster, omitted, startedAt, active } = status;
  const cutShort = active.map(({ unit }) => unit).join(', ');
  return withCordoned({
    ...unreadStatus(execution),
    labels,
    annotations,
    phase: 'Aborted',
    taskQueue,
    cluster,
    steps: status.steps.map((step) => (UNDER_WAY.includes(step.state) ? { ...step, state: 'Aborted' } : step)),
    waves: status.waves?.map((wave) =>
      ['Pending', 'Done', 'Skipped'].includes(wave.state) ? wave : { ...wave, state: 'Aborted' },
    ),
    omitted,
    notes: [
      ...status.notes,
      ...cordonNotesAtTermination(status),
      ...(cutShort === '' ? [] : [`under way then, with a result that is not known: ${cutShort}`]),
      termination?.abort ? 'no worker had touched it' : describeEnding(execution, termination),
    ],
    startedAt,
    endedAt: execution.closeTime?.toISOString(),
    abort: termination?.abort,
    terminated:
      termination && !termination.abort
        ? { by: termination.by, message: termination.reason && shorten(termination.reason, MAX_REASON_LENGTH) }
        : undefined,
  });
}

function describeEnding({ status }: Execution, { by, reason }: Termination = {}): string {
  if (status.name !== 'TERMINATED') return `its workflow ${status.name.toLowerCase().replace('_', ' ')}`;
  const why = `${by === undefined ? '' : ` by ${by}`}${reason === undefined ? '' : ` (${shorten(reason, MAX_REASON_LENGTH)})`}`;
  return `its workflow was terminated${why}; the next run reclaims what it left`;
}

function unreadStatus(execution: Execution): PlanStatus {
  const startedAt = execution.startTime.toISOString();
  const lists = { waitingFor: [], active: [], steps: [], suspensions: [], overrides: [], notes: [] };
  const { labels, annotations } = memoOf(execution).metadata ?? {};
  return { name: planNameOf(execution), labels, annotations, phase: 'Waiting', stalled: false, startedAt, ...lists };
}

/** The suspensions that plans share. Each is read once, however many plans of an overview ask. */
export class SharedSuspensions {
  private global?: Promise<GlobalSuspension>;
  private readonly waves = new Map<string, Promise<FleetGate>>();

  constructor(private readonly client: Client) {}

  async ofAllPlans(): Promise<Suspension[]> {
    return (await (this.global ??= readGlobalSuspension(this.client, Date.now()))).suspensions;
  }

  async ofFleet(labels: Labels = {}): Promise<Suspension[]> {
    const key = JSON.stringify([labels[FLEET_LABELS.fleet], labels[FLEET_LABELS.wave]]);
    const gate = this.waves.get(key) ?? readFleetGate(this.client, labels, { isForDisplay: true });
    this.waves.set(key, gate);
    return (await gate).suspensions;
  }
}

/**
 * The stored status, brought up to date with the controls that Temporal has accepted since. `missing` says why no
 * worker serves the plan; without it, one is only slow.
 */
export async function statusWithoutWorker(
  client: Client,
  execution: Execution,
  missing?: { cause: string; clear: string },
  shared = new SharedSuspensions(client),
): Promise<PlanStatus> {
  const now = Date.now();
  const [{ controls, since = execution.startTime }, allPlans] = await Promise.all([
    unhandledControls(client, execution),
    shared.ofAllPlans(),
  ]);
  const own = inForce(ownSuspensions(memoOf(execution), controls), now);
  const queued = controls
    .filter(({ verb }) => verb !== 'suspend' && verb !== 'resume')
    .map(({ verb, by, message }) => ({ control: verb, by, message }))
    .slice(-QUEUED_LISTED);
  const last = storedStatus(execution);
  const ofFleet = await shared.ofFleet(last.labels);
  const status = {
    ...withSuspensions(last, [...own, ...holding(allPlans, last), ...inForce(ofFleet, now)], now),
    stored: true,
    queued: queued.length > 0 ? queued : undefined,
  };
  const consequence = 'so this is the last status that the plan stored';
  if (!missing) return { ...status, notes: [...status.notes, `the worker did not answer in time, ${consequence}`] };
  const { cause, clear } = missing;
  const reason: Reason = {
    kind: 'worker',
    key: 'worker',
    message: `${cause}, ${consequence}`,
    since: since.toISOString(),
    clear,
  };
  const phase = status.phase === 'Running' && status.active.length === 0 ? 'Waiting' : status.phase;
  return { ...status, phase, waitingFor: [...status.waitingFor, reason], estimatedFinish: undefined };
}

function withSuspensions(stored: PlanStatus, suspensions: Suspension[], now: number): PlanStatus {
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
  return { ...stored, phase, waitingFor, suspensions };
}
