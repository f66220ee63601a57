import { ApplicationFailure } from '@temporalio/common';
import { UNIT_ENDS, type UnitOutcome } from '../protocol/units.js';

/** Throw this to end the unit at once with the given outcome. A thrown Problem ends it as `failed`. */
export function unitEnds(outcome: UnitOutcome): ApplicationFailure {
  return ApplicationFailure.nonRetryable(outcome.message ?? outcome.result, UNIT_ENDS, outcome);
}
