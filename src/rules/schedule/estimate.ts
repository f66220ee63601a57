import type { Schedule } from '../../plan/model.js';
import { listOpenings } from './verdict.js';

const MAX_OPENINGS = 64;

/** When `workMs` of open-window time will have passed. Undefined if that is too far off to tell. */
export function estimateFinish(schedule: Schedule, now: number, workMs: number): number | undefined {
  // Most work fits the first opening, and listing openings is not free.
  for (const count of [1, MAX_OPENINGS]) {
    let leftMs = workMs;
    for (const { opens, closes = Infinity } of listOpenings(schedule, now, count)) {
      const begins = Math.max(opens, now);
      if (begins + leftMs <= closes) return Math.round(begins + leftMs);
      leftMs -= closes - begins;
    }
  }
  return undefined;
}
