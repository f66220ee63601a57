import { defaultPayloadConverter, type Payload } from '@temporalio/common';

/** Stands for a payload that cannot be decoded. It is no object, string or nothing, so `readControl` refuses it. */
export const UNDECODABLE = Symbol('undecodable payload');

export function tryDecode(payload: Payload): unknown {
  try {
    return defaultPayloadConverter.fromPayload(payload);
  } catch {
    return UNDECODABLE;
  }
}
