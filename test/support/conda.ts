import { execa } from 'execa';
import { existsSync } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { findConda } from '../../src/adapters/programs/conda.js';
import { cacheFolder } from '../../src/adapters/programs/index.js';
import { searchPath } from '../../src/adapters/programs/search-path.js';
import { waitForLock } from '../../src/adapters/servers/file-lock.js';

/** A program that only tests need: from conda-forge, in a prefix of its own, or else from PATH. */
export async function condaProgram(name: string, packageName: string, version: string, flags: string[] = []) {
  const prefix = join(cacheFolder(), 'programs', `${packageName}-${version}`);
  const [program, complete] = [join(prefix, 'bin', name), join(prefix, '.complete')];
  if (existsSync(complete)) return program;
  const conda = findConda(process.env);
  if (!conda) {
    const found = searchPath(name, process.env);
    if (found) return found;
    throw new Error(`These tests need ${packageName}. Put ${name} or micromamba on PATH.`);
  }
  await mkdir(dirname(prefix), { recursive: true });
  const lock = await waitForLock(`${prefix}.lock`);
  try {
    if (existsSync(complete)) return program;
    await rm(prefix, { recursive: true, force: true });
    const options = ['--yes', '--quiet', ...flags, '--override-channels', '-c', 'conda-forge'];
    await execa(conda, ['create', '--prefix', prefix, ...options, `${packageName}==${version}`]);
    await writeFile(complete, '');
    return program;
  } finally {
    await lock.close();
  }
}
