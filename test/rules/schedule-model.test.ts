import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { judgeSchedule, listOpenings } from '../../src/rules/schedule/verdict.js';

// The model knows nothing of offsets or spans: it reads a zone's clock at every minute of ten days, and marks minutes.

const MINUTE = 60_000;
const DAY = 1440;
const LENGTH = 10 * DAY;
/** Judged away from both ends, where the model does not know what came before or comes after. */
const [FIRST, LAST] = [3 * DAY, 7 * DAY];

const CLOCK_CHANGES = [
  ['Europe/Berlin', '2027-03-28'],
  ['Europe/Berlin', '2027-10-31'],
  ['America/New_York', '2027-11-07'],
  ['Australia/Lord_Howe', '2027-04-04'],
  ['Australia/Lord_Howe', '2027-10-03'],
  ['America/Santiago', '2027-09-05'],
  ['America/Santiago', '2027-04-04'],
  ['America/Havana', '2027-11-07'],
  ['Pacific/Chatham', '2027-09-26'],
  ['Antarctica/Troll', '2027-10-31'],
];

/** What the zone's clocks show at each minute, in minutes since 1970. Clocks change only on a quarter of an hour. */
function readClocks(timeZone, start) {
  const format = new Intl.DateTimeFormat('sv-SE', { timeZone, dateStyle: 'short', timeStyle: 'short' });
  const quarters = Array.from(
    { length: LENGTH / 15 },
    (_, quarter) => Date.parse(`${format.format(start + quarter * 15 * MINUTE)}Z`) / MINUTE,
  );
  return Array.from({ length: LENGTH }, (_, minute) => quarters[Math.floor(minute / 15)] + (minute % 15));
}

function minuteOf(clocks, shown, repeat) {
  // Clocks change by two hours at most, so only minutes near this one can show that time.
  const near = Math.max(0, shown - clocks[0] - 180);
  const around = clocks.slice(near, near + 360);
  const exact = repeat === 'first' ? around.indexOf(shown) : around.lastIndexOf(shown);
  const found = exact === -1 ? around.findIndex((time) => time > shown) : exact;
  return found === -1 ? LENGTH : near + found;
}

function markWindow(window, clocks) {
  const open = new Uint8Array(LENGTH);
  for (let day = Math.floor(clocks[0] / DAY); day * DAY < clocks.at(-1); day += 1) {
    if (!window.days.includes(new Date(day * DAY * MINUTE).getUTCDay() || 7)) continue;
    if (window.hours) {
      for (const time of window.hours.flatMap((hour) => window.minutes.map((minute) => hour * 60 + minute))) {
        const opens = minuteOf(clocks, day * DAY + time, 'first');
        open.fill(1, opens, opens + window.length);
      }
    } else {
      const closingDay = window.to <= window.from ? day + 1 : day;
      open.fill(
        1,
        minuteOf(clocks, day * DAY + window.from, 'first'),
        minuteOf(clocks, closingDay * DAY + window.to, 'second'),
      );
    }
  }
  return open;
}

function model({ sets, freezes }, clocksByZone) {
  const marked = sets.map((set) =>
    set.map((window) => ({ ...window, open: markWindow(window, clocksByZone[window.timeZone]) })),
  );
  const frozen = (minute) => freezes.some(({ from, length }) => from <= minute && minute < from + length);
  const left = new Int32Array(LENGTH + 1);
  for (let minute = LENGTH - 1; minute >= 0; minute -= 1) {
    const open = marked.every((set) => set.some((window) => window.open[minute])) && !frozen(minute);
    left[minute] = open ? left[minute + 1] + 1 : 0;
  }
  const mayStart = (minute) =>
    marked.every((set) => set.some(({ open, least }) => open[minute] && left[minute] > least));
  return { frozen, left, isOpen: (minute) => left[minute] > 0, mayStart };
}

function toSchedule({ sets, freezes }, start) {
  const iso = (minute) => new Date(start + minute * MINUTE).toISOString();
  const toWindow = ({ days, from, to, hours, minutes, length, timeZone, least }) => ({
    timeZone,
    minRemainingMs: least * MINUTE,
    ...(hours
      ? { cron: `${minutes} ${hours} * * ${days}`, durationMs: length * MINUTE }
      : { days, from: from * 60, to: to * 60 }),
  });
  return {
    windowSets: sets.map((set) => set.map(toWindow)),
    freezes: freezes.map(({ from, length }) => ({ from: iso(from), to: iso(from + length), timeZone: 'UTC' })),
  };
}

function schedules(zone) {
  const hour = fc.oneof(fc.constantFrom(23, 0, 1, 2, 3), fc.nat(23));
  const minute = fc.oneof(fc.constantFrom(0, 15, 30, 45), fc.nat(59));
  const time = fc.tuple(hour, minute).map(([hours, minutes]) => hours * 60 + minutes);
  const few = (entry) => fc.uniqueArray(entry, { minLength: 1, maxLength: 3 });
  const common = {
    days: fc.oneof(fc.constant([1, 2, 3, 4, 5, 6, 7]), fc.subarray([1, 2, 3, 4, 5, 6, 7], { minLength: 2 })),
    timeZone: fc.constantFrom(zone, zone, zone, 'UTC'),
    least: fc.constantFrom(0, 0, 10, 45, 200),
  };
  const window = fc.oneof(
    fc.record({ ...common, from: time, to: fc.oneof(time, time, fc.constant(DAY)) }),
    fc.record({ ...common, hours: few(hour), minutes: few(minute), length: fc.constantFrom(1, 15, 30, 60, 100, 1500) }),
  );
  const freeze = fc.record({ from: fc.integer({ min: FIRST, max: LAST }), length: fc.integer({ min: 1, max: DAY }) });
  return fc.record({
    sets: fc.array(fc.array(window, { minLength: 1, maxLength: 3 }), { minLength: 1, maxLength: 2 }),
    freezes: fc.array(freeze, { maxLength: 2 }),
  });
}

const JUDGED = Array.from({ length: LAST - FIRST }, (_, index) => FIRST + index);

test.each(CLOCK_CHANGES)('windows agree with a minute-by-minute model in %s around %s', (zone, date) => {
  const start = Date.parse(date) - 5 * DAY * MINUTE;
  const clocks = { [zone]: readClocks(zone, start), UTC: readClocks('UTC', start) };
  expect(clocks[zone].at(-1) - clocks[zone][0]).not.toBe(LENGTH - 1);
  const toMinute = (instant = Infinity) => (instant - start) / MINUTE;

  const agrees = fc.property(schedules(zone), fc.boolean(), (drawn, honourMinRemaining) => {
    const schedule = toSchedule(drawn, start);
    const { frozen, left, isOpen, mayStart } = model(drawn, clocks);
    // A schedule that never opens is searched for years, and shows nothing about a clock change.
    fc.pre(JUDGED.some(mayStart));

    const opens = JUDGED.filter((minute) => isOpen(minute) && (minute === FIRST || !isOpen(minute - 1)));
    const listed = listOpenings(schedule, start + FIRST * MINUTE, opens.length + 1).filter(
      (opening) => toMinute(opening.opens) < LAST,
    );
    expect(
      listed.map((opening) => [Math.max(toMinute(opening.opens), FIRST), Math.min(toMinute(opening.closes), LAST)]),
    ).toEqual(opens.map((minute) => [minute, Math.min(minute + left[minute], LAST)]));

    // Sleeping from one `changesAt` to the next, as the plan does, misses nothing.
    const allowed = honourMinRemaining ? mayStart : isOpen;
    for (let minute = FIRST; minute < LAST;) {
      const verdict = judgeSchedule(schedule, start + minute * MINUTE, { honourMinRemaining });
      const next = Math.min(toMinute(verdict.changesAt), LAST);
      const [isFrozen, isAllowed] = [verdict.freezes.length > 0, !verdict.window && verdict.freezes.length === 0];
      expect(next).toBeGreaterThan(minute);
      expect(
        JUDGED.slice(minute - FIRST, next - FIRST).find(
          (each) => allowed(each) !== isAllowed || frozen(each) !== isFrozen,
        ),
      ).toBeUndefined();
      if (verdict.window) {
        expect(Math.min(toMinute(verdict.window.opens), LAST)).toBe(JUDGED.slice(minute - FIRST).find(allowed) ?? LAST);
      }
      minute = next;
    }
  });
  fc.assert(agrees, { seed: start / MINUTE, numRuns: 12 });
});
