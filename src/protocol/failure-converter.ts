import {
  defaultFailureConverter,
  type FailureConverter,
  type PayloadConverter,
  type ProtoFailure,
} from '@temporalio/common';

// A worker with keys loads this module by its path, as CommonJS (scripts/build.js), so it imports nothing of ours.

/** The global that is true in the workflows of a worker with keys. */
export const ENCODES_FAILURES = '__TIDEGATE_ENCODES_FAILURES__';

/** How a MissingKeyError reads, however the SDK has wrapped it. It holds key ids only. */
export const MISSING_KEY = /^(Failed to parse [\w ]+: )?A payload in Temporal is encrypted with /;

/**
 * Moves the messages and stacks of a failure and its causes into payloads, which the codec encrypts. The SDK's own
 * `encodeCommonAttributes` overwrites the failure that an error came from, and leaves the causes of that in the clear.
 */
export const failureConverter: FailureConverter = {
  errorToFailure: (error, payloadConverter, context) =>
    encoded(defaultFailureConverter.errorToFailure(error, payloadConverter, context), payloadConverter),
  failureToError: (failure, payloadConverter, context) =>
    defaultFailureConverter.failureToError(failure, payloadConverter, context),
};

function encoded(failure: ProtoFailure, payloadConverter: PayloadConverter): ProtoFailure {
  const { message, stackTrace, encodedAttributes, cause } = failure;
  return {
    ...failure,
    // Whoever has other keys must be able to read which one is missing.
    message: MISSING_KEY.test(message ?? '') ? message : 'Encoded failure',
    stackTrace: '',
    encodedAttributes: encodedAttributes ?? payloadConverter.toPayload({ message, stack_trace: stackTrace }),
    cause: cause && encoded(cause, payloadConverter),
  };
}
