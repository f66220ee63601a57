import type { Client, WorkflowExecutionDescription } from '@temporalio/client';
import { setTimeout as sleep } from 'node:timers/promises';
import { TransientError } from '../protocol/errors.js';
import { FLEET_LABELS, type FleetMemo, NO_FLEET_KEY, SLOT_KEY } from '../protocol/fleet.js';
import { fleetWorkflowId } from '../protocol/ids.js';
import type { Obstacle } from '../protocol/reasons.js';
import type { Labels } from '../protocol/selector.js';
import { holding, type Suspension } from '../protocol/suspensions.js';
import { describeIfAny, isRunning } from './describe.js';
import { ownSuspensions, unhandledControls } from './unhandled-controls.js';

/** Longer than a workflow task may take, so that a worker that dies in one is waited out. */
const TASK_ENDS_WITHIN_MS = 12_000;

/** What a fleet adds to the gate of one of its plans. */
export interface FleetGate {
  suspensions: Suspension[];
  /** One, while the plan has no slot. */
  obstacles: Obstacle[];
  /** What decides which suspensions of all plans hold the fleet. */
  scope?: Scope;
}

interface Scope {
  taskQueue?: string;
  labels?: Labels;
}

/** All that holds a plan but was not sent to it. Whatever holds a fleet holds its plans, wherever they run. */
export function outerSuspensions(allPlans: Suspension[], plan: Scope, { scope, suspensions }: FleetGate): Suspension[] {
  return [...new Set([...holding(allPlans, plan), ...(scope ? holding(allPlans, scope) : []), ...suspensions])];
}

const OPEN: FleetGate = { suspensions: [], obstacles: [] };

/**
 * Reads it from the fleet's memo and from the signals after that, so it needs no worker of the fleet's, and sees every
 * suspension that Temporal has accepted. A plan whose fleet is not running has no slot. With `isForDisplay`, it does
 * not wait for a workflow task of the fleet's, which may be stuck, and so may miss a suspension that came during that task.
 */
export async function readFleetGate(
  client: Client,
  labels: Labels = {},
  { isForDisplay = false } = {},
): Promise<FleetGate> {
  const [fleet, wave, cluster] = [labels[FLEET_LABELS.fleet], labels[FLEET_LABELS.wave], labels[FLEET_LABELS.cluster]];
  if (fleet === undefined || wave === undefined) return OPEN;
  const noSlot = (key: string, message: string, clear: string): Obstacle[] => [{ kind: 'budget', key, message, clear }];

  const execution = await (isForDisplay
    ? describeIfAny(client, fleetWorkflowId(fleet))
    : describeBetweenTasks(client, fleet));
  if (!execution || !isRunning(execution)) {
    const clear = `start the fleet again, or tidegate abort ${fleet}.${cluster}`;
    return { suspensions: [], obstacles: noSlot(NO_FLEET_KEY, `its fleet ${fleet} is not running`, clear) };
  }
  const { suspensions, slots } = await currentState(client, execution);
  return {
    scope: { taskQueue: execution.taskQueue, labels: (execution.memo as FleetMemo).status?.labels },
    suspensions: suspensions
      .filter(({ step }) => (step ?? wave) === wave)
      .map((suspension) => ({ ...suspension, step: undefined, all: true, fleet })),
    obstacles: slots.includes(cluster ?? '')
      ? []
      : noSlot(SLOT_KEY, `it waits for a slot in wave ${wave} of fleet ${fleet}`, `tidegate status ${fleet}`),
  };
}

/** A signal that comes during a workflow task is in no history until that task has ended. */
async function describeBetweenTasks(client: Client, fleet: string): Promise<WorkflowExecutionDescription | undefined> {
  const taskOf = (execution?: WorkflowExecutionDescription): string | undefined =>
    JSON.stringify(execution?.raw.pendingWorkflowTask?.startedTime ?? undefined);
  const deadline = Date.now() + TASK_ENDS_WITHIN_MS;
  let execution = await describeIfAny(client, fleetWorkflowId(fleet));
  const task = taskOf(execution);
  for (let pauseMs = 20; task !== undefined && taskOf(execution) === task; pauseMs = Math.min(2 * pauseMs, 500)) {
    if (Date.now() > deadline) throw new TransientError(`a workflow task of fleet ${fleet} does not end`);
    await sleep(pauseMs);
    execution = await describeIfAny(client, fleetWorkflowId(fleet));
  }
  return execution;
}

async function currentState(
  client: Client,
  execution: WorkflowExecutionDescription,
): Promise<{ suspensions: Suspension[]; slots: string[] }> {
  const memo: FleetMemo = execution.memo ?? {};
  if (!execution.raw.pendingWorkflowTask) return { suspensions: ownSuspensions(memo, []), slots: memo.slots ?? [] };
  const { controls } = await unhandledControls(client, execution);
  // A task that has ended in between hides its signals from that list, but has stored their effect.
  const later: FleetMemo = (await describeIfAny(client, execution.workflowId))?.memo ?? {};
  const isNew = (later.suspensionsSoFar ?? 0) > (memo.suspensionsSoFar ?? 0);
  const both = [...ownSuspensions(memo, controls), ...(isNew ? ownSuspensions(later, []) : [])];
  return {
    suspensions: [...new Map(both.map((one) => [`${one.id} ${one.since}`, one])).values()],
    slots: controls.some(({ verb }) => verb === 'abort') ? [] : (later.slots ?? []),
  };
}
