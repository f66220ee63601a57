import type { Payload } from '@temporalio/common';
import type { temporal } from '@temporalio/proto';
import type { EncryptionCodec } from './codec.js';

type HistoryEvent = temporal.api.history.v1.IHistoryEvent;

/** The payloads of an event that Tidegate reads out of raw history: inputs, memos, signals and a run's failure. */
export function payloadsIn(event: HistoryEvent): Payload[] {
  const started = event.workflowExecutionStartedEventAttributes;
  const memo = started?.memo ?? event.workflowPropertiesModifiedEventAttributes?.upsertedMemo;
  const input = (started ?? event.workflowExecutionSignaledEventAttributes)?.input;
  const failure = event.workflowExecutionFailedEventAttributes?.failure?.encodedAttributes;
  return [...(input?.payloads ?? []), ...Object.values(memo?.fields ?? {}), ...(failure ? [failure] : [])];
}

/** Decrypts those payloads in place. Throws MissingKeyError. */
export function decryptEvent(codec: EncryptionCodec, event: HistoryEvent): HistoryEvent {
  for (const payload of payloadsIn(event)) {
    const { metadata, data } = codec.decrypt(payload);
    Object.assign(payload, { metadata, data });
  }
  return event;
}
