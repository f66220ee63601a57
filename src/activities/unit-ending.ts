import { ApplicationFailure } from '@temporalio/common';
import { UNIT_ENDS, type UnitOutcome } from '../protocol/units.js';

/** Throw this to end the unit at once with the given outcome. A thrown Problem ends it as `failed`. */
export function unitEnds(outcome: UnitOutcome): ApplicationFailure {
  return ApplicationFailure.create({
    message: outcome.message ?? outcome.result,
    type: UNIT_ENDS,
    details: [outcome],
    nonRetryable: true,
    // Giving a node back is the gate at work, and nothing to warn of.
    category: outcome.result === 'failed' ? undefined : 'BENIGN',
  });
}
