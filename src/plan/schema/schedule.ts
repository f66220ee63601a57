import { parseCron } from '../calendar/cron.js';
import { DAY_MS } from '../calendar/spans.js';
import { endOf, EVERY_DAY, parseDays, parseMoment, parseTimeOfDay, parseZone, startOf } from '../calendar/spelling.js';
import { LIMITS } from '../limits.js';
import type { Freeze, Window } from '../model.js';
import { durationWithin, matching, textField } from './fields.js';
import { block, either, list, optionalList } from './structure.js';

const timeZone = textField('time zone', parseZone).prefault('UTC').describe("An IANA time zone. Never the host's.");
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
      .describe('The days on which it opens, as `sat`, `Saturday` or `mon-fri`. Default: every day.'),
    from: timeOfDay
      .optional()
      .describe('When it opens, as `22:00` or `10pm`. Without `from` and `to`, the whole of each day.'),
    to: timeOfDay.optional().describe('When it closes. A time at or before `from` is on the next day.'),
    cron: cron.optional().describe('When it opens, in five fields. Instead of `days`, `from` and `to`.'),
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

const freeze = block(
  {
    from: moment.describe(
      'When it begins, as `2027-01-04` or `2027-01-04T18:00`. An offset, such as `Z`, beats `timeZone`.',
    ),
    to: moment.describe('When it ends. A bare date includes that day.'),
    timeZone,
    reason: matching('reason', /^.{1,500}$/s, 'Use at most 500 characters.')
      .optional()
      .describe('Shown in status.'),
  },
  ({ valid: { from, to, timeZone = 'UTC' }, complain }) => {
    if (from && to && endOf(to, timeZone) <= startOf(from, timeZone)) {
      complain('this freeze ends before it begins. Make to later than from.', 'to');
    }
  },
).transform(({ from, to, timeZone, reason }): Freeze => ({
  from: new Date(startOf(from, timeZone)).toISOString(),
  to: new Date(endOf(to, timeZone)).toISOString(),
  timeZone,
  reason,
}));

export const windows = optionalList(window.meta({ id: 'window' }), LIMITS.windows);
export const freezes = optionalList(freeze.meta({ id: 'freeze' }), LIMITS.freezes);
