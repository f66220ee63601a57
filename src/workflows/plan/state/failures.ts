import type { Failure, FailureFields, StepProgress } from './fields.js';

type Writable = StepProgress & FailureFields;

export function addFailure(progress: Writable, failure: Failure): void {
  progress.failures = [...progress.failures, failure];
}

export function addDeferred(progress: Writable, failure: Failure): void {
  progress.deferred = [...progress.deferred, failure];
}

export function dropFailures(progress: Writable, isGone: (failure: Failure) => boolean): void {
  progress.failures = progress.failures.filter((failure) => !isGone(failure));
  progress.deferred = progress.deferred.filter((failure) => !isGone(failure));
}
