import type { Client, WorkflowHandle } from '@temporalio/client';
import { defaultPayloadConverter, WorkflowNotFoundError, type Payload } from '@temporalio/common';
import { readControl, reject, type Control, type Receipt } from './controls.js';
import { ALL_PLANS_ID } from './ids.js';
import { addSuspension, inForce, liftSuspensions, type Suspension } from './suspensions.js';

/**
 * `suspend --all` is a marker workflow that no worker ever runs. Its state is the signals in its history, so reading
 * it needs no worker, and a signal that the server has accepted is always seen.
 */
export interface AllPlans {
  suspensions: Suspension[];
  controls: { control: Control; receipt: Receipt }[];
}

export type HistoryEvent = NonNullable<Awaited<ReturnType<WorkflowHandle['fetchHistory']>>['events']>[number];

const GRPC_NOT_FOUND = 5;

/** Empty if Temporal has no such run. */
export async function historyOf(client: Client, workflowId: string, runId?: string): Promise<HistoryEvent[]> {
  try {
    return (await client.workflow.getHandle(workflowId, runId).fetchHistory()).events ?? [];
  } catch (error) {
    if (error instanceof WorkflowNotFoundError || (error as { code?: unknown }).code === GRPC_NOT_FOUND) return [];
    throw error;
  }
}

export async function readAllPlans(client: Client, now: number): Promise<AllPlans> {
  const events = await historyOf(client, ALL_PLANS_ID);
  const { suspensions, controls } = foldSignals(events);
  const hasEnded = events.at(-1)?.workflowExecutionTerminatedEventAttributes;
  return { controls, suspensions: hasEnded ? [] : inForce(suspensions, now).map((one) => ({ ...one, all: true })) };
}

function foldSignals(events: HistoryEvent[]): AllPlans {
  let suspensions: Suspension[] = [];
  const controls: AllPlans['controls'] = [];
  const seen = new Set<string>();
  for (const control of events.flatMap(suspensionControlIn)) {
    if (control.requestId !== undefined && seen.has(control.requestId)) continue;
    if (control.requestId !== undefined) seen.add(control.requestId);
    const standing = inForce(suspensions, Date.parse(control.at));
    const change =
      control.verb === 'suspend'
        ? addSuspension(standing, { ...control, step: undefined }, `all${controls.length + 1}`)
        : control.faults.length > 0
          ? { suspensions, receipt: reject(control.faults.join('; ')) }
          : liftSuspensions(standing, control);
    suspensions = change.suspensions;
    controls.push({ control, receipt: change.receipt });
  }
  return { suspensions, controls };
}

/** The `suspend` or `resume` that a history event holds, if any. */
export function suspensionControlIn(event: HistoryEvent): Control[] {
  const signal = event.workflowExecutionSignaledEventAttributes;
  if (signal?.signalName !== 'suspend' && signal?.signalName !== 'resume') return [];
  const received = Number(event.eventTime?.seconds) * 1000 + Math.floor((event.eventTime?.nanos ?? 0) / 1e6);
  const payload = signal.input?.payloads?.[0];
  return [readControl(signal.signalName, payload && readPayload(payload), received)];
}

/** A payload that cannot be decoded reads as NaN, which no reader accepts, rather than throwing. */
export function readPayload(payload: Payload): unknown {
  try {
    return defaultPayloadConverter.fromPayload(payload);
  } catch {
    return NaN;
  }
}
