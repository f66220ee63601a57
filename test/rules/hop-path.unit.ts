import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { compareVersions } from '../../src/plan/version-range.js';
import { planHops } from '../../src/rules/hops/path.js';

const ROUTE = { path: 'every-version', stopsBy: 'chart', exclude: [], finishMinor: false, acceptMissingMinors: false };
const LISTED = '1.7.4 1.7.5 1.7.6 1.8.0 1.8.1 1.8.2 1.9.0-rc.1 1.9.0 1.10.0 1.10.1 2.0.0 2.1.0 3.0.0 3.1.0-rc.1';

/** `8.3.0=17.3.0` lists a chart with its app version. */
function walk(from, range, { fromAppVersion = undefined, ...route } = {}, listed = LISTED) {
  const available = listed
    .split(' ')
    .map((text) => text.split('='))
    .map(([version, appVersion]) => ({ version, appVersion }));
  const hops = planHops({ available, from, fromAppVersion, range, route: { ...ROUTE, ...route } });
  return hops.map(({ version }) => version).join(' ');
}

describe('paths', () => {
  test.each([
    ['every version, without prereleases', '1.7.6', '1.9.*', {}, '1.8.0 1.8.1 1.8.2 1.9.0'],
    ['1.10 after 1.9', '1.8.2', '1.*', {}, '1.9.0 1.10.0 1.10.1'],
    ['every minor', '1.7.5', '2.0.*', { path: 'every-minor' }, '1.8.2 1.9.0 1.10.1 2.0.0'],
    ['every minor, never past the target', '1.7.5', '1.8.1', { path: 'every-minor' }, '1.8.1'],
    ['every minor, within one minor', '1.7.4', '1.7.*', { path: 'every-minor' }, '1.7.6'],
    ['the current minor first', '1.7.4', '1.9', { path: 'every-minor', finishMinor: true }, '1.7.6 1.8.2 1.9.0'],
    ['every major', '1.7.5', '*', { path: 'every-major' }, '2.1.0 3.0.0'],
    ['direct', '1.7.5', '2.*', { path: 'direct' }, '2.1.0'],
    ['stops in any order', '1.7.5', '2.*', { path: ['1.10.*', '1.8.*'] }, '1.8.2 1.10.1 2.1.0'],
    ['stops behind, and beyond the target', '1.8.2', '1.10.0', { path: ['1.2.*', '1.8.*', '1.10.*', '2.*'] }, '1.10.0'],
    ['the rest of the stop that we are in', '1.8.0', '2.0.0', { path: ['1.8.*'] }, '1.8.2 2.0.0'],
    ['exclusions, also of the target', '1.7.6', '1.10.*', { exclude: ['1.8.1', '1.10.1'] }, '1.8.0 1.8.2 1.9.0 1.10.0'],
    ['a whole minor excluded', '1.7.6', '1.9.*', { exclude: ['>=1.8.0 <=1.8.2'] }, '1.9.0'],
    [
      'only the prereleases that the range asks for',
      '1.8.2',
      '3.1.0-rc.1',
      { exclude: ['1.10', '2'] },
      '1.9.0 3.0.0 3.1.0-rc.1',
    ],
    ['from a prerelease', '1.9.0-rc.1', '1.9.*', {}, '1.9.0'],
    ['from a version that is not listed', 'v1.7.9', '1.8.0', {}, '1.8.0'],
    ['an install', undefined, '1.*', {}, '1.10.1'],
    ['at the target', '1.9.0', '1.9.*', {}, ''],
    ['beyond the target', '2.0.0', '1.9.*', {}, ''],
    ['inside a range that has been pruned', '1.2.3', '1.2.*', {}, ''],
  ])('%s', (_, from, range, route, hops) => {
    expect(walk(from, range, route)).toBe(hops);
  });

  test("the repository's spelling is kept, and duplicates and nonsense are dropped", () => {
    expect(walk('1.0.0', '*', {}, 'v1.1.0 latest 1.1.0 v1.1.0 1.2.0+up1 1.2.0+up2')).toBe('v1.1.0 1.2.0+up2');
    expect(walk('1.1.0', '1.2.0+up1', {}, '1.2.0+up2 1.2.0+up1 1.2.0+up3')).toBe('1.2.0+up1');
  });

  test.each([['1.11.*'], ['1.8.7'], ['18.*']])('the stop %s is ahead and has no match', (stop) => {
    expect(() => walk('1.7.5', '2.*', { path: [stop] })).toThrow(`the stop "${stop}" is still ahead`);
  });

  test('a stop cannot be lost by excluding it', () => {
    expect(() => walk('1.7.5', '2.*', { path: ['1.9.*'], exclude: ['1.9.0'] })).toThrow('"1.9.*" is still ahead');
  });
});

describe('stops by app version', () => {
  const listed = '7.11.0=v16.11.0 7.11.9=v16.11.8 8.0.0=v17.0.0 8.3.0=v17.3.0 8.3.7=17.3.7-ee 8.4.0 8.6.0=v17.6.0';
  const by = (...path) => ({ stopsBy: 'app', path });

  test("GitLab's required stops land on their newest patches", () => {
    expect(walk('7.11.0', '8.*', by('16.7.*', '16.11.*', '17.3.*'), listed)).toBe('7.11.9 8.3.7 8.6.0');
  });

  test('a pruned stop is an error when ahead, or when nothing tells that it is behind', () => {
    expect(() => walk('7.11.0', '8.*', by('17.5.*'), listed)).toThrow('matches no app version');
    expect(() => walk('7.9.0', '8.*', by('16.7.*'), listed)).toThrow('matches no app version');
    expect(walk('7.9.0', '8.*', { ...by('16.7.*'), fromAppVersion: 'v16.9.0' }, listed)).toBe('8.6.0');
  });
});

describe('a pruned index', () => {
  const pruned = '1.10.0 1.11.0-rc.1 1.12.3 2.1.0 4.0.0';

  test.each(['every-version', 'every-minor'])('halts %s, naming the minors and the way to accept them', (path) => {
    expect(() => walk('1.7.5', '1.*', { path }, pruned)).toThrow(
      /no release of 1.8, 1.9, 1.11, .*\["1.8","1.9","1.11"\]/,
    );
    expect(() => walk('1.7.5', '1.*', { path, acceptMissingMinors: ['1.8', '1.11'] }, pruned)).toThrow('of 1.9, which');
  });

  test('is walked when the plan accepts or excludes the gaps', () => {
    expect(walk('1.7.5', '1.*', { acceptMissingMinors: true }, pruned)).toBe('1.10.0 1.12.3');
    expect(walk('1.7.5', '1.*', { acceptMissingMinors: ['1.8', '1.11'], exclude: ['1.9.*'] }, pruned)).toBe(
      '1.10.0 1.12.3',
    );
  });

  test('a major must begin at .0, and every-major misses only majors', () => {
    expect(() => walk('1.12.3', '2.*', {}, pruned)).toThrow('no release of 2.0, which');
    expect(walk('1.7.5', '2.*', { path: 'every-major' }, pruned)).toBe('2.1.0');
    expect(() => walk('1.7.5', '*', { path: 'every-major' }, pruned)).toThrow('no release of 3.0, which');
  });

  test('does not concern direct or stops', () => {
    expect(walk('1.7.5', '*', { path: 'direct' }, pruned)).toBe('4.0.0');
    expect(walk('1.7.5', '*', { path: ['1.12.*'] }, pruned)).toBe('1.12.3 4.0.0');
  });

  test('a leap to numbering by date is not spelled out', () => {
    expect(() => walk('1.0.0', '*', {}, '20260101.0.0')).toThrow(/9.0 and more, .*acceptMissingMinors: true$/);
  });
});

test('a range that matches nothing says what there is', () => {
  expect(() => walk('1.7.5', '1.12.*')).toThrow(
    'no version matches "1.12.*" (the nearest: 1.10.0, 1.10.1, 2.0.0, 2.1.0)',
  );
  expect(() => walk('1.7.5', '3.1.*')).toThrow('name it: "3.1.0-rc.1"');
  expect(() => walk('1.7.5', '3.*', { exclude: ['3'] })).toThrow('is excluded');
});

describe('for any repository', () => {
  const version = fc.tuple(fc.nat(2), fc.nat(3), fc.nat(2)).map((parts) => parts.join('.'));
  const cases = fc.record({
    listed: fc.array(version, { minLength: 1, maxLength: 30 }),
    from: version,
    finishMinor: fc.boolean(),
  });
  const paths = ['every-version', 'every-minor', 'every-major', 'direct'];
  const forAll = (check) => fc.assert(fc.property(cases, check), { seed: 1, numRuns: 200 });
  const hopsOf = ({ listed, from, finishMinor }, path) =>
    walk(from, '*', { path, finishMinor, acceptMissingMinors: true }, listed.join(' ')).split(' ').filter(Boolean);
  const later = ({ listed, from }) =>
    [...new Set(listed)].filter((it) => compareVersions(it, from) > 0).sort(compareVersions);

  test('every path climbs through listed versions to the same target, whatever the order of the index', () => {
    forAll((given) => {
      expect(hopsOf(given, 'every-version')).toEqual(later(given));
      for (const path of paths) {
        const hops = hopsOf(given, path);
        expect(hops).toEqual(later(given).filter((it) => hops.includes(it)));
        expect(hops.at(-1)).toBe(later(given).at(-1));
        expect(hopsOf({ ...given, listed: given.listed.toReversed() }, path)).toEqual(hops);
      }
    });
  });

  test('planning again after a hop gives the rest of the walk', () => {
    forAll((given) => {
      for (const path of paths) {
        const [first = given.from, ...rest] = hopsOf(given, path);
        expect(hopsOf({ ...given, from: first }, path)).toEqual(rest);
      }
    });
  });

  test('a walk that is not refused never jumps a minor', () => {
    const isStep = ([a, b], [c, d]) => (a === c ? d - b <= 1 : c - a === 1 && d === 0);
    forAll((given) => {
      const way = [given.from, ...later(given)].map((it) => it.split('.').map(Number));
      const attempt = expect(() => walk(given.from, '*', { path: 'every-minor' }, given.listed.join(' ')));
      if (way.slice(1).every((next, index) => isStep(way[index], next))) attempt.not.toThrow();
      else attempt.toThrow('would jump');
    });
  });
});
