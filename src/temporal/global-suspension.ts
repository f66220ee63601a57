import type { Client } from '@temporalio/client';
import type { Payload } from '@temporalio/common';
import { type Ack, type Control, readControl, reject } from '../protocol/controls.js';
import { GLOBAL_SUSPENSION_ID } from '../protocol/ids.js';
import { tryDecode, UNDECODABLE } from '../protocol/payloads.js';
import { addSuspension, type Change, inForce, liftSuspensions, type Suspension } from '../protocol/suspensions.js';
import { decodePayload, type HistoryEvent, historyOf, signalIn } from './history.js';

/**
 * The global suspension (`suspend --all`): a workflow that no worker runs. Its state is its input and the signals in
 * its history, so reading it needs no worker, and a signal that the server has accepted is always seen.
 */
export interface GlobalSuspension {
  suspensions: Suspension[];
  /** The controls of this workflow run. */
  controls: { control: GlobalControl; ack: Ack }[];
  /** `compacted`: it was terminated to keep its history short, and holds until its successor has started. */
  state: 'open' | 'compacted' | 'ended';
  runId?: string;
  checkpoint: Checkpoint;
}

export interface GlobalControl extends Control {
  taskQueue?: string;
}

/** The input of a workflow run: the sum of its predecessor's signals. */
export interface Checkpoint {
  suspensions: Suspension[];
  /** The number of controls so far, from which ids are made. */
  count: number;
  requestIds: string[];
  previousRunId?: string;
}

export const COMPACTED = 'Compacted by Tidegate: the next run of this workflow holds its suspensions';

export const NO_SUSPENSION_OF_ALL =
  'there is no suspension of all plans; a plan that was suspended by name is resumed by name';

/** Reads the latest run of the global suspension, or the given one. */
export async function readGlobalSuspension(client: Client, now: number, runId?: string): Promise<GlobalSuspension> {
  const events = await historyOf(client, GLOBAL_SUSPENSION_ID, runId);
  const started = events[0]?.workflowExecutionStartedEventAttributes;
  const terminated = events.at(-1)?.workflowExecutionTerminatedEventAttributes;
  const state = terminated?.reason === COMPACTED ? 'compacted' : started && !terminated ? 'open' : 'ended';
  const checkpoint = checkpointIn(started?.input?.payloads?.[0], state);
  const { suspensions, controls } = foldSignals(checkpoint, events);
  const standing = state === 'ended' ? [] : inForce(suspensions, now).map((one) => ({ ...one, all: true }));
  return { suspensions: standing, controls, state, checkpoint, runId: started?.originalExecutionRunId ?? undefined };
}

/** A run that has ended holds nothing, so terminating it is the way out when its input cannot be decoded. */
function checkpointIn(input: Payload | undefined, state: GlobalSuspension['state']): Checkpoint {
  const empty = { suspensions: [], count: 0, requestIds: [] };
  if (!input || (state === 'ended' && tryDecode(input) === UNDECODABLE)) return empty;
  const remedy = 'Terminate that workflow, which resumes every plan, and then suspend again if need be.';
  return { ...empty, ...(decodePayload(input, `The input of workflow ${GLOBAL_SUSPENSION_ID}`, remedy) as object) };
}

function foldSignals(
  checkpoint: Checkpoint,
  events: HistoryEvent[],
): Pick<GlobalSuspension, 'suspensions' | 'controls'> {
  let { suspensions } = checkpoint;
  const controls: GlobalSuspension['controls'] = [];
  const seen = new Set(checkpoint.requestIds);
  for (const control of events.flatMap(globalControlIn)) {
    if (control.requestId !== undefined && seen.has(control.requestId)) continue;
    if (control.requestId !== undefined) seen.add(control.requestId);
    const standing = inForce(suspensions, Date.parse(control.at));
    const id = `all${checkpoint.count + controls.length + 1}`;
    const change = control.verb === 'suspend' ? suspendAll(standing, control, id) : resumeAll(standing, control);
    suspensions = change.suspensions;
    controls.push({ control, ack: change.ack });
  }
  return { suspensions, controls };
}

function suspendAll(standing: Suspension[], control: GlobalControl, id: string): Change {
  const { taskQueue } = control;
  // A suspension of one queue must not count as the suspension of everything that is accepted even past the limit.
  const alike = standing.map((other) =>
    other.taskQueue === undefined || other.taskQueue === taskQueue ? other : { ...other, step: '' },
  );
  const { suspensions, ack } = addSuspension(alike, { ...control, step: undefined }, id);
  const added = suspensions.slice(standing.length).map((one) => ({ ...one, taskQueue }));
  return { suspensions: [...standing, ...added], ack };
}

function resumeAll(standing: Suspension[], control: GlobalControl): Change {
  const { taskQueue, faults } = control;
  if (faults.length > 0) return { suspensions: standing, ack: reject(faults.join('; ')) };
  if (standing.length === 0) return { suspensions: standing, ack: reject(NO_SUSPENSION_OF_ALL) };
  const inScope = standing.filter((suspension) => taskQueue === undefined || suspension.taskQueue === taskQueue);
  if (inScope.length === 0) {
    const refusal = `no suspension is of task queue ${taskQueue} alone; one of every queue is lifted without --task-queue`;
    return { suspensions: standing, ack: reject(refusal) };
  }
  const { suspensions: left, ack } = liftSuspensions(inScope, control);
  return { suspensions: standing.filter((one) => !inScope.includes(one) || left.includes(one)), ack };
}

function globalControlIn(event: HistoryEvent): GlobalControl[] {
  const [signal] = signalIn(event);
  if (signal?.name !== 'suspend' && signal?.name !== 'resume') return [];
  const { taskQueue, ...rest } = (signal.payload ?? {}) as { taskQueue?: unknown };
  if (typeof taskQueue !== 'string') return [readControl(signal.name, signal.payload, signal.at)];
  return [{ ...readControl(signal.name, rest, signal.at), taskQueue }];
}
