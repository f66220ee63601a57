import { IANAZone } from 'luxon';
import { UsageError } from '../../protocol/errors.js';
import { DAY_MS } from './spans.js';

// A "wall time" is what a zone's clocks show, as the epoch milliseconds at which UTC clocks show the same.

/** The offsets at both ends of a UTC day, and the instant from which the second applies. */
interface DayOfZone {
  before: number;
  after: number;
  changesAt: number;
}

const MAX_CACHED_DAYS = 20_000;

/** Asking Intl for an offset is slow, and the gate asks about the same days before every unit. */
const daysByZone = new Map<string, Map<number, DayOfZone>>();

/** The instant of a wall time: the end of the gap if a clock change skips it, and `repeat` decides if one repeats it. */
export function instantOf(zone: string, wallTime: number, repeat: 'first' | 'second'): number {
  const before = offsetAt(zone, wallTime - DAY_MS);
  const after = offsetAt(zone, wallTime + DAY_MS);
  if (before === after) return wallTime - before;

  const instants = [before, after].filter((offset) => offsetAt(zone, wallTime - offset) === offset);
  const offset = repeat === 'first' ? instants[0] : instants.at(-1);
  if (offset !== undefined) return wallTime - offset;
  const earlier = dayOf(zone, wallTime - after);
  return earlier.before === earlier.after ? dayOf(zone, wallTime - before).changesAt : earlier.changesAt;
}

export function offsetAt(zone: string, instant: number): number {
  const { before, after, changesAt } = dayOf(zone, instant);
  return instant < changesAt ? before : after;
}

function dayOf(zone: string, instant: number): DayOfZone {
  let days = daysByZone.get(zone);
  if (!days || days.size > MAX_CACHED_DAYS) {
    days = new Map();
    daysByZone.set(zone, days);
  }
  const number = Math.floor(instant / DAY_MS);
  let day = days.get(number);
  if (!day) {
    day = measureDay(zone, number * DAY_MS, days.get(number - 1)?.after);
    days.set(number, day);
  }
  return day;
}

function measureDay(zone: string, start: number, before = measureOffset(zone, start)): DayOfZone {
  const after = measureOffset(zone, start + DAY_MS);
  let [early, late] = [start, start + DAY_MS];
  while (before !== after && late - early > 1000) {
    const middle = Math.floor((early + late) / 2000) * 1000;
    if (measureOffset(zone, middle) === before) early = middle;
    else late = middle;
  }
  return { before, after, changesAt: late };
}

function measureOffset(zone: string, instant: number): number {
  if (zone === 'UTC') return 0;
  const minutes = IANAZone.create(zone).offset(instant);
  if (Number.isNaN(minutes))
    throw new UsageError(`${JSON.stringify(zone)} is not a time zone that this Node.js knows.`);
  return Math.round(minutes * 60_000);
}
