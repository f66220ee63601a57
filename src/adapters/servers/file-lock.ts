import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants, type FileHandle, open } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { TidegateError } from '../../protocol/errors.js';

const DARWIN_O_EXLOCK = 0x20;

/**
 * Takes the kernel's lock on a file, unless it is taken. It is held until every process that has this descriptor has
 * closed it or died, so it is never stale, and it can be handed to a child.
 */
export async function tryLock(path: string): Promise<FileHandle | undefined> {
  if (process.platform === 'darwin') return openLocked(path);
  const file = await open(path, 'a', 0o600);
  let locked = false;
  try {
    locked = await flock(file.fd);
    return locked ? file : undefined;
  } finally {
    if (!locked) await file.close();
  }
}

export async function waitForLock(path: string): Promise<FileHandle> {
  for (;;) {
    const lock = await tryLock(path);
    if (lock) return lock;
    await sleep(200);
  }
}

/** Node has no flock(2). flock(1) locks the descriptor that it is lent, and the lock stays when it exits. */
async function flock(descriptor: number): Promise<boolean> {
  const child = spawn('flock', ['-n', '3'], {
    stdio: ['ignore', 'ignore', 'ignore', descriptor],
    env: { PATH: `${process.env.PATH}:/usr/bin:/bin` },
  });
  const [code] = (await once(child, 'exit').catch(() => {
    throw new TidegateError('Cannot lock a file: flock is not on PATH. Install util-linux.');
  })) as [number | null];
  return code === 0;
}

async function openLocked(path: string): Promise<FileHandle | undefined> {
  try {
    return await open(path, constants.O_CREAT | constants.O_RDWR | constants.O_NONBLOCK | DARWIN_O_EXLOCK, 0o600);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EAGAIN') return undefined;
    throw error;
  }
}
