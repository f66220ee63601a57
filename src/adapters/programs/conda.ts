import { execa } from 'execa';
import { copyFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { environmentForPrograms } from '../process/environment.js';
import { CONDA_PACKAGES, type Program } from './catalog.js';
import { isExecutable, searchPath } from './search-path.js';

const TIME_LIMIT_MS = 20 * 60_000;

export function findConda(env: NodeJS.ProcessEnv): string | undefined {
  // A shell that has been set up for conda may know it only as a function, and by these variables.
  const known = [env.MAMBA_EXE, env.CONDA_EXE].filter((file) => file && isExecutable(file));
  return [...['micromamba', 'mamba', 'conda'].map((name) => searchPath(name, env)), ...known].find(Boolean);
}

/** Keeps only the programs of the package, in `draft`/bin: they are Go binaries, which need nothing else of it. */
export async function installFromConda(
  conda: string,
  { name, version }: Program,
  draft: string,
  env: NodeJS.ProcessEnv,
): Promise<void> {
  const prefix = join(draft, 'conda');
  const spec = `${CONDA_PACKAGES[name]}==${version}`;
  const args = ['create', '--yes', '--quiet', '--prefix', prefix, '--override-channels', '-c', 'conda-forge', spec];
  const result = await execa(conda, args, {
    env: environmentForPrograms(env),
    extendEnv: false,
    reject: false,
    timeout: TIME_LIMIT_MS,
  });
  if (result.failed) {
    const cause = result.stderr.trim().split('\n').at(-1)?.trim() || 'no reason given';
    throw new Error(`${basename(conda)} could not install ${spec}: ${cause}`);
  }
  for (const [sibling, owner] of Object.entries(CONDA_PACKAGES)) {
    if (owner === CONDA_PACKAGES[name]) await copyFile(join(prefix, 'bin', sibling), join(draft, 'bin', sibling));
  }
}
