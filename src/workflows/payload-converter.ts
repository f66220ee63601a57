import { defaultPayloadConverter, type Payload, type PayloadConverter } from '@temporalio/common';
import { readPayload } from '../temporal/global-suspension.js';

/** The default converter throws on bytes that it cannot decode, so one bad signal would wedge its plan for good. */
export const payloadConverter: PayloadConverter = {
  toPayload: (value) => defaultPayloadConverter.toPayload(value),
  fromPayload: <T>(payload: Payload) => readPayload(payload) as T,
};
