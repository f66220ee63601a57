import { DefaultLogger, Runtime, type LogEntry, type Logger, type LogLevel } from '@temporalio/worker';
import { isOutOfSpace } from '../full-disk.js';
import { messageOf } from '../protocol/errors.js';
import { visible } from '../protocol/text.js';
import { CORE_LOG_FILTER, fromCore, WORKFLOW_TASK_FAILED } from './core-log.js';
import { workerEvents } from './events.js';

export interface LogOptions {
  level: LogLevel;
  format: 'text' | 'json';
  write: (line: string) => void;
}

const OWN_FIELDS = ['plan', 'step', 'unit', 'stage', 'result', 'by', 'detail'];
const FIELDS = [
  ...OWN_FIELDS,
  'activityType',
  'workflowId',
  'runId',
  'attempt',
  'taskQueue',
  'state',
  'signal',
  'error',
];

/** Once per process, before the first worker. Signals are left to the caller. */
export function installLogging({ level, format, write }: LogOptions): Logger {
  const writeLine = despiteFailure(write);
  // The core's warnings are needed at every level, since one of them becomes an error.
  const logger = new DefaultLogger(level === 'ERROR' ? 'WARN' : level, (raw) => {
    const entry = fromCore(raw);
    if (!entry || (level === 'ERROR' && entry.level !== 'ERROR')) return;
    if (entry.message === WORKFLOW_TASK_FAILED) workerEvents.emit('workflowTaskFailure');
    writeLine(`${formatEntry(entry, format)}\n`);
  });
  Runtime.install({
    logger,
    shutdownSignals: [],
    telemetryOptions: { logging: { forward: {}, filter: CORE_LOG_FILTER } },
  });
  return logger;
}

/** A log that cannot be written must not stop an upgrade. Each spell of failures is reported once. */
function despiteFailure(write: LogOptions['write']): LogOptions['write'] {
  let isFailing = false;
  return (line) => {
    try {
      write(line);
      isFailing = false;
    } catch (error) {
      const cause = isOutOfSpace(error) ? 'its disk is full. Free some space in TIDEGATE_HOME' : messageOf(error);
      if (!isFailing) process.stderr.write(`The worker goes on, but cannot write its log: ${visible(cause)}.\n`);
      isFailing = true;
    }
  };
}

function formatEntry({ level, message, meta = {}, timestampNanos }: LogEntry, format: LogOptions['format']): string {
  const time = new Date(Number(timestampNanos / 1_000_000n)).toISOString();
  // Only named fields are written: the SDK's own may hold an activity's arguments.
  const fields = FIELDS.filter((key) => meta[key] !== undefined).map((key) => [key, messageOf(meta[key])] as const);
  if (format === 'json') return JSON.stringify({ time, level, message, ...Object.fromEntries(fields) });
  return visible(
    [time, level.padEnd(5), message, ...fields.map(([key, value]) => `${key}=${JSON.stringify(value)}`)].join(' '),
  );
}
