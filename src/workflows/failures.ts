import { ApplicationFailure, TemporalFailure } from '@temporalio/workflow';

/** The failure that an activity or a child threw, without Temporal's wrappers. Anything else is a bug: it is rethrown. */
export function rootFailure(error: unknown): Error {
  if (!(error instanceof TemporalFailure)) throw error;
  if (error instanceof ApplicationFailure || !(error.cause instanceof TemporalFailure)) return error;
  return rootFailure(error.cause);
}
