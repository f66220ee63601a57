import { UsageError } from '../../protocol/errors.js';
import { quote } from '../validation.js';
import { didYouMean, nearest } from '../suggest.js';
import { DAY_MS } from './spans.js';
import { instantOf } from './zone.js';

export const DAY_NAMES = ['monday', 'tuesday', 'wednesday', 'thursday', 'friday', 'saturday', 'sunday'];
export const EVERY_DAY = [1, 2, 3, 4, 5, 6, 7];

const DAY_GROUPS: [RegExp, number[]][] = [
  [/^(\*|all|daily|everyday)$/, EVERY_DAY],
  [/^weekdays?$/, [1, 2, 3, 4, 5]],
  [/^weekends?$/, [6, 7]],
];
const NAMED_TIMES = new Map([
  ['midnight', 0],
  ['noon', 12 * 3600],
]);
const TIME = /^(\d{1,2})(?::([0-5]\d)(?::([0-5]\d))?)?\s*(?:([ap])\.?m\.?)?$/;
const MOMENT = /^(\d{4})[-/](\d{1,2})[-/](\d{1,2})(?:(?:t|\s+)(.+?)(\.\d+)?\s*(z|utc|[-+]\d\d(?::?[0-5]\d)?)?)?$/;

/** Other three-letter names are ambiguous, and Intl guesses: to it, BST is Bangladesh. */
const SHORT_ZONES = ['UTC', 'GMT', 'CET', 'EET', 'MET', 'WET', 'EST', 'MST', 'HST', 'UCT', 'PRC', 'ROC', 'ROK'];

/** Reads `Sat`, `saturday`, `mon-fri`, `fri-mon`, `sat, sun` or `weekends`. Monday is 1; Sunday is 7, and also 0. */
export function parseDays(text: string): number[] {
  const words = text
    .toLowerCase()
    .replace(/\s+(to|through)\s+|\s*(-|–|\.\.)\s*/g, '-')
    .replace('every day', 'all');
  const terms = words.split(/[,\s]+/).filter((term) => term !== '' && term !== 'and');
  if (terms.length === 0) return [parseDay(text)];
  return terms.flatMap((term) => {
    const group = DAY_GROUPS.find(([pattern]) => pattern.test(term));
    if (group) return group[1];
    if (term === '0-7') return EVERY_DAY;
    const ends = /^([^-]+)-([^-]+)$/.exec(term)?.slice(1) ?? [term];
    const [first = 1, last = first] = ends.map(parseDay);
    return Array.from({ length: ((last - first + 7) % 7) + 1 }, (_, index) => ((first - 1 + index) % 7) + 1);
  });
}

function parseDay(word: string): number {
  if (/^[0-7]$/.test(word)) return Number(word) || 7;
  const stem = word.replace(/\.$/, '').replace(/(?<=day|wed)s$/, '');
  const index = stem.length < 2 ? -1 : DAY_NAMES.findIndex((name) => name.startsWith(stem));
  if (index >= 0) return index + 1;
  const meant = nearest(word, [...DAY_NAMES, ...DAY_NAMES.map((name) => name.slice(0, 3))]);
  throw new UsageError(
    `${quote(word)} is not a day. ${meant ? didYouMean(meant) : 'Write it as sat, saturday or mon-fri.'}`,
  );
}

/** Reads `2:00`, `02:00:30`, `2am` or `24:00`, as seconds after midnight. */
export function parseTimeOfDay(text: string): number {
  const seconds = secondsOf(text.toLowerCase());
  if (seconds !== undefined) return seconds;
  throw new UsageError(`${quote(text)} is not a time of day. Write it as 02:00, 22:30 or 2am.`);
}

function secondsOf(text: string): number | undefined {
  const [, hours, minutes = 0, seconds = 0, half] = TIME.exec(text) ?? [];
  if (hours === undefined) return NAMED_TIMES.get(text);
  if (half && (Number(hours) < 1 || Number(hours) > 12)) return undefined;
  const hour = half ? (Number(hours) % 12) + (half === 'p' ? 12 : 0) : Number(hours);
  const total = hour * 3600 + Number(minutes) * 60 + Number(seconds);
  return total <= 86_400 ? total : undefined;
}

export function parseZone(text: string): string {
  const short = SHORT_ZONES.find((name) => name === text.toUpperCase());
  if (short) return short;
  const known = /^[a-z]{3}$|^[-+\d]/i.test(text) ? undefined : canonicalZone(text);
  // Intl's own name may be an older one, such as Asia/Calcutta, so it is taken only for its letter case.
  if (known) return known.toLowerCase() === text.toLowerCase() ? known : text;

  const zones = Intl.supportedValuesOf('timeZone');
  const meant = nearest(text, zones) ?? zones.find((zone) => zone.toLowerCase().endsWith(`/${text.toLowerCase()}`));
  const remedy = meant ? didYouMean(meant) : 'Use a name such as Europe/Berlin, America/New_York or UTC.';
  throw new UsageError(`${quote(text)} is not an IANA time zone. ${remedy}`);
}

function canonicalZone(timeZone: string): string | undefined {
  try {
    return new Intl.DateTimeFormat('en-US', { timeZone }).resolvedOptions().timeZone;
  } catch {
    return undefined;
  }
}

/** A date, perhaps with a time, perhaps with an offset. Without an offset it needs a zone to be an instant. */
export interface Moment {
  wallTime: number;
  wholeDay: boolean;
  offsetMs?: number;
}

export function parseMoment(text: string): Moment {
  const [, year, month, day, time, fraction = 0, offset] = (text.length <= 60 && MOMENT.exec(text.toLowerCase())) || [];
  const date = new Date(Date.UTC(Number(year), Number(month) - 1, Number(day)));
  const exists = Number(year) >= 1970 && date.getUTCMonth() === Number(month) - 1;
  const seconds = time === undefined ? 0 : secondsOf(time);
  if (!exists || seconds === undefined) {
    throw new UsageError(`${quote(text)} is not a date. Write year, month and day, as 2027-01-04 or 2027-01-04T18:00.`);
  }
  const wallTime = date.getTime() + Math.round((seconds + Number(fraction)) * 1000);
  return { wallTime, wholeDay: time === undefined, offsetMs: offset === undefined ? undefined : offsetOf(offset) };
}

function offsetOf(text: string): number {
  const [, sign, hours = 0, minutes = 0] = /^([-+])(\d\d):?(\d\d)?$/.exec(text) ?? [];
  return (sign === '-' ? -60_000 : 60_000) * (Number(hours) * 60 + Number(minutes));
}

export function startOf({ wallTime, offsetMs }: Moment, zone: string): number {
  return offsetMs === undefined ? instantOf(zone, wallTime, 'first') : wallTime - offsetMs;
}

/** A bare date ends when its day does. */
export function endOf({ wallTime, wholeDay, offsetMs }: Moment, zone: string): number {
  if (wholeDay) return instantOf(zone, wallTime + DAY_MS, 'first');
  return offsetMs === undefined ? instantOf(zone, wallTime, 'second') : wallTime - offsetMs;
}
