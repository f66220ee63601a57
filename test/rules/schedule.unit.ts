import { describe, expect, test } from '@jest/globals';
import { readPlan } from '../../src/plan/read.js';
import { judgeSchedule, listOpenings } from '../../src/rules/schedule/verdict.js';
import { NODES, planWith } from '../plan/plans.js';

const BERLIN = 'Europe/Berlin';
const SATURDAY_NIGHT = { days: 'sat', from: '22:00', to: '04:00', timeZone: BERLIN };
const at = (time) => Date.parse(`${time}Z`);
const short = (instant) => (instant === undefined ? 'never' : new Date(instant).toISOString().slice(0, 16));

function scheduleOf(windows, freezes = [], stepWindows = []) {
  return readPlan(planWith({ windows, freezes, steps: [{ name: 'a', nodes: NODES, windows: stepWindows }] })).steps[0]
    .schedule;
}
const judge = (schedule, time, honourMinRemaining = true) => judgeSchedule(schedule, at(time), { honourMinRemaining });
const list = (schedule, from, count) =>
  listOpenings(schedule, at(from), count).map(({ opens, closes }) => `${short(opens)} ${short(closes)}`);

describe('judging', () => {
  test('with no windows it is open, and nothing will change', () => {
    expect(judge(scheduleOf([]), '2027-01-04T00:00')).toEqual({ freezes: [] });
  });

  test('before a window it says when that opens', () => {
    const opens = at('2027-01-09T21:00');
    expect(judge(scheduleOf([SATURDAY_NIGHT]), '2027-01-05T00:00')).toEqual({
      window: { opens, label: 'opens Sat 22:00 Europe/Berlin' },
      freezes: [],
      changesAt: opens,
    });
  });

  test('03:59 is inside, and 04:00 is a week from the next', () => {
    const schedule = scheduleOf([SATURDAY_NIGHT]);
    const closes = at('2027-01-10T03:00');
    expect(judge(schedule, '2027-01-10T02:59')).toEqual({
      openWindow: { label: 'Sat 22:00 to Sun 04:00 Europe/Berlin', closes },
      freezes: [],
      changesAt: closes,
    });
    expect(judge(schedule, '2027-01-10T03:00').window.label).toBe('opens Sat 2027-01-16 22:00 Europe/Berlin');
  });

  test('minRemaining stops starts before the close, but not what has begun', () => {
    const schedule = scheduleOf([{ ...SATURDAY_NIGHT, minRemaining: '20m' }]);
    expect(judge(schedule, '2027-01-10T02:00').changesAt).toBe(at('2027-01-10T02:40'));
    expect(judge(schedule, '2027-01-10T02:41').window).toEqual({
      opens: at('2027-01-16T21:00'),
      label: expect.stringMatching(/^less than minRemaining \(20m\) is left/),
    });
    expect(judge(schedule, '2027-01-10T02:41', false).window).toBeUndefined();
  });

  test('a freeze inside a window is the only reason, and minRemaining counts to its start', () => {
    const schedule = scheduleOf(
      [{ ...SATURDAY_NIGHT, minRemaining: '20m' }],
      [{ from: '2027-01-09T23:00', to: '2027-01-10T01:00' }],
    );
    expect(judge(schedule, '2027-01-09T22:50').window.opens).toBe(at('2027-01-10T01:00'));
    const frozen = judge(schedule, '2027-01-09T23:00');
    expect(frozen).toMatchObject({ freezes: [{ until: at('2027-01-10T01:00') }], changesAt: at('2027-01-10T01:00') });
    expect(frozen.window).toBeUndefined();
  });

  test('the next opening is found beyond a freeze of decades', () => {
    const schedule = scheduleOf([SATURDAY_NIGHT], [{ from: '2020-01-01', to: '2098-12-31' }]);
    expect(short(judge(schedule, '2027-01-05T00:00').window.opens)).toBe('2099-01-03T21:00');
  });

  test.each([
    [[{ cron: '* * * * *', duration: '1m', minRemaining: '1h' }]],
    [
      [
        { days: 'mon-fri', timeZone: BERLIN, minRemaining: '3d' },
        { days: 'sat-sun', timeZone: BERLIN },
      ],
    ],
  ])('windows that leave no gap are always open: %j', (windows) => {
    const verdict = judge(scheduleOf(windows), '2027-01-08T22:59');
    expect([verdict.window, verdict.openWindow.label]).toEqual([undefined, 'always open']);
    expect(list(scheduleOf(windows), '2027-01-08T22:59', 3)).toEqual(['2027-01-08T22:59 never']);
  });

  const open = { days: [1, 2, 3, 4, 5, 6, 7], from: 0, to: 0, timeZone: 'UTC', minRemainingMs: 0 };
  test.each([
    { windowSets: [[{ ...open, timeZone: 'Mars/Olympus' }]], freezes: [] },
    { windowSets: [[open, { cron: 'soon', durationMs: 1, timeZone: 'UTC', minRemainingMs: 0 }]], freezes: [] },
    { windowSets: [], freezes: [{ from: 'then', to: 'later', timeZone: 'UTC' }] },
  ])('a schedule that cannot be read is shut (%#)', (schedule) => {
    expect(judge(schedule, '2027-01-04T00:00').window.label).toMatch(/cannot be read/);
  });
});

describe('listing', () => {
  test('an open window has its real opening, touching ones join, and a freeze cuts', () => {
    const schedule = scheduleOf(
      [{ days: 'sat' }, { cron: '0 0 * * sunday', duration: '6h' }],
      [{ from: '2027-01-16T10:00', to: '2027-01-16T12:00' }],
    );
    expect(list(schedule, '2027-01-10T01:00', 3)).toEqual([
      '2027-01-09T00:00 2027-01-10T06:00',
      '2027-01-16T00:00 2027-01-16T10:00',
      '2027-01-16T12:00 2027-01-17T06:00',
    ]);
  });

  test('with only a freeze, it is open around it', () => {
    const schedule = scheduleOf([], [{ from: '2030-01-04', to: '2030-01-06' }]);
    expect(list(schedule, '2027-01-01T00:00', 5)).toEqual([
      '2027-01-01T00:00 2030-01-04T00:00',
      '2030-01-07T00:00 never',
    ]);
  });

  test("a step's windows narrow the plan's", () => {
    expect(list(scheduleOf([SATURDAY_NIGHT], [], [{ days: 'sun' }]), '2027-01-04T00:00', 1)).toEqual([
      '2027-01-10T00:00 2027-01-10T03:00',
    ]);
  });

  test.each([
    ['0 3 29 2 *', ['2028-02-29', '2032-02-29']],
    ['0 3 * * sat#2', ['2027-01-09', '2027-02-13']],
    ['0 3 L * *', ['2027-01-31', '2027-02-28']],
    ['0 3 * * FRI-MON', ['2027-01-08', '2027-01-09']],
    ['0 3 6 * mon', ['2027-01-06', '2027-01-11']],
    ['@monthly', ['2027-02-01', '2027-03-01']],
  ])('cron %s', (cron, dates) => {
    expect(
      list(scheduleOf([{ cron, duration: '1h' }]), '2027-01-05T00:00', 2).map((text) => text.slice(0, 10)),
    ).toEqual(dates);
  });

  test.each([
    [{ from: '02:30', to: '04:00' }, '2027-03-28T01:00 2027-03-28T02:00', '2027-10-31T00:30 2027-10-31T03:00'],
    [{ from: '01:00', to: '02:30' }, '2027-03-28T00:00 2027-03-28T01:00', '2027-10-30T23:00 2027-10-31T01:30'],
    [{ from: '02:00', to: '02:30' }, '2027-03-29T00:00 2027-03-29T00:30', '2027-10-31T00:00 2027-10-31T01:30'],
    [{ cron: '30 2 * * *', duration: '20m' }, '2027-03-28T01:00 2027-03-28T01:20', '2027-10-31T00:30 2027-10-31T00:50'],
  ])("%j across Berlin's clock changes", (window, spring, autumn) => {
    const schedule = scheduleOf([{ ...window, timeZone: BERLIN }]);
    expect([...list(schedule, '2027-03-27T12:00', 1), ...list(schedule, '2027-10-30T12:00', 1)]).toEqual([
      spring,
      autumn,
    ]);
  });
});
