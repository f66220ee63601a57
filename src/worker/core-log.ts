import type { LogEntry } from '@temporalio/worker';

/** The SDK's native core reports a failed workflow task as a warning, so those of that one module are let through. */
export const CORE_LOG_FILTER = 'ERROR,temporalio_sdk_core::worker::workflow=WARN';

export const WORKFLOW_TASK_FAILED = 'A workflow task failed';

const FAILURES = ['Failing workflow task', 'Failing legacy query request'];
const MAX_CAUSE_LENGTH = 1000;

/** Rewords the core's report of a failed workflow task, and drops its other warnings, which are routine. */
export function fromCore(entry: LogEntry): LogEntry | undefined {
  const { level, message, meta = {} } = entry;
  if (meta.sdkComponent !== 'core' || level !== 'WARN') return entry;
  if (!FAILURES.includes(message)) return undefined;
  // Rust's debug format. Only the message is taken, since the rest may hold payloads.
  const [, quoted = 'no cause was given'] = /\bmessage: "((?:[^"\\]|\\.)*)"/.exec(String(meta.failure)) ?? [];
  const cause = quoted.slice(0, MAX_CAUSE_LENGTH).replace(/\\(["'\\])/g, '$1');
  const error =
    cause === 'Encoded failure' ? 'the cause is encrypted; see the lines around this one, or the web UI' : cause;
  const remedy = /TMPRL1100|nondetermin/i.test(error)
    ? 'This release cannot replay that run. Start a worker of the release that last worked on it, or a later one.'
    : 'Temporal tries it again. Check that every worker of the task queue has the same release and encryption keys.';
  return {
    ...entry,
    level: 'ERROR',
    message: WORKFLOW_TASK_FAILED,
    meta: { runId: String(meta.runId), error, detail: remedy },
  };
}
