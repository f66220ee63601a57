import type { Window } from '../model.js';
import { parseCron } from './cron.js';
import { DAY_MS, intersection, type Span, union } from './spans.js';
import { instantOf, offsetAt } from './zone.js';

type DayWindow = Extract<Window, { days: number[] }>;
type CronWindow = Extract<Window, { cron: string }>;

/** When one window is open within a range. */
export function spansOfWindow(window: Window, range: Span): Span[] {
  const spans = 'cron' in window ? cronSpans(window, range) : daySpans(window, range);
  return intersection(union(spans), [range]);
}

export function mostSpansPerDay(window: Window): number {
  return 'cron' in window ? dailyRuns(window).length : 1;
}

function daySpans({ days, from, to, timeZone }: DayWindow, range: Span): Span[] {
  const closing = to * 1000 + (to <= from ? DAY_MS : 0);
  return daysTouching(range, closing)
    .filter((day) => days.includes(weekdayOf(day)))
    .map((day) => ({
      opens: instantOf(timeZone, day * DAY_MS + from * 1000, 'first'),
      closes: instantOf(timeZone, day * DAY_MS + closing, 'second'),
    }));
}

function cronSpans(window: CronWindow, range: Span): Span[] {
  const { timeZone, durationMs } = window;
  const { times, firesOn } = parseCron(window.cron);
  const runs = dailyRuns(window);
  return daysTouching(range, DAY_MS + durationMs)
    .filter(firesOn)
    .flatMap((day) => {
      const midnight = day * DAY_MS;
      const offset = offsetAt(timeZone, midnight - DAY_MS);
      if (offset === offsetAt(timeZone, midnight + 2 * DAY_MS)) {
        return runs.map(({ opens, closes }) => ({
          opens: midnight - offset + opens,
          closes: midnight - offset + closes,
        }));
      }
      const openings = times.map((time) => instantOf(timeZone, midnight + time, 'first'));
      return openings.map((opens) => ({ opens, closes: opens + durationMs }));
    });
}

/** A day's openings, joined beforehand, so that `* * * * *` costs no more than a daily window. */
function dailyRuns({ cron, durationMs }: CronWindow): Span[] {
  return union(parseCron(cron).times.map((time) => ({ opens: time, closes: time + durationMs })));
}

/** The days on which, in any zone, something may begin that reaches into the range. */
function daysTouching(range: Span, lengthMs: number): number[] {
  const first = Math.floor((range.opens - lengthMs) / DAY_MS) - 1;
  const last = Math.floor(range.closes / DAY_MS) + 1;
  return Array.from({ length: last - first + 1 }, (_, index) => first + index);
}

function weekdayOf(day: number): number {
  return ((((day + 3) % 7) + 7) % 7) + 1; // 1970-01-01 was a Thursday.
}
