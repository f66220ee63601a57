// The guards of `npm run chaos -- --without` are patches to the build, which a change of the source can leave without a match.
import { cp } from 'node:fs/promises';
import { expect, test } from '@jest/globals';
import { GUARDS, switchOff } from '../../bench/chaos/guards.js';
import { scratchFolder } from '../../src/adapters/servers/scratch-folder.js';
import { builtFile } from '../../src/built-file.js';

test('every guard can be switched off in the current build', async () => {
  const folder = await scratchFolder('guards');
  try {
    await cp(builtFile('.'), folder.path, { recursive: true });
    await expect(switchOff(Object.keys(GUARDS), folder.path)).resolves.toMatchObject({ maxUnavailable: 3 });
  } finally {
    await folder.remove();
  }
});
