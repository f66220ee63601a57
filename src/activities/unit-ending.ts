import { ApplicationFailure } from '@temporalio/common';
import { UNIT_ENDS, type UnitOutcome } from '../protocol/units.js';

/** The error that ends a unit at once with the given outcome. A thrown TidegateError ends it as `failed`. */
export function unitEnds(outcome: UnitOutcome): ApplicationFailure {
  return ApplicationFailure.create({
    message: outcome.message ?? outcome.result,
    type: UNIT_ENDS,
    details: [outcome],
    nonRetryable: true,
    // A requeued unit is normal, and must not be logged as a warning.
    category: outcome.result === 'failed' ? undefined : 'BENIGN',
  });
}
