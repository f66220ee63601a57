import { expect, test } from '@jest/globals';
import { ControlPlaneUpgrades } from '../../src/sandbox/provider/control-plane-upgrades.js';
import { releaseOf, withPatch } from '../../src/sandbox/versions.js';

/** At v1.31.4. Its first `failures` upgrades fail. */
function controlPlane(failures = 0) {
  const steps = [];
  const plane = {
    version: 'v1.31.4',
    async upgrade(release) {
      steps.push(`begin ${release}`);
      await new Promise(setImmediate);
      if (failures-- > 0) throw new Error('no space left');
      plane.version = release;
      steps.push(`end ${release}`);
    },
  };
  return { steps, upgrades: new ControlPlaneUpgrades(plane) };
}

test.each(['1.32', 'v1.32', '1.32.3', 'v1.32.3'])('%s names the release v1.32.3', (version) => {
  expect(releaseOf(version)).toBe('v1.32.3');
});

test('only a bare minor is given a patch', () => {
  expect(['1.30', 'v1.28', 'v1.30.9+k3s1'].map(withPatch)).toEqual(['v1.30.3', 'v1.28.0', 'v1.30.9+k3s1']);
});

test.each([
  ['1.33', /one minor at a time\. Upgrade to 1\.32 first/],
  ['1.30', /cannot be downgraded/],
  ['1.35', /has no Kubernetes "1\.35"\. Choose one of 1\.29 .* 1\.34 /],
  ['v1.32.9', /has no Kubernetes/],
  ['', /has no Kubernetes/],
])('an upgrade from 1.31 to "%s" is refused and recorded', (version, cause) => {
  const { steps, upgrades } = controlPlane();
  expect(() => upgrades.request(version)).toThrow(cause);
  expect(upgrades.events).toMatchObject([{ version, event: 'refused', error: expect.stringMatching(cause) }]);
  expect(steps).toEqual([]);
});

test('requests take turns, and a repeated one is a no-op', async () => {
  const { steps, upgrades } = controlPlane();
  await Promise.all(['1.31', '1.32', 'v1.32.3', '1.33'].map((version) => upgrades.request(version).done));
  expect(upgrades.events.map(({ event }) => event)).toEqual(['no-op', 'upgrade', 'no-op', 'upgrade']);
  expect(steps).toEqual(['begin v1.32.3', 'end v1.32.3', 'begin v1.33.4', 'end v1.33.4']);
});

test('a failed upgrade can be asked for again, and the one behind it skips no minor', async () => {
  const { steps, upgrades } = controlPlane(1);
  await Promise.allSettled(['1.32', '1.33'].map((version) => upgrades.request(version).done));
  expect(upgrades.events.map(({ error }) => error)).toEqual(['no space left', expect.stringMatching(/1\.32 first/)]);
  await upgrades.request('1.32').done;
  expect(steps).toEqual(['begin v1.32.3', 'begin v1.32.3', 'end v1.32.3']);
});
