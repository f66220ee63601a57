import { openingsFrom } from '../../plan/calendar/openings.js';
import type { Span } from '../../plan/calendar/spans.js';
import type { Schedule, Step } from '../../plan/model.js';
import { listOpenings, type Opening } from './verdict.js';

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
    let startable: Span | undefined;
    for (const units of rounds) {
      if (!startable || at >= startable.closes) startable = enter(windows, step.schedule, at);
      if (!startable) return { windows, stranded: step.name };
      at = Math.max(at, startable.opens);
      ends = at + roundMs;
      book(windows.at(-1)?.steps ?? [], { name: step.name, units: [...units], begins: at, ends });
      at = ends + step.delayMs;
    }
  }
  return { windows, ends };
}

/** The next time in which units may start. Its window joins the list, unless the step before has it too. */
function enter(windows: UsedWindow[], schedule: Schedule, from: number): Span | undefined {
  const [startable] = openingsFrom(schedule, from, true);
  if (!startable) return undefined;
  const [opening = startable] = listOpenings(schedule, startable.opens, 1);
  const last = windows.at(-1);
  if (!last || last.closes !== opening.closes) windows.push({ ...opening, steps: [] });
  return startable;
}

function book(steps: UsedWindow['steps'], round: UsedWindow['steps'][number]): void {
  const last = steps.at(-1);
  if (last?.name !== round.name) return void steps.push(round);
  last.units.push(...round.units);
  last.ends = round.ends;
}
