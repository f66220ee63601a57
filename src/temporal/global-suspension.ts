import type { Client } from '@temporalio/client';
import type { Payload } from '@temporalio/common';
import { type Ack, type Control, readControl, reject } from '../protocol/controls.js';
import { GLOBAL_SUSPENSION_ID } from '../protocol/ids.js';
import { tryDecode, UNDECODABLE } from '../protocol/payloads.js';
import { selectorFlag, selectorInSignal } from '../protocol/plan-selector.js';
import {
  addSuspension,
  type Change,
  describeSuspension,
  inForce,
  liftSuspensions,
  type Suspension,
} from '../protocol/suspensions.js';
import { keyIdOf } from './encryption/codec.js';
import { payloadsIn } from './encryption/events.js';
import { MissingKeyError } from './encryption/missing-key.js';
import { decodePayload, decrypted, encryptedHistoryOf, type HistoryEvent, signalIn } from './history.js';

/**
 * The global suspension (`suspend --all` or `-l`): a workflow that no worker runs. Its state is its input and the
 * signals in its history, so reading it needs no worker, and a signal that the server has accepted is always seen.
 */
export interface GlobalSuspension {
  suspensions: Suspension[];
  /** The controls of this workflow run. */
  controls: { control: GlobalControl; ack: Ack }[];
  /** `compacted`: it was terminated to keep its history short, and holds until its successor has started. */
  state: 'open' | 'compacted' | 'ended';
  runId?: string;
  checkpoint: Checkpoint;
  /** The keys that it takes to read this workflow run. */
  keyIds: string[];
  /** Why the controls of an `ended` run are not known. */
  missingKey?: MissingKeyError;
}

export interface GlobalControl extends Control {
  taskQueue?: string;
  /** In its one spelling. One that cannot be read is a fault, so such a `suspend` holds every plan. */
  selector?: string;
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

const LISTED = 5;
const NO_CHECKPOINT: Checkpoint = { suspensions: [], count: 0, requestIds: [] };

/** Why a `resume` finds nothing to lift. It names the suspensions that stand, none of which it means. */
export function nothingToResume(selector: string | undefined, standing: Suspension[] = []): Ack {
  const cause = `there is no suspension ${selector === undefined ? 'of all plans' : `with the selector ${selector}`}`;
  const [first] = standing;
  if (!first) return reject(`${cause}; a plan that was suspended by name is resumed by name`);
  const flag = first.selector === undefined ? '--all' : selectorFlag(first.selector);
  const others = standing.slice(0, LISTED).map(describeSuspension).join('; ');
  return reject(`${cause}; resume another as it was suspended, as with ${flag}: ${others}`);
}

/** Reads the latest run of the global suspension, or the given one. */
export async function readGlobalSuspension(client: Client, now: number, runId?: string): Promise<GlobalSuspension> {
  const events = await encryptedHistoryOf(client, GLOBAL_SUSPENSION_ID, runId);
  const started = events[0]?.workflowExecutionStartedEventAttributes;
  const state = stateOf(events);
  const keyIds = [...new Set(events.flatMap(payloadsIn).flatMap((payload) => keyIdOf(payload) ?? []))];
  try {
    decrypted(client, GLOBAL_SUSPENSION_ID, events);
  } catch (error) {
    if (state !== 'ended' || !(error instanceof MissingKeyError)) throw error;
    return { suspensions: [], controls: [], state, checkpoint: NO_CHECKPOINT, keyIds, missingKey: error };
  }
  const checkpoint = checkpointIn(started?.input?.payloads?.[0], state);
  const { suspensions, controls } = foldSignals(checkpoint, events);
  const standing = state === 'ended' ? [] : inForce(suspensions, now).map((one) => ({ ...one, all: true }));
  return {
    suspensions: standing,
    controls,
    state,
    checkpoint,
    keyIds,
    runId: started?.originalExecutionRunId ?? undefined,
  };
}

function stateOf(events: HistoryEvent[]): GlobalSuspension['state'] {
  const terminated = events.at(-1)?.workflowExecutionTerminatedEventAttributes;
  if (terminated?.reason === COMPACTED) return 'compacted';
  return events[0]?.workflowExecutionStartedEventAttributes && !terminated ? 'open' : 'ended';
}

/** A run that has ended holds nothing, so terminating it is the way out when its input cannot be decoded. */
function checkpointIn(input: Payload | undefined, state: GlobalSuspension['state']): Checkpoint {
  if (!input || (state === 'ended' && tryDecode(input) === UNDECODABLE)) return NO_CHECKPOINT;
  const remedy = 'Terminate that workflow, which resumes every plan, and then suspend again if need be.';
  return {
    ...NO_CHECKPOINT,
    ...(decodePayload(input, `The input of workflow ${GLOBAL_SUSPENSION_ID}`, remedy) as object),
  };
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
  const { taskQueue, selector } = control;
  // A suspension of other plans must not count as the suspension of everything that is accepted even past the limit.
  const covers = (other: Suspension): boolean =>
    (other.taskQueue ?? taskQueue) === taskQueue && (other.selector ?? selector) === selector;
  const alike = standing.map((other) => (covers(other) ? other : { ...other, step: '' }));
  const { suspensions, ack } = addSuspension(alike, { ...control, step: undefined }, id);
  const added = suspensions.slice(standing.length).map((one) => ({ ...one, taskQueue, selector }));
  return { suspensions: [...standing, ...added], ack };
}

function resumeAll(standing: Suspension[], control: GlobalControl): Change {
  const { taskQueue, selector, faults } = control;
  if (faults.length > 0) return { suspensions: standing, ack: reject(faults.join('; ')) };
  const meant = standing.filter((suspension) => isMeant(suspension, control));
  if (meant.length === 0) return { suspensions: standing, ack: nothingToResume(selector, standing) };
  const inScope = meant.filter((suspension) => taskQueue === undefined || suspension.taskQueue === taskQueue);
  if (inScope.length === 0) {
    const refusal = `no suspension is of task queue ${taskQueue} alone; one of every queue is lifted without --task-queue`;
    return { suspensions: standing, ack: reject(refusal) };
  }
  const { suspensions: left, ack } = liftSuspensions(inScope, control);
  return { suspensions: standing.filter((one) => !inScope.includes(one) || left.includes(one)), ack };
}

/** The end of an incident must not also end a hold on production, so a bare `resume --all` passes over selectors. */
function isMeant(suspension: Suspension, { selector, id, everyone }: GlobalControl): boolean {
  return suspension.selector === selector || (selector === undefined && (id !== undefined || everyone === true));
}

function globalControlIn(event: HistoryEvent): GlobalControl[] {
  const [signal] = signalIn(event);
  if (signal?.name !== 'suspend' && signal?.name !== 'resume') return [];
  const { name, payload, at } = signal;
  if (Object.prototype.toString.call(payload) !== '[object Object]') return [readControl(name, payload, at)];
  const { selector: written, ...fields } = payload as Record<string, unknown>;
  const { taskQueue, ...rest } = fields;
  const control =
    typeof taskQueue === 'string' ? { ...readControl(name, rest, at), taskQueue } : readControl(name, fields, at);
  const { selector, faults } = selectorInSignal(written);
  return [{ ...control, selector, faults: [...control.faults, ...faults] }];
}
