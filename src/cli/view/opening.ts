import { formatDuration } from '../../protocol/duration.js';

/** As in `Sat 2027-01-09 22:00`, with seconds only where there are some. */
export function formatLocal(instant: number, timeZone: string): string {
  // Swedish dates are ISO dates.
  const dateTime = new Intl.DateTimeFormat('sv-SE', {
    timeZone,
    dateStyle: 'short',
    timeStyle: instant % 60_000 === 0 ? 'short' : 'medium',
  });
  const weekday = new Intl.DateTimeFormat('en-US', { timeZone, weekday: 'short' });
  return `${weekday.format(instant)} ${dateTime.format(instant)}`;
}

export function describeOpening({ opens, closes }: { opens: number; closes?: number }, timeZone: string): string {
  const from = formatLocal(opens, timeZone);
  if (closes === undefined) return `${from} ${timeZone}, and from then on`;
  return `${from} to ${formatLocal(closes, timeZone)} ${timeZone}  (${formatDuration(closes - opens)})`;
}
