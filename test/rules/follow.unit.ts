import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { pollUntilChanged } from '../../src/activities/follow/loop.js';
import { checksumOf } from '../../src/activities/release/checksum.js';
import { readPlan } from '../../src/plan/read.js';
import { asApplied, differences, ignoredPaths, sparing } from '../../src/rules/release/drift.js';
import { correctionsPausedUntil, isDriftCheckDue } from '../../src/rules/follow.js';
import { planAgedHops } from '../../src/rules/hops/age.js';
import { errorsOf, planWith, RELEASE } from '../plan/plans.js';

const DAY = 86_400_000;
const at = (ms) => new Date(ms).toISOString();
const planOf = (follow, ...releases) =>
  readPlan(planWith({ follow, steps: releases.map((it, n) => ({ name: `s${n}`, release: { ...RELEASE, ...it } })) }));

describe('the plan', () => {
  test('follow: {} has defaults, and how a release is followed is no part of its target', () => {
    const plain = planOf({}, {});
    const tuned = planOf({}, { drift: 'correct', minimumAge: '3d', driftIgnore: [{ paths: ['/spec/replicas'] }] });
    expect(plain.follow).toEqual({ intervalMs: 120_000, driftIntervalMs: 3_600_000 });
    expect(tuned.steps[0].targetDigest).toBe(plain.steps[0].targetDigest);
    expect(new Set([plain, tuned, planOf(undefined, {})].map(({ digest }) => digest)).size).toBe(3);
  });

  test.each([
    [[undefined, { minimumAge: '1d' }], /steps\[0\].release.minimumAge: minimumAge needs a plan that follows/],
    [[{}, { minimumAge: '1d' }, {}], /a later step owns this release/],
    [[{}, { driftIgnore: [{ paths: ['spec.replicas'] }] }], /"spec.replicas" is not a JSON pointer/],
  ])('%j is refused', (parts, message) => {
    expect(errorsOf(() => planOf(...parts))).toEqual([expect.stringMatching(message)]);
  });
});

describe('minimumAge', () => {
  const route = { stopsBy: 'chart', exclude: [], finishMinor: false, acceptMissingMinors: true };
  /** `ages` are in days, and the minimum is 7. */
  function aged(path, ages, from = '1.0.0') {
    const available = Object.keys(ages).map((version) => ({ version }));
    const firstSeen = Object.fromEntries(Object.entries(ages).map(([version, days]) => [version, at(-days * DAY)]));
    const request = { available, from, range: '1.*', route: { ...route, path } };
    return planAgedHops(request, { minimumAgeMs: 7 * DAY, firstSeen, now: 0 });
  }

  test.each([
    ['every-version', { '1.0.1': 9, '1.0.2': 1, '1.1.0': 9 }, ['1.0.1'], '1.0.2'],
    ['direct', { '1.1.0': 9, '1.2.0': 7, '1.3.0': 1 }, ['1.2.0'], '1.3.0'],
    ['every-minor', { '1.1.0': 9, '1.1.1': 1, '1.2.0': 9 }, ['1.1.0'], '1.1.1'],
  ])('%s through %j takes %j', (path, ages, hops, young) => {
    const held = `${young} is held back by minimumAge until ${at(6 * DAY)}`;
    expect(aged(path, ages)).toMatchObject({ hops: hops.map((version) => ({ version })), held });
  });

  test('every-version takes exactly the versions before the first young one', () => {
    const property = fc.property(fc.array(fc.nat(14), { minLength: 1 }), (days) => {
      const versions = days.map((_, index) => `1.${index + 1}.0`);
      const { hops } = aged('every-version', Object.fromEntries(versions.map((it, index) => [it, days[index]])));
      expect(hops.map(({ version }) => version)).toEqual(
        versions.slice(
          0,
          [...days, 0].findIndex((age) => age < 7),
        ),
      );
    });
    fc.assert(property, { seed: 1 });
  });

  test('versions that are passed are forgotten', () => {
    expect(Object.keys(aged('direct', { '1.1.0': 9, '1.2.0': 1 }, '1.1.0').firstSeen)).toEqual(['1.2.0']);
  });
});

describe('drift', () => {
  const web = { apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name: 'web', labels: { tier: 'front' } } };

  test('differences are JSON pointers, without bookkeeping or what is ignored', () => {
    const live = { metadata: { generation: 1, labels: { 'a/b': '1' } }, spec: { list: [1], x: 1 }, status: 1 };
    const applied = { metadata: { generation: 2, labels: { 'a/b': '2' } }, spec: { list: [1, 2], x: 2 }, status: 2 };
    expect(differences(live, applied, ['/spec/x'])).toEqual(['/metadata/labels/a~1b', '/spec/list']);
  });

  test('any object equals its copy, and differs from any other', () => {
    const property = fc.property(fc.jsonValue(), fc.integer(), (spec, other) => {
      expect(differences({ spec }, JSON.parse(JSON.stringify({ spec })), [])).toEqual([]);
      expect(differences({ spec: [spec, other] }, { spec: [spec, other + 1] }, [])).toEqual(['/spec/1']);
    });
    fc.assert(property, { seed: 1 });
  });

  test('a rule holds for its target only, and a correction keeps what is live there', () => {
    const rules = [
      { paths: ['/spec/replicas'], target: { kind: 'deployment', labelSelector: 'tier=front' } },
      { paths: [''], target: { name: 'other' } },
    ];
    const ignored = ignoredPaths(web, undefined, rules);
    const corrected = sparing(
      { ...web, spec: { replicas: 1, paused: false } },
      { spec: { replicas: 5, paused: true } },
      ignored,
    );
    expect(corrected.spec).toEqual({ replicas: 5, paused: false });
  });

  test("a Secret's real data is what is compared and applied", () => {
    const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 's' }, data: null, stringData: { a: 'b' } };
    expect(asApplied(secret, 'ns')).toEqual({
      ...secret,
      metadata: { name: 's', namespace: 'ns' },
      data: { a: 'Yg==' },
      stringData: undefined,
    });
  });

  test('a check is due by time whatever the checksum, and early on any change', () => {
    const seen = { version: '1.0.0', revision: 1, checksum: 'a' };
    const isDue = (change, now) =>
      isDriftCheckDue({ ...seen, lastDriftCheck: at(0) }, { ...seen, ...change }, { now, everyMs: 10 });
    expect([isDue({}, 9), isDue({}, 10), isDue({ revision: 2 }, 1), isDue({ checksum: 'b' }, 1)]).toEqual([
      false,
      true,
      true,
      true,
    ]);
  });

  test('the same drift is corrected three times in an hour, and other drift is not held up by that', () => {
    const corrections = [0, 1, 2].map((ms) => ({ key: 'a', at: at(ms) }));
    expect(correctionsPausedUntil(corrections, 'a', 3)).toBe(at(3_600_000));
    expect(correctionsPausedUntil(corrections, 'a', 3_600_000)).toBeUndefined();
    expect(correctionsPausedUntil(corrections, 'b', 3)).toBeUndefined();
  });
});

test('the checksum of the same values depends on the key in the cluster', async () => {
  const releaseWith = (key) => ({ cluster: { readSecret: async () => ({ key }) }, spec: { namespace: 'a' } });
  const sum = (key, common) => checksumOf(releaseWith(key), { common, scoped: [] }, '1.0.0');
  expect(await sum('k', { a: 1, pin: 1234 })).toBe(await sum('k', { pin: 1234, a: 1 }));
  expect(await sum('k', { pin: 1234 })).not.toBe(await sum('other', { pin: 1234 }));
});

test('a loop that an earlier release began ends after a cycle that found nothing', async () => {
  const { follow, steps } = planOf({}, {});
  const loopDeps = {
    now: () => DAY,
    sleep: async () => undefined,
    heartbeat: () => undefined,
    beginCycle: () => async () => ({ observation: { step: 's0' }, events: [] }),
    endsAfterOneCycle: true,
  };
  const result = await pollUntilChanged({ follow, steps: [{ step: steps[0] }] }, { stale: [] }, loopDeps);
  expect(result).toMatchObject({ passedAt: at(DAY), observations: [], events: [] });
});

test('a retried loop goes on from its heartbeat, and no heartbeat tells of a check whose finding is still to be delivered', async () => {
  const { follow, steps } = planOf({}, {});
  const last = { step: 's0', lastDriftCheck: at(0) };
  const earlier = { passedAt: at(DAY), lastDriftChecks: { s0: at(DAY) } };
  const [heartbeats, known] = [[], []];
  let now = DAY + 1;
  const loopDeps = {
    now: () => now,
    sleep: async (ms) => void (now += ms),
    heartbeat: (details) => heartbeats.push(details),
    beginCycle: () => async (subject) => {
      known.push(subject.last.lastDriftCheck);
      return { observation: { step: 's0', driftKey: 'new', lastDriftCheck: at(now) }, events: [] };
    },
  };
  const result = await pollUntilChanged(
    { follow, steps: [{ step: steps[0], last }] },
    { passedAt: at(0), stale: [] },
    loopDeps,
    earlier,
  );
  expect([known, heartbeats, result.passedAt]).toEqual([[at(DAY)], [earlier], at(DAY + follow.intervalMs)]);
});
