import { defaultPayloadConverter, type Payload, type PayloadConverter } from '@temporalio/common';
import { tryDecode } from '../protocol/payloads.js';

/** The default converter throws on bytes that it cannot decode, so one bad signal would wedge its plan for good. */
export const payloadConverter: PayloadConverter = {
  toPayload: (value) => defaultPayloadConverter.toPayload(value),
  fromPayload: <T>(payload: Payload) => tryDecode(payload) as T,
};
