import { createHash } from 'node:crypto';
import { readdir, rm, stat } from 'node:fs/promises';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { findByEnvironment, isAlive, type ProcessIdentity } from './identity.js';
import { type Exit, MARK_VARIABLE, ProcessRecord } from './record.js';

/** Names one run of a program. */
export interface ProcessKey {
  home: string;
  key: string;
}

/** `output` is the redacted end of stdout and stderr together. */
export type ProcessEnd =
  | ({ state: 'exited'; output: string } & Exit)
  /** The program and its supervisor are both dead, and no exit was recorded. */
  | { state: 'lost'; output: string };

export type ProcessState = { state: 'never-started' } | { state: 'running' } | ProcessEnd;

const KEEP_RECORDS_MS = 30 * 86_400_000;
const CLOCK_SKEW_MS = 60_000;

/** `never-started` speaks for this `home` alone: the program may have run on another host. */
export function processState(key: ProcessKey): ProcessState {
  return stateOf(recordOf(key));
}

/** Drops the record of a program that has ended, after which its key would run again. */
export async function forgetProcess(key: ProcessKey): Promise<void> {
  await rm(recordOf(key).directory, { recursive: true, force: true });
}

export function recordOf({ home, key }: ProcessKey): ProcessRecord {
  const name = createHash('sha256').update(key).digest('hex').slice(0, 32);
  return new ProcessRecord(join(home, 'processes', name));
}

export function stateOf(record: ProcessRecord): ProcessState {
  const claim = record.read('claim');
  if (!claim) return { state: 'never-started' };
  if (!record.read('exit')) {
    // Another host's processes cannot be seen from here, but its supervisor ends them at the deadline.
    const mayRun =
      claim.host === hostname()
        ? isAlive(claim.supervisor) || livingChild(record) !== undefined
        : Date.now() < claim.killAt + CLOCK_SKEW_MS;
    if (mayRun) return { state: 'running' };
  }
  // Read again: the supervisor may have recorded the exit and left since the first look.
  const exit = record.read('exit');
  const output = record.read('output') ?? '';
  return exit ? { state: 'exited', output, ...exit } : { state: 'lost', output };
}

export function livingChild(record: ProcessRecord): ProcessIdentity | undefined {
  const child = record.read('child') ?? findByEnvironment(`${MARK_VARIABLE}=${record.mark}`);
  return child && isAlive(child) ? child : undefined;
}

/** Removes the records of programs that ended over 30 days ago. */
export async function pruneRecords(home: string): Promise<void> {
  const root = join(home, 'processes');
  for (const name of await readdir(root)) {
    const directory = join(root, name);
    const changedAt = (await stat(directory).catch(() => undefined))?.mtimeMs ?? Date.now();
    if (Date.now() - changedAt < KEEP_RECORDS_MS || stateOf(new ProcessRecord(directory)).state === 'running') continue;
    await rm(directory, { recursive: true, force: true });
  }
}
