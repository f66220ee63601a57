import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { estimateFinish } from '../../src/rules/schedule/estimate.js';
import { judgeGate } from '../../src/rules/gate.js';

const HOUR = 3_600_000;
const EPOCH = Date.parse('2027-03-01T00:00:00Z');
const SETTINGS = { seed: 3, numRuns: 400 };
const at = (hour) => EPOCH + hour * HOUR;
const iso = (hour) => new Date(at(hour)).toISOString();
const daily = (from, to) => ({
  timeZone: 'UTC',
  minRemainingMs: 0,
  days: [1, 2, 3, 4, 5, 6, 7],
  from: from * 3600,
  to: to * 3600,
});
const OPEN = { plan: 'p', schedule: { windowSets: [], freezes: [] }, suspensions: [], moment: 'start', waived: [] };

const hour = fc.integer({ min: 0, max: 72 });
const few = (item) => fc.array(item, { maxLength: 2 });
const maybe = (item) => fc.option(item, { nil: undefined, freq: 2 });
const situation = fc.record({
  now: hour,
  window: maybe(fc.tuple(fc.integer({ min: 0, max: 11 }), fc.integer({ min: 12, max: 23 }))),
  freezes: few(fc.tuple(hour, fc.integer({ min: 1, max: 24 }))),
  suspensionsUntil: few(maybe(hour)),
  wantsApproval: fc.boolean(),
  delayUntil: maybe(hour),
  hasFailed: fc.boolean(),
  obstacles: few(fc.constantFrom('health', 'budget', 'lock')),
});

function factsOf({ window, freezes, suspensionsUntil, wantsApproval, delayUntil, hasFailed, obstacles }) {
  return {
    ...OPEN,
    schedule: {
      windowSets: window ? [[daily(...window)]] : [],
      freezes: freezes.map(([from, length]) => ({ from: iso(from), to: iso(from + length), timeZone: 'UTC' })),
    },
    suspensions: suspensionsUntil.map((until, index) => ({
      id: `s${index}`,
      by: 'ops',
      since: iso(-1),
      until: until === undefined ? undefined : iso(until),
    })),
    approval: wantsApproval ? { step: 's' } : undefined,
    delay: delayUntil === undefined ? undefined : { after: 'node/a', since: iso(-1), until: iso(delayUntil) },
    failures: hasFailed ? [{ kind: 'failure', key: 'failure:x', message: 'x', since: iso(-1) }] : [],
    obstacles: obstacles.map((kind, index) => ({ kind, key: `${kind}:${index}`, message: 'x' })),
  };
}

/** The kinds that stand, worked out the plain way. */
function standing({ now, window, freezes, suspensionsUntil, wantsApproval, delayUntil, hasFailed, obstacles }) {
  return [
    ...(window && !(window[0] <= now % 24 && now % 24 < window[1]) ? ['window'] : []),
    ...freezes.filter(([from, length]) => from <= now && now < from + length).map(() => 'freeze'),
    ...suspensionsUntil.filter((until) => until === undefined || until > now).map(() => 'suspension'),
    ...(wantsApproval ? ['approval'] : []),
    ...(delayUntil > now ? ['delay'] : []),
    ...(hasFailed ? ['failure'] : []),
    ...obstacles,
  ].sort();
}

const kindsOf = ({ reasons }) => reasons.map(({ kind }) => kind).sort();

test('the gate lists exactly the reasons that stand, so it is never open while one does', () => {
  const property = fc.property(situation, (given) => {
    const verdict = judgeGate(factsOf(given), at(given.now));
    expect(kindsOf(verdict)).toEqual(standing(given));
    expect(verdict.asleep).toBe(standing(given).some((kind) => kind === 'window' || kind === 'freeze'));
  });
  fc.assert(property, SETTINGS);
});

test('time alone changes no verdict before the instant that it names', () => {
  const property = fc.property(situation, (given) => {
    const { recheck } = judgeGate(factsOf(given), at(given.now));
    for (let now = given.now; now < 100 && at(now) < (recheck?.at ?? Infinity); now += 1) {
      expect(standing({ ...given, now })).toEqual(standing(given));
    }
  });
  fc.assert(property, SETTINGS);
});

test('an override of everything still does not pass a lock or a failure', () => {
  const property = fc.property(situation, (given) => {
    const waived = judgeGate(factsOf(given), at(given.now)).reasons.map(({ key }) => key);
    const verdict = judgeGate({ ...factsOf(given), waived }, at(given.now));
    expect(kindsOf(verdict)).toEqual(standing(given).filter((kind) => kind === 'lock' || kind === 'failure'));
  });
  fc.assert(property, SETTINGS);
});

test("an override of today's closed window does not pass tomorrow's", () => {
  const facts = { ...OPEN, schedule: { windowSets: [[daily(2, 4)]], freezes: [] } };
  const waived = judgeGate(facts, at(1)).reasons.map(({ key }) => key);
  expect([1, 5].map((now) => kindsOf(judgeGate({ ...facts, waived }, at(now))))).toEqual([[], ['window']]);
});

test('a schedule that cannot be read shuts the gate, and is read again later', () => {
  const schedule = { windowSets: [[{ ...daily(0, 23), timeZone: 'Mars/Olympus' }]], freezes: [] };
  expect(judgeGate({ ...OPEN, schedule }, at(1))).toMatchObject({
    reasons: [{ kind: 'window' }],
    recheck: { at: at(2) },
  });
});

test.each([
  [1, 1, 3],
  [3, 1, 4],
  [3, 2, 27],
  [5, 5, 75],
])('at hour %i, %i hours of work in a daily window from 2 to 4 end at hour %i', (now, work, end) => {
  expect(estimateFinish({ windowSets: [[daily(2, 4)]], freezes: [] }, at(now), work * HOUR)).toBe(at(end));
});
