// Each `name` is the one that the class was first exported under, which programs may test for.

/**
 * An error that a person can understand and fix. Its message is one line that names the place, the cause and the
 * remedy, and is shown without a stack trace. In an activity it halts the run.
 */
export class TidegateError extends Error {
  override name = 'Problem';
}

/** An error in what the user typed: exit code 2. */
export class UsageError extends TidegateError {
  override name = 'BadInput';
}

/** An error that may pass by itself, such as a refused connection, a 429 or a 5xx. In an activity it is retried. */
export class TransientError extends TidegateError {
  override name = 'Outage';
}

/** Work whose end was not observed. It halts the run, but causes no rollback. */
export class UnknownOutcome extends TidegateError {
  override name = 'UnknownOutcome';
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
