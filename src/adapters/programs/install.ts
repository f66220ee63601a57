import { mkdir, readdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { fullDiskError, isFull, isOutOfSpace } from '../../full-disk.js';
import { messageOf, TidegateError } from '../../protocol/errors.js';
import { waitForLock } from '../servers/file-lock.js';
import type { Program } from './catalog.js';
import { findConda, installFromConda } from './conda.js';
import { download } from './download.js';
import { type Progress, showProgress } from './progress.js';
import { isExecutable } from './search-path.js';

/** Puts a program into `folder`, whole or not at all. Processes that share a cache take turns. */
export async function install(program: Program, folder: string, env: NodeJS.ProcessEnv, remedy: string): Promise<void> {
  const programs = join(folder, '..', '..');
  const draft = join(programs, '.draft');
  let wasFull = false;
  try {
    await mkdir(programs, { recursive: true });
    const lock = await waitForLock(join(programs, '.lock'));
    try {
      if (isExecutable(join(folder, program.name))) return;
      await rm(draft, { recursive: true, force: true });
      await mkdir(join(draft, 'bin'), { recursive: true });
      await obtain(program, draft, env);
      await mkdir(folder, { recursive: true });
      for (const name of await readdir(join(draft, 'bin'))) await rename(join(draft, 'bin', name), join(folder, name));
    } catch (error) {
      // Judged before the draft gives its space back.
      wasFull = isFull(programs);
      throw error;
    } finally {
      await rm(draft, { recursive: true, force: true }).finally(() => lock.close());
    }
  } catch (error) {
    if (wasFull || isOutOfSpace(error)) {
      const { message } = fullDiskError(programs, 'TIDEGATE_CACHE');
      throw new TidegateError(`Cannot install ${program.name} ${program.version}. ${message}`);
    }
    const remedies = `${remedy}, or check TIDEGATE_MIRROR and TIDEGATE_CACHE.`;
    throw new TidegateError(`Cannot install ${program.name} ${program.version}: ${messageOf(error)}. ${remedies}`);
  }
}

/** Leaves the program in `draft`/bin. */
async function obtain(program: Program, draft: string, env: NodeJS.ProcessEnv): Promise<void> {
  const title = `${program.name} ${program.version}`;
  const conda = env.TIDEGATE_MIRROR ? undefined : findConda(env);
  if (conda) {
    try {
      return await withProgress(`Installing ${title} from conda-forge`, () =>
        installFromConda(conda, program, draft, env),
      );
    } catch (error) {
      if (isOutOfSpace(error) || isFull(draft)) throw error;
      // conda-forge lacks builds for some machines that the makers serve.
      process.stderr.write(`${messageOf(error)}. Trying the makers' download.\n`);
    }
  }
  await withProgress(`Downloading ${title}`, (progress) => download(program, draft, env, progress));
}

async function withProgress(title: string, work: (progress: Progress) => Promise<void>): Promise<void> {
  const progress = showProgress(title, process.stderr);
  try {
    await work(progress);
    progress.end('done');
  } catch (error) {
    progress.end('failed');
    throw error;
  }
}
