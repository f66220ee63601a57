import { openingsFrom } from '../plan/calendar/openings.js';
import type { Step } from '../plan/model.js';
import { listOpenings, type Opening } from './schedule.js';

/** A step's units, in rounds that start together and each take `roundMs`. */
export interface Work {
  step: Pick<Step, 'name' | 'schedule' | 'delayMs'>;
  rounds: string[][];
  roundMs: number;
}

/** A window that the run uses. Instants are epoch milliseconds; work that began inside may end after the close. */
export interface UsedWindow extends Opening {
  steps: { name: string; units: string[]; begins: number; ends: number }[];
}

export interface Timeline {
  windows: UsedWindow[];
  /** Absent when there is nothing to do, or a step is stranded. */
  ends?: number;
  /** The first step for which no opening is in sight. */
  stranded?: string;
}

/** Starts every round as early as the gate would: after the last delay, in a window, and honouring `minRemaining`. */
export function timelineOf(works: readonly Work[], from: number): Timeline {
  const windows: UsedWindow[] = [];
  let ends: number | undefined;
  let at = from;
  for (const { step, rounds, roundMs } of works) {
    let startsUntil = -Infinity;
    for (const units of rounds) {
      if (at >= startsUntil) {
        const [startable] = openingsFrom(step.schedule, at, true);
        if (!startable) return { windows, stranded: step.name };
        [at, startsUntil] = [startable.opens, startable.closes];
        enter(windows, listOpenings(step.schedule, at, 1)[0] ?? startable);
      }
      ends = at + roundMs;
      book(windows.at(-1)?.steps ?? [], { name: step.name, units: [...units], begins: at, ends });
      at = ends + step.delayMs;
    }
  }
  return { windows, ends };
}

/** Steps share a window when it closes for both at once. */
function enter(windows: UsedWindow[], opening: Opening): void {
  const last = windows.at(-1);
  if (!last || last.closes !== opening.closes) windows.push({ ...opening, steps: [] });
}

function book(steps: UsedWindow['steps'], round: UsedWindow['steps'][number]): void {
  const last = steps.at(-1);
  if (last?.name !== round.name) return void steps.push(round);
  last.units.push(...round.units);
  last.ends = round.ends;
}
