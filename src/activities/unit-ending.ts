import { ApplicationFailure } from '@temporalio/common';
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
