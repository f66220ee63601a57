import { randomBytes, randomUUID } from 'node:crypto';
import {
  appendFileSync,
  closeSync,
  openSync,
  rmSync,
  statSync,
  truncateSync,
  unlinkSync,
  writeFileSync,
} from 'node:fs';
import { constants } from 'node:os';
import { dirname, join } from 'node:path';
import { TidegateError } from './protocol/errors.js';

/** Enough for a transaction of the embedded Temporal. */
const PROBE_BYTES = 2 ** 20;

/** `setting` is the variable or flag that chooses the place. */
export function fullDiskError(place: string, setting?: string): TidegateError {
  const elsewhere = setting ? `, or choose another disk with ${setting}` : '';
  return new TidegateError(
    `The disk that holds ${place} is full, or its quota is used up. Free some space${elsewhere}.`,
  );
}

/** Whether a system call failed for lack of space. By number, since Node 20 has no name for EDQUOT. */
export function isOutOfSpace(error: unknown): boolean {
  const { errno = 0, cause } = (error ?? {}) as NodeJS.ErrnoException;
  const { ENOSPC, EDQUOT } = constants.errno;
  return -errno === ENOSPC || -errno === EDQUOT || (cause !== undefined && isOutOfSpace(cause));
}

/**
 * Whether a folder's disk refuses a small file. This explains the failure of another process, which may have had no room
 * to log it. It writes, since the count of free blocks knows nothing of quotas.
 */
export function isFull(folder: string): boolean {
  const file = join(folder, `.space-${randomUUID()}`);
  try {
    const descriptor = openSync(file, 'wx', 0o600);
    try {
      unlinkSync(file);
      writeFileSync(descriptor, randomBytes(PROBE_BYTES));
    } finally {
      closeSync(descriptor);
    }
    return false;
  } catch (error) {
    return isOutOfSpace(error);
  }
}

/** Gives a failure for lack of space its place and remedy. A failed write names no file, so `folders` are tried. */
export function explainFullDisk(error: unknown, folders: string[]): unknown {
  if (error instanceof TidegateError || !isOutOfSpace(error)) return error;
  const { path } = error as NodeJS.ErrnoException;
  return fullDiskError(path ? dirname(path) : (folders.find(isFull) ?? folders.join(' or ')));
}

/**
 * Writes a file of the user's, or on a full disk leaves it as it was. It is written in place, which keeps its links, owner
 * and mode. With `wx`, it must not exist.
 */
export function writeFileIfRoom(file: string, text: string, flag: 'w' | 'wx' = 'w'): void {
  const before = statSync(file, { throwIfNoEntry: false });
  try {
    if (flag === 'w' && before?.isFile()) overwrite(file, Buffer.from(text), before.size);
    else writeFileSync(file, text, { flag });
  } catch (error) {
    if (!isOutOfSpace(error)) throw error;
    if (!before) rmSync(file, { force: true });
    else if (before.isFile()) truncateSync(file, before.size);
    throw fullDiskError(file);
  }
}

/** Blank lines take the room first. So a process that is killed between the writes leaves the old text or the new. */
function overwrite(file: string, bytes: Buffer, size: number): void {
  const blankLines = (count: number): string => '\n'.repeat(Math.max(0, count));
  appendFileSync(file, blankLines(bytes.length - size));
  writeFileSync(file, Buffer.concat([bytes, Buffer.from(blankLines(size - bytes.length))]), { flag: 'r+' });
  truncateSync(file, bytes.length);
}
