import { expect, test } from '@jest/globals';
import { LiveRelease } from '../../src/activities/release/live-release.js';
import { Policy } from '../../src/adapters/policy.js';

test('a worker that allows no commands runs no helm with a post-renderer, whoever checked the plan', async () => {
  const spec = { name: 'shop', namespace: 'shop', postRenderer: ['./kustomize.sh'] };
  const release = new LiveRelease({ policy: new Policy({ commands: [] }) }, undefined, spec);
  await expect(release.helm()).rejects.toThrow('--allow-commands');
});
