import { expect, test } from '@jest/globals';
import { LiveRelease } from '../../src/activities/release/live-release.js';
import { Policy } from '../../src/adapters/policy.js';

test('a worker that allows no commands runs no helm with a post-renderer, whoever checked the plan', async () => {
  const spec = { name: 'shop', namespace: 'shop', postRenderer: ['./kustomize.sh'] };
  const release = new LiveRelease({ policy: new Policy({ commands: [] }) }, undefined, spec);
  await expect(release.helm()).rejects.toThrow('--allow-commands');
});

test('a release that the policy refuses is not opened, so its cluster is not asked', async () => {
  const sources = { valuesFiles: [], valuesFrom: [], versionValues: [] };
  const spec = { name: 'shop', namespace: 'shop', postRenderer: ['./kustomize.sh'], ...sources };
  await expect(LiveRelease.open({ policy: new Policy({ commands: [] }) }, {}, spec)).rejects.toThrow(
    '--allow-commands',
  );
});
