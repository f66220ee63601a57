import { CALENDAR_VARIABLE, isFeed, parseFeed } from '../../protocol/calendars.js';
import { UsageError } from '../../protocol/errors.js';
import { parseCron } from '../calendar/cron.js';
import { parseMatch } from '../calendar/match.js';
import { DAY_MS } from '../calendar/spans.js';
import { endOf, EVERY_DAY, parseDays, parseMoment, parseTimeOfDay, parseZone, startOf } from '../calendar/spelling.js';
import { LIMITS } from '../limits.js';
import type { Calendar, Freeze, Schedule, Window } from '../model.js';
import { durationWithin, matching, textField } from './fields.js';
import { block, either, list, optionalList } from './structure.js';

const timeZone = textField('time zone', parseZone)
  .prefault('UTC')
  .describe('An IANA time zone, such as `Europe/Berlin`.');
const timeOfDay = textField('time', parseTimeOfDay);
const someDays = textField('days', parseDays);
const moment = textField('date', parseMoment);
const cron = textField('cron', (text) => {
  parseCron(text);
  return text;
});

const window = block(
  {
    days: either(
      someDays,
      list(someDays).min(
        1,
        'this lists no day, so the window can never open. Name a day, or remove the key for every day.',
      ),
    )
      .optional()
      .describe('The days on which the window opens, such as `sat` or `mon-fri`. Default: every day.'),
    from: timeOfDay
      .optional()
      .describe('When the window opens, such as `22:00` or `10pm`. Default: all day, without `from` and `to`.'),
    to: timeOfDay
      .optional()
      .describe('When the window closes, which is on the next day unless it is later than `from`.'),
    cron: cron.optional().describe('When the window opens, as a cron expression of five fields.'),
    duration: durationWithin(1000, 366 * DAY_MS)
      .optional()
      .describe('How long a `cron` window stays open.'),
    timeZone,
    minRemaining: durationWithin(0, 31 * DAY_MS)
      .prefault('0s')
      .describe('No unit starts with less than this left before the close.'),
  },
  ({ has, valid, complain }) => {
    const dayKey = (['days', 'from', 'to'] as const).find(has);
    if (has('cron')) {
      if (dayKey) complain(`cron and ${dayKey} cannot be used together. Write two windows, or keep one form.`, dayKey);
      if (!has('duration')) complain('a cron window needs duration. Add how long it stays open, as "duration: 2h".');
    } else if (has('duration'))
      complain('duration belongs to a cron window. Add cron, or use from and to.', 'duration');
    else if (!dayKey) complain('a window needs from and to, or cron and duration. Add one pair.');
    else if (has('from') !== has('to'))
      complain(`a window needs both from and to. Add ${has('from') ? 'to' : 'from'}.`);
    if (valid.from === 86_400) complain('a window cannot open at 24:00. Use 00:00 on the next day.', 'from');
  },
).transform(({ days, from = 0, to = 0, cron, duration = 0, timeZone, minRemaining }): Window => {
  const common = { timeZone, minRemainingMs: minRemaining };
  if (cron !== undefined) return { cron, durationMs: duration, ...common };
  const named = (days ?? EVERY_DAY).flat();
  return { days: EVERY_DAY.filter((day) => named.includes(day)), from, to, ...common };
});

const privateFeed = block({
  env: textField('variable', parseVariable).describe(
    "A variable of the worker, named `TIDEGATE_CALENDAR_*`, that holds the feed's URL.",
  ),
}).meta({ id: 'privateFeed' });

const freeze = block(
  {
    from: moment.optional().describe('When the freeze begins, such as `2027-01-04` or `2027-01-04T18:00`.'),
    to: moment.optional().describe('The last day of the freeze, or the time at which it ends.'),
    calendar: either(textField('file or URL', parseSource), privateFeed)
      .optional()
      .describe('An iCalendar feed or file whose events are freezes.'),
    match: textField('regular expression', parseMatch)
      .optional()
      .describe('Takes only the events whose summary matches, such as `Christmas|Easter`.'),
    timeZone,
    reason: matching('reason', /^.{1,500}$/s, 'Use at most 500 characters.')
      .optional()
      .describe('The text that status shows for the freeze.'),
  },
  ({ has, valid: { from, to, timeZone = 'UTC' }, complain }) => {
    const [dateKey, otherKey] = (['from', 'to'] as const).filter(has);
    if (has('calendar')) {
      if (dateKey) complain(`calendar and ${dateKey} cannot be used together. Write two freezes.`, dateKey);
    } else if (!dateKey) complain('a freeze needs from and to, or calendar. Add one of them.');
    else if (!otherKey) complain(`a freeze needs both from and to. Add ${has('from') ? 'to' : 'from'}.`);
    else if (has('match')) complain('match belongs to a calendar. Remove it, or use calendar.', 'match');
    if (from && to && endOf(to, timeZone) <= startOf(from, timeZone)) {
      complain('this freeze ends before it begins. Make to later than from.', 'to');
    }
  },
).transform(({ from, to, calendar = '', match, timeZone, reason }): Freeze | Calendar => {
  if (!from || !to) return { source: calendar, timeZone, match, reason };
  const [opens, closes] = [startOf(from, timeZone), endOf(to, timeZone)];
  return { from: new Date(opens).toISOString(), to: new Date(closes).toISOString(), timeZone, reason };
});

export const windows = optionalList(window.meta({ id: 'window' }), LIMITS.windows);
export const freezes = optionalList(freeze.meta({ id: 'freeze' }), LIMITS.freezes).refine(
  (entries = []) => entries.filter((entry) => 'source' in entry).length <= LIMITS.calendars,
  `this has more than ${LIMITS.calendars} calendars. Use fewer.`,
);

/** A plan without calendars has no such key, so that its digest is what it has always been. */
export function splitFreezes(entries: (Freeze | Calendar)[]): Omit<Schedule, 'windowSets'> {
  const calendars = entries.filter((entry) => 'source' in entry);
  return { freezes: entries.filter((entry) => 'from' in entry), ...(calendars.length > 0 && { calendars }) };
}

// These errors do not quote what was written, which may be the secret itself.

function parseSource(text: string): string {
  if (!isFeed(text)) return text;
  const url = parseFeed(text);
  if (!url)
    throw new UsageError("this is not an https://, http:// or webcal:// address. Correct it, or give a file's path.");
  if (url.username === '' && url.password === '') return url.href;
  throw new UsageError(
    'this URL holds a user name or password, and the plan is stored in Temporal. Put it in a variable of the worker, and write {env: TIDEGATE_CALENDAR_NAME}.',
  );
}

function parseVariable(name: string): string {
  if (CALENDAR_VARIABLE.test(name)) return name;
  throw new UsageError(
    "a calendar may name only the worker's variables that are called TIDEGATE_CALENDAR_*, in upper case. Rename the variable.",
  );
}
