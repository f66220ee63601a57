import { closeSync, existsSync, fstatSync, openSync, readSync } from 'node:fs';
import { join } from 'node:path';
import { fullDiskError, isFull } from '../../full-disk.js';
import { messageOf, TidegateError, TransientError } from '../../protocol/errors.js';
import { FILES } from './files.js';

const LOG_TAIL_BYTES = 64 * 1024;
const CHECK_EVERY_MS = 10_000;
/** SQLite's words for a file that is garbage, cut short or corrupt, and for one that has been emptied. */
const DAMAGE =
  /file is not a database(?= \(26\))|database disk image is malformed(?= \(11\))|no such table: \w+(?= \(1\))/;

/**
 * What is wrong with the disk or the database in the embedded Temporal's folder, if anything. The server tells its
 * clients little more than "something went wrong", so this reads its log.
 */
export function storageFault(folder: string): TidegateError | undefined {
  if (isFull(folder)) return fullDiskError(folder);
  const [damage] = DAMAGE.exec(tailOf(join(folder, FILES.serverLog))) ?? [];
  if (!damage || existsSync(join(folder, FILES.unfinished))) return undefined;
  return new TidegateError(
    `The database ${join(folder, FILES.database)} is damaged (${damage}), and has been kept. ` +
      'Stop every tidegate command. Then restore a copy of it, or move it away and run your plans again.',
  );
}

/**
 * Runs `work`, and warns of a fault of the storage meanwhile, since a plan that cannot be written only stands still.
 * The fault replaces any error that Temporal gave for it.
 */
export async function watchingStorage<T>(
  home: string,
  warn: (text: string) => void,
  work: () => Promise<T>,
): Promise<T> {
  const folder = join(home, 'temporal');
  let warned: string | undefined;
  function check(): void {
    const message = storageFault(folder)?.message;
    if (message && message !== warned) warn(`The embedded Temporal cannot store plans. ${message}`);
    warned = message;
  }
  const timer = setInterval(check, CHECK_EVERY_MS).unref();
  try {
    const result = await work();
    check();
    return result;
  } catch (error) {
    const isExplained = error instanceof TidegateError && !(error instanceof TransientError);
    if (isExplained) check();
    const fault = isExplained ? undefined : storageFault(folder);
    if (fault) throw fault;
    // Space may have been freed since.
    throw /database or disk is full \(13\)/.test(messageOf(error)) ? fullDiskError(folder) : error;
  } finally {
    clearInterval(timer);
  }
}

function tailOf(file: string): string {
  if (!existsSync(file)) return '';
  const descriptor = openSync(file, 'r');
  try {
    const tail = Buffer.alloc(LOG_TAIL_BYTES);
    const start = Math.max(0, fstatSync(descriptor).size - tail.length);
    return tail.toString('utf8', 0, readSync(descriptor, tail, 0, tail.length, start));
  } finally {
    closeSync(descriptor);
  }
}
