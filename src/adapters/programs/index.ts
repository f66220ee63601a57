import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { CONDA_PACKAGES, PINNED_VERSIONS, type Program, type ProgramName } from './catalog.js';
import { isExecutable, searchPath } from './search-path.js';

export type { ProgramName };

/** The path of a program: from PATH, else its pinned version from the cache, where it is installed if need be. */
export async function findProgram(name: ProgramName, env: NodeJS.ProcessEnv = process.env): Promise<string> {
  return (
    searchPath(name, env) ?? (await cachedProgram({ name, version: PINNED_VERSIONS[name] }, env, `Put ${name} on PATH`))
  );
}

/** The path of exactly this version, whatever PATH holds: `pinnedProgram('helm', '3.19.0')`. */
export function pinnedProgram(
  name: ProgramName,
  version: string = PINNED_VERSIONS[name],
  env: NodeJS.ProcessEnv = process.env,
): Promise<string> {
  return cachedProgram({ name, version }, env, 'Install micromamba');
}

async function cachedProgram({ name, version }: Program, env: NodeJS.ProcessEnv, remedy: string): Promise<string> {
  const folder = join(cacheFolder(env), 'programs', `${CONDA_PACKAGES[name]}-${version}`, 'bin');
  const file = join(folder, name);
  if (!isExecutable(file)) {
    const { install } = await import('./install.js');
    await install({ name, version }, folder, env, remedy);
  }
  return file;
}

export function cacheFolder(env: NodeJS.ProcessEnv = process.env): string {
  if (env.TIDEGATE_CACHE) return resolve(env.TIDEGATE_CACHE);
  return join(env.XDG_CACHE_HOME || join(env.HOME || homedir(), '.cache'), 'tidegate');
}
