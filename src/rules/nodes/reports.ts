import { bytesOf } from '../../protocol/text.js';
import type { UnitReport } from '../../protocol/units.js';

// What the reports of a wide rollout may add to a plan's history. The plan cannot continue as new while a unit runs.

/** Beyond this, each unit tells only its first obstacle. */
const FULL_BATCH_BYTES = 32 * 2 ** 10;
/** Half of the size at which Temporal warns of a payload. */
const MAX_BATCH_BYTES = 256 * 2 ** 10;

const MIN_PAUSE_MS = 4000;
const MAX_PAUSE_MS = 600_000;
/** The pause doubles with each `step` beyond `from`. A plan whose units end in time continues as new before that. */
const EVENTS = { from: 7000, step: 350 };
const BYTES = { from: 8 * 2 ** 20, step: 2 ** 20 };

export interface HistorySize {
  events: number;
  bytes: number;
}

/** The first of these reports, as many as one signal may hold. */
export function batchOf(due: readonly UnitReport[]): UnitReport[] {
  const batch: UnitReport[] = [];
  let bytes = 0;
  for (const whole of due) {
    const report = bytes < FULL_BATCH_BYTES ? whole : { ...whole, obstacles: whole.obstacles.slice(0, 1) };
    bytes += bytesOf(report) + 1;
    if (bytes >= MAX_BATCH_BYTES && batch.length > 0) break;
    batch.push(report);
  }
  return batch;
}

export function pauseAfterBatch({ events, bytes }: HistorySize = { events: 0, bytes: 0 }): number {
  const doublings = Math.max(0, (events - EVENTS.from) / EVENTS.step, (bytes - BYTES.from) / BYTES.step);
  return Math.min(MIN_PAUSE_MS * 2 ** doublings, MAX_PAUSE_MS);
}
