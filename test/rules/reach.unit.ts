import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { parse } from 'yaml';
import { reachRefusal, unfedReleases } from '../../src/rules/git/reach.js';

const NOTHING = { releases: [], elsewhere: [], unchecked: [] };
const refOf = (key) => ({ namespace: key.split('/')[0], name: key.split('/')[1] });
const refusal = (reach, via = {}) => reachRefusal('release a/a', 'tag in a.yaml', { ...NOTHING, ...reach }, via);

test('an overridden version is refused whatever the plan names', () => {
  expect(refusal({ overriddenAt: {}, elsewhere: ['prod'] }, { alsoChanges: ['prod'] })).toBe(
    'release a/a does not take its version from tag in a.yaml; name the file that sets it in via.git.file',
  );
});

test('the keys that a refusal gives are enough, and none of their names can be left out', () => {
  const releases = fc.subarray(['a/b', 'a/c', 'd/e', 'f/g', 'h/i']).map((keys) => keys.map(refOf));
  const folders = fc.subarray(['.', 'clusters/prod', 'apps/lab']);
  const property = fc.property(releases, folders, releases, folders, (fed, elsewhere, alsoUpgrades, alsoChanges) => {
    const reach = { releases: fed, elsewhere };
    const keys = parse(`{${refusal(reach, { alsoUpgrades, alsoChanges })?.split('add to via: ')[1] ?? ''}}`);
    const via = {
      alsoUpgrades: keys.alsoUpgrades?.map(refOf) ?? alsoUpgrades,
      alsoChanges: keys.alsoChanges ?? alsoChanges,
    };
    expect(refusal(reach, via)).toBeUndefined();
    expect(via.alsoUpgrades).toEqual(expect.arrayContaining([...fed, ...alsoUpgrades]));
    expect(via.alsoChanges).toEqual(expect.arrayContaining([...elsewhere, ...alsoChanges]));
  });
  fc.assert(property, { seed: 20 });
});

test('a release that the plan names, and the version does not feed, is found', () => {
  expect(unfedReleases({ ...NOTHING, releases: [refOf('a/b')] }, { alsoUpgrades: ['a/b', 'a/c'].map(refOf) })).toEqual([
    'a/c',
  ]);
});
