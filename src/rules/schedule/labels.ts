import { DateTime } from 'luxon';
import { DAY_MS, type Span } from '../../plan/calendar/spans.js';
import { spansOfWindow } from '../../plan/calendar/window.js';
import type { Schedule } from '../../plan/model.js';

/** Further off than this, a weekday alone could mean two dates. */
export const WEEKDAY_IS_CLEAR_MS = 6 * DAY_MS;

/** As in `Sat 22:00 Europe/Berlin`. */
export function labelOpening(schedule: Schedule, opens: number, now: number): string {
  const zone = zoneAt(schedule, opens);
  return `${wallTime(opens, zone, opens - now > WEEKDAY_IS_CLEAR_MS)} ${zone}`;
}

/** As in `Sat 22:00 to Sun 04:00 Europe/Berlin`. Either end may be infinite. */
export function labelSpan(schedule: Schedule, { opens, closes }: Span): string {
  if (opens === -Infinity && closes === Infinity) return 'always open';
  const zone = zoneAt(schedule, opens === -Infinity ? closes - 1 : opens);
  const showsDate = closes - opens > WEEKDAY_IS_CLEAR_MS;
  if (opens === -Infinity) return `until ${wallTime(closes, zone, showsDate)} ${zone}`;
  if (closes === Infinity) return `since ${wallTime(opens, zone, showsDate)} ${zone}`;
  return `${wallTime(opens, zone, showsDate)} to ${wallTime(closes, zone, showsDate)} ${zone}`;
}

/** The zone of the window that opens at an instant, or else of one that is open then. */
function zoneAt({ windowSets }: Schedule, instant: number): string {
  const windows = windowSets.flat();
  const spans = windows.map((window) => spansOfWindow(window, { opens: instant - 1, closes: instant + 1 })[0]);
  const opening = spans.findIndex((span) => span?.opens === instant);
  const open = spans.findIndex((span) => span?.closes === instant + 1);
  return (windows[opening] ?? windows[open])?.timeZone ?? 'UTC';
}

function wallTime(instant: number, zone: string, showsDate: boolean): string {
  const time = DateTime.fromMillis(instant, { zone, locale: 'en-US' });
  return time.toFormat(`ccc ${showsDate ? 'yyyy-MM-dd ' : ''}HH:mm${time.second === 0 ? '' : ':ss'}`);
}
