import { execa } from 'execa';
import { existsSync } from 'node:fs';
import { copyFile, mkdir, readdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { cacheFolder } from '../../dist/adapters/programs/index.js';
import { waitForLock } from '../../dist/adapters/servers/file-lock.js';

/** The folder `name` in the cache, with these programs out of these Debian packages. */
export async function debianPrograms(name, packages, programs) {
  const folder = join(cacheFolder(), 'programs', name);
  const draft = `${folder}.draft`;
  const lock = await waitForLock(join(folder, '..', '.lock'));
  try {
    await rm(draft, { recursive: true, force: true });
    if (existsSync(folder)) return folder;
    console.error(`Unpacking ${packages.join(', ')}...`);
    await unpack(draft, packages, programs);
    await rename(join(draft, 'kept'), folder);
    return folder;
  } catch (error) {
    const cause = (error.stderr || error.message).trim().split('\n').at(-1);
    throw new Error(`Cannot download ${packages.join(', ')}: ${cause}. Check apt's sources and the network.`);
  } finally {
    await rm(draft, { recursive: true, force: true }).finally(() => lock.close());
  }
}

/** Unpacking starts no service, and with lists of its own apt needs none of the machine's and changes none. */
async function unpack(draft, packages, programs) {
  for (const part of ['lists/partial', 'kept']) await mkdir(join(draft, part), { recursive: true });
  const run = execa({ cwd: draft, timeout: 300_000 });
  const apart = ['-qq', '-o', `Dir::State::lists=${join(draft, 'lists')}`, '-o', `Dir::Cache=${draft}`];
  await run('apt-get', [...apart, 'update']);
  await run('apt-get', [...apart, 'download', ...packages]);
  for (const file of await readdir(draft)) if (file.endsWith('.deb')) await run('dpkg-deb', ['-x', file, '.']);
  for (const name of programs) {
    const places = ['usr/bin', 'usr/sbin', 'bin'].map((place) => join(draft, place, name));
    await copyFile(places.find(existsSync) ?? places[0], join(draft, 'kept', name));
  }
}
