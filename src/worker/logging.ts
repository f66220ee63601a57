import { DefaultLogger, Runtime, type LogEntry, type Logger, type LogLevel } from '@temporalio/worker';
import { messageOf } from '../protocol/errors.js';
import { visible } from '../protocol/text.js';

export interface LogOptions {
  level: LogLevel;
  format: 'text' | 'json';
  write: (line: string) => void;
}

const OWN_FIELDS = ['plan', 'step', 'unit', 'stage', 'result', 'by', 'detail'];
const FIELDS = [...OWN_FIELDS, 'activityType', 'workflowId', 'attempt', 'taskQueue', 'state', 'signal', 'error'];

/** Once per process, before the first worker. Signals are left to the caller. */
export function installLogging({ level, format, write }: LogOptions): Logger {
  const logger = new DefaultLogger(level, (entry) => write(`${formatEntry(entry, format)}\n`));
  Runtime.install({
    logger,
    shutdownSignals: [],
    telemetryOptions: { logging: { forward: {}, filter: { core: 'ERROR' } } },
  });
  return logger;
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
