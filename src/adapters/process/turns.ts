import { createHash } from 'node:crypto';
import { mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { type ProcessKey, processState } from './state.js';

/** A supervisor that has recorded nothing this long after its turn began is not coming. */
const STARTS_WITHIN_MS = 10_000;

/** Whether a program of this home, by another key, is at work on the subject or about to be. */
export function isTaken({ home, key }: ProcessKey, subject: string): boolean {
  const file = fileOf(home, subject);
  const takenAt = statSync(file, { throwIfNoEntry: false })?.mtimeMs;
  const holder = takenAt === undefined ? key : readFileSync(file, 'utf8');
  if (takenAt === undefined || holder === key) return false;
  const { state } = processState({ home, key: holder });
  return state === 'running' || (state === 'never-started' && Date.now() - takenAt < STARTS_WITHIN_MS);
}

/** False if it is taken. Synchronous, so that of two activities in one worker only one gets it. */
export function takeTurn(program: ProcessKey, subject: string): boolean {
  if (isTaken(program, subject)) return false;
  const file = fileOf(program.home, subject);
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  writeFileSync(file, program.key, { mode: 0o600 });
  return true;
}

function fileOf(home: string, subject: string): string {
  return join(home, 'turns', createHash('sha256').update(subject).digest('hex').slice(0, 32));
}
