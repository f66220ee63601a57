import { spawn } from 'node:child_process';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

// Removes the folder when its owner's pipe closes. The pause lets servers that use the folder die first.
const REMOVE_WITH_OWNER = 'read _; sleep 1; rm -rf "$1"';

export interface ScratchFolder {
  path: string;
  remove(): Promise<void>;
}

/** A private temporary folder that goes away even when this process is killed. */
export async function scratchFolder(purpose: string): Promise<ScratchFolder> {
  const path = await mkdtemp(join(tmpdir(), `tidegate-${purpose}-`));
  const cleaner = spawn('/bin/sh', ['-c', REMOVE_WITH_OWNER, 'janitor', path], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
    env: { PATH: `${process.env.PATH}:/usr/bin:/bin` },
  });
  cleaner.unref();
  return {
    path,
    async remove() {
      await rm(path, { recursive: true, force: true, maxRetries: 3 });
      cleaner.kill();
    },
  };
}
