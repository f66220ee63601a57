import { ApplicationFailure } from '@temporalio/common';
import { TidegateError, TransientError } from '../protocol/errors.js';
import { UNIT_ENDS, type UnitOutcome } from '../protocol/units.js';

/** The error that ends a unit at once with the given outcome. A thrown TidegateError ends it as `failed`. */
export function unitEnds<T extends UnitOutcome>(outcome: T): ApplicationFailure {
  return ApplicationFailure.create({
    message: outcome.message ?? outcome.result,
    type: UNIT_ENDS,
    details: [outcome],
    nonRetryable: true,
    // A requeued unit is normal, and must not be logged as a warning.
    category: outcome.result === 'failed' ? undefined : 'BENIGN',
  });
}

/** Ends the unit before its upgrade, to be started again when the gate lets it. */
export function requeue(message: string): never {
  throw unitEnds({ result: 'gave-back', message });
}

/** Whether an error of an action's start, as opposed to its end, shows that nothing ran: a requeue, or a refusal. */
export function neverStarted(error: unknown): boolean {
  if (error instanceof ApplicationFailure) return error.type === UNIT_ENDS;
  return error instanceof TidegateError && !(error instanceof TransientError);
}
