/**
 * Something a person can understand and mend. Its message is one line that names the place, the cause and the
 * remedy, and is shown without a stack trace. In an activity it halts the run.
 */
export class TidegateError extends Error {
  override name = 'Problem';
}

/** A problem with what the user typed: exit code 2. */
export class UsageError extends TidegateError {
  override name = 'BadInput';
}

/** A problem that may pass by itself, such as a refused connection, a 429 or a 5xx. In an activity it is retried. */
export class TransientError extends TidegateError {
  override name = 'Outage';
}

/** Work whose end nobody saw. It halts the run like any Problem, but is no ground for a rollback. */
export class UnknownOutcome extends TidegateError {
  override name = 'UnknownOutcome';
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
