import { Cron, CronPattern } from 'croner';
import { UsageError, messageOf } from '../../protocol/errors.js';
import { DAY_MS } from './spans.js';
import { parseDays } from './spelling.js';

/** A cron expression in wall time. The library's own zones are not used: its rule for clock changes is not ours. */
export interface CronTimes {
  /** Milliseconds after midnight, ascending. */
  times: number[];
  /** Takes days since 1970-01-01. */
  firesOn: (day: number) => boolean;
}

const NICKNAMES = new Map([
  ['@hourly', '0 * * * *'],
  ['@daily', '0 0 * * *'],
  ['@midnight', '0 0 * * *'],
  ['@weekly', '0 0 * * 0'],
  ['@monthly', '0 0 1 * *'],
  ['@yearly', '0 0 1 1 *'],
  ['@annually', '0 0 1 1 *'],
]);
const REMEDY = 'Write minute, hour, day of month, month and day of week, as in "0 3 * * tue".';
const OPTIONS = { utcOffset: 0, sloppyRanges: true };
const MAX_CACHED = 500;
const remembered = new Map<string, CronTimes>();

export function parseCron(text: string): CronTimes {
  let cron = remembered.get(text);
  if (!cron) {
    cron = compile(text);
    if (remembered.size >= MAX_CACHED) remembered.clear();
    remembered.set(text, cron);
  }
  return cron;
}

function compile(text: string): CronTimes {
  const quoted = JSON.stringify(text);
  if (/^\s*(CRON_)?TZ=/i.test(text)) throw new UsageError(`${quoted} names a zone. Put the zone in timeZone.`);
  const fields = (NICKNAMES.get(text.trim().toLowerCase()) ?? text).trim().split(/\s+/);
  if (fields.length !== 5)
    throw new UsageError(`${quoted} does not have the five fields of a cron expression. ${REMEDY}`);
  // The library takes text with a colon for a date, and reads "1.5" or "3am" as far as it is a number.
  const stray = fields.find((field, index) => !(index < 2 ? /^[\d*,/-]+$/ : /^[\w*,/#?+-]+$/).test(field));
  if (stray)
    throw new UsageError(`${quoted} is not a cron expression: ${JSON.stringify(stray)} is no field. ${REMEDY}`);
  try {
    return timesOf(fields.map((field, index) => (field === '?' ? '*' : index === 4 ? plainWeekdays(field) : field)));
  } catch (error) {
    const cause = messageOf(error).replace(/^CronPattern: |\.$/g, '');
    throw new UsageError(`${quoted} is not a cron expression (${cause}). ${REMEDY}`);
  }
}

/** The library knows neither `tuesday` nor a range that wraps, such as `fri-mon`. */
function plainWeekdays(field: string): string {
  return field.replace(/(?<=^|,)[a-z]{2,}(?<!l)(-[a-z]{2,})?(?=,|$)/gi, (days) => parseDays(days).join(','));
}

function timesOf(fields: string[]): CronTimes {
  const { hour, minute } = new CronPattern(fields.join(' '), undefined, OPTIONS);
  const times = Array.from({ length: 1440 }, (_, index) => index)
    .filter((index) => hour[Math.floor(index / 60)] && minute[index % 60])
    .map((index) => index * 60_000);

  const midnights = new Cron(['0', '0', ...fields.slice(2)].join(' '), OPTIONS);
  const days = new Map<number, boolean>();
  function firesOn(day: number): boolean {
    const fires = days.get(day) ?? midnights.match(new Date(day * DAY_MS));
    days.set(day, fires);
    return fires;
  }
  return { times, firesOn };
}
