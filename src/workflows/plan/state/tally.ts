import type { PrecheckTally } from '../driver.js';
import type { StepProgress, TallyFields } from './fields.js';

type Writable = StepProgress & TallyFields;

export function setNext(progress: Writable, unit: string | undefined): void {
  progress.next = unit;
}

export function countDone(progress: Writable, unit: string, durationMs: number): void {
  progress.done += 1;
  progress.timing = { units: progress.timing.units + 1, ms: progress.timing.ms + durationMs };
  if (progress.next === unit) progress.next = undefined;
}

export function setSkipped(progress: Writable, count: number, names: readonly string[]): void {
  progress.skipped = { count, names };
}

export function applyTally(progress: Writable, { done, slots }: PrecheckTally): void {
  progress.done = done;
  progress.slots = slots;
}
