import { UsageError } from '../../protocol/errors.js';
import type { Freeze, Schedule, Window } from '../model.js';
import { complement, DAY_MS, intersection, type Span, union } from './spans.js';
import { mostSpansPerDay, spansOfWindow } from './window.js';

/** The search horizons. Eight years hold a 29 February, and 400 days hold every season. */
const OPENING_SEARCH_DAYS = 8 * 366;
const CLOSE_SEARCH_DAYS = 400;
/** Windows that open hundreds of times a day are searched less far, so that every search is quick. */
const MAX_SPANS_SEARCHED = 300_000;
const MIN_SEARCH_DAYS = 8;

type WindowSets = Window[][];

export function spanOfFreeze({ from, to }: Freeze): Span {
  const span = { opens: Date.parse(from), closes: Date.parse(to) };
  if (span.opens < span.closes) return span;
  throw new UsageError(`a freeze from ${JSON.stringify(from)} to ${JSON.stringify(to)} is not a period of time.`);
}

/**
 * The openings from an instant on, freezes cut out; the first is cut at that instant. With `honourMinRemaining`, only
 * their parts in which a unit may start. One that closes beyond the horizon lasts until the next freeze, or Infinity.
 */
export function* openingsFrom(schedule: Schedule, from: number, honourMinRemaining: boolean): Generator<Span, void> {
  for (const unfrozen of unfrozenSpansOf(schedule)) {
    if (unfrozen.closes <= from) continue;
    yield* search(
      schedule.windowSets,
      { opens: Math.max(from, unfrozen.opens), closes: unfrozen.closes },
      honourMinRemaining,
    );
  }
}

/** When the opening that holds an instant began: -Infinity if that is beyond the horizon. */
export function openSince(schedule: Schedule, instant: number): number {
  const earliest = unfrozenAt(schedule, instant)?.opens ?? instant;
  const horizon = horizonOf(schedule.windowSets, CLOSE_SEARCH_DAYS);
  for (let length = DAY_MS; length < 8 * horizon; length *= 8) {
    const opens = Math.max(earliest, instant - Math.min(length, horizon));
    const since = openIn(schedule.windowSets, { opens, closes: instant + 1 }).at(-1)?.opens ?? instant;
    if (since > opens || since === earliest) return since;
  }
  return earliest;
}

/** How far ahead a close is looked for, in milliseconds. */
export function closeHorizon({ windowSets }: Schedule): number {
  return horizonOf(windowSets, CLOSE_SEARCH_DAYS);
}

function unfrozenSpansOf({ freezes }: Schedule): Span[] {
  return complement(union(freezes.map(spanOfFreeze)));
}

function unfrozenAt(schedule: Schedule, instant: number): Span | undefined {
  return unfrozenSpansOf(schedule).find(({ opens, closes }) => opens <= instant && instant < closes);
}

function horizonOf(sets: WindowSets, days: number): number {
  const spansPerDay = sets.flat().reduce((sum, window) => sum + mostSpansPerDay(window), 1);
  return Math.max(MIN_SEARCH_DAYS, Math.min(days, Math.floor(MAX_SPANS_SEARCHED / spansPerDay))) * DAY_MS;
}

/** Looks through a time without freezes, in growing strides, and joins spans across the strides' ends. */
function* search(sets: WindowSets, unfrozen: Span, honourMinRemaining: boolean): Generator<Span, void> {
  const [openingHorizonMs, closeHorizonMs] = [horizonOf(sets, OPENING_SEARCH_DAYS), horizonOf(sets, CLOSE_SEARCH_DAYS)];
  let unfinished: Span[] = [];
  let lastClose = unfrozen.opens;
  let stride = DAY_MS;
  for (let at = unfrozen.opens; at < unfrozen.closes && at - lastClose < openingHorizonMs;) {
    const range = { opens: at, closes: Math.min(at + stride, unfrozen.closes) };
    const found = honourMinRemaining ? startableIn(sets, range, unfrozen.closes) : openIn(sets, range);
    const spans = union([...unfinished, ...found]);
    lastClose = spans.at(-1)?.closes ?? lastClose;
    unfinished = lastClose === range.closes ? spans.splice(-1) : [];
    yield* spans;

    at = range.closes;
    stride = Math.min(stride * 4, closeHorizonMs / 2);
    if (unfinished[0] && at - unfinished[0].opens >= closeHorizonMs) {
      yield { opens: unfinished[0].opens, closes: unfrozen.closes };
      return;
    }
  }
  yield* unfinished;
}

function openIn(sets: WindowSets, range: Span): Span[] {
  return sets.map((set) => union(set.flatMap((window) => spansOfWindow(window, range)))).reduce(intersection, [range]);
}

/** A window lets a unit start while more than its `minRemaining` is left of the whole, joined opening. */
function startableIn(sets: WindowSets, range: Span, nextFreeze: number): Span[] {
  const longest = Math.max(0, ...sets.flat().map((window) => window.minRemainingMs));
  if (longest === 0) return openIn(sets, range);
  const open = openIn(sets, { opens: range.opens, closes: Math.min(range.closes + longest, nextFreeze) });
  function startableBy(window: Window): Span[] {
    const early = union(open.map(({ opens, closes }) => ({ opens, closes: closes - window.minRemainingMs })));
    return intersection(spansOfWindow(window, range), early);
  }
  return sets.map((set) => union(set.flatMap(startableBy))).reduce(intersection, [range]);
}
