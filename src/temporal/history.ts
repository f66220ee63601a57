import type { Client, WorkflowHandle } from '@temporalio/client';
import { type Payload, WorkflowNotFoundError } from '@temporalio/common';
import { type Control, isVerb, readControl } from '../protocol/controls.js';
import { TidegateError } from '../protocol/errors.js';
import { tryDecode, UNDECODABLE } from '../protocol/payloads.js';
import type { AuditEntry } from '../protocol/status.js';
import { shorten, visible } from '../protocol/text.js';
import { codecOf } from './encryption/codec.js';
import { decryptEvent } from './encryption/events.js';
import { namingWorkflow } from './encryption/missing-key.js';
import { GRPC } from './grpc-status.js';

// Raw history, read without a worker. Every payload that the SDK does not decode for us is decoded here.

export type HistoryEvent = NonNullable<Awaited<ReturnType<WorkflowHandle['fetchHistory']>>['events']>[number];

/** Empty if Temporal has no such run. */
export async function historyOf(client: Client, workflowId: string, runId?: string): Promise<HistoryEvent[]> {
  return decrypted(client, workflowId, await encryptedHistoryOf(client, workflowId, runId));
}

/** Decrypts the events in place. Throws MissingKeyError. */
export function decrypted(client: Client, workflowId: string, events: HistoryEvent[]): HistoryEvent[] {
  const codec = codecOf(client);
  try {
    return events.map((event) => decryptEvent(codec, event));
  } catch (error) {
    return namingWorkflow(workflowId)(error);
  }
}

/** As Temporal stores it. */
export async function encryptedHistoryOf(client: Client, workflowId: string, runId?: string): Promise<HistoryEvent[]> {
  try {
    return (await client.workflow.getHandle(workflowId, runId).fetchHistory()).events ?? [];
  } catch (error) {
    if (error instanceof WorkflowNotFoundError || (error as { code?: unknown }).code === GRPC.notFound) return [];
    throw error;
  }
}

/** The control that a history event holds, if any. */
export function controlIn(event: HistoryEvent): Control[] {
  return signalIn(event).flatMap(({ name, payload, at }) => (isVerb(name) ? [readControl(name, payload, at)] : []));
}

/** By Temporal's clock, in epoch milliseconds. */
export function timeOf({ eventTime }: HistoryEvent): number {
  return Number(eventTime?.seconds) * 1000 + Math.floor((eventTime?.nanos ?? 0) / 1e6);
}

export async function* newestFirst(
  client: Client,
  { workflowId, runId }: { workflowId: string; runId?: string },
  maximumPageSize: number,
): AsyncGenerator<HistoryEvent> {
  const request = { namespace: client.options.namespace, execution: { workflowId, runId }, maximumPageSize };
  let nextPageToken: Uint8Array | undefined;
  do {
    const page = await client.workflowService.getWorkflowExecutionHistoryReverse({ ...request, nextPageToken });
    for (const event of page.history?.events ?? []) yield* decrypted(client, workflowId, [event]);
    nextPageToken = page.nextPageToken;
  } while (nextPageToken?.length);
}

/**
 * Decodes a payload that Tidegate wrote. One that cannot be decoded is an error, since reading it as empty would drop
 * a suspension or a part of the audit trail in silence. `what` names it, and `remedy` says what to do.
 */
export function decodePayload(payload: Payload, what: string, remedy = CHECK_CODEC): unknown {
  const value = tryDecode(payload);
  if (value !== UNDECODABLE) return value;
  const encoding = Buffer.from(payload.metadata?.encoding ?? []).toString() || 'none';
  throw new TidegateError(`${what} cannot be decoded (its encoding is ${shorten(visible(encoding), 40)}). ${remedy}`);
}

const CHECK_CODEC = 'Check that nothing between Tidegate and Temporal, such as a codec proxy, changes payloads.';

/** The signal that an event holds, if any. Anyone can send one, so an undecodable payload is left to its reader to refuse. */
export function signalIn(event: HistoryEvent): { name: string; payload: unknown; at: number }[] {
  const signal = event.workflowExecutionSignaledEventAttributes;
  const payload = signal?.input?.payloads?.[0];
  return signal ? [{ name: signal.signalName ?? '', payload: payload && tryDecode(payload), at: timeOf(event) }] : [];
}

/** The message with which a run failed, if this event says that it did. */
export function failureIn(event: HistoryEvent): string | undefined {
  const { message, encodedAttributes } = event.workflowExecutionFailedEventAttributes?.failure ?? {};
  if (!encodedAttributes) return message ?? undefined;
  return (decodePayload(encodedAttributes, "The run's failure") as { message?: string }).message;
}

/** The batch of the audit trail that an event holds, if it is an update of the plan's memo. */
export function auditIn(event: HistoryEvent): AuditEntry[] {
  const payload = event.workflowPropertiesModifiedEventAttributes?.upsertedMemo?.fields?.audit;
  return payload
    ? (decodePayload(payload, `The audit trail in history event ${String(event.eventId)}`) as AuditEntry[])
    : [];
}
