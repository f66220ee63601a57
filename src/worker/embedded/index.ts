import { existsSync } from 'node:fs';
import { chmod, mkdir } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { messageOf, TidegateError } from '../../protocol/errors.js';
import { FILES } from './files.js';
import { joinDaemon, type DaemonLink } from './daemon-link.js';

const REJOIN_MS = 1000;

export interface EmbeddedTemporal {
  address: string;
  uiUrl: string;
  /** Gives up this process's share. The server stops soon after its last user has released it or died. */
  release(): void;
}

/**
 * The one Temporal server of a TIDEGATE_HOME, started if need be and shared by every process that asks. If it dies
 * while in use, it is started again. Undefined when there is no database yet and `create` is false.
 */
export async function useEmbeddedTemporal(options: {
  home: string;
  env: NodeJS.ProcessEnv;
  create: boolean;
}): Promise<EmbeddedTemporal | undefined> {
  const folder = resolve(options.home, 'temporal');
  if (!options.create && !existsSync(join(folder, FILES.database))) return undefined;
  await makePrivateFolder(folder);

  let link = await joinDaemon(folder, options.env);
  let released = false;

  function hold(next: DaemonLink): void {
    link = next;
    if (released) link.socket.destroy();
    else if (link.socket.destroyed) rejoin();
    else link.socket.unref().once('close', rejoin);
  }

  function rejoin(): void {
    if (!released) joinDaemon(folder, options.env).then(hold, () => setTimeout(rejoin, REJOIN_MS).unref());
  }

  hold(link);
  return {
    address: link.address,
    uiUrl: link.uiUrl,
    release() {
      released = true;
      link.socket.destroy();
    },
  };
}

async function makePrivateFolder(folder: string): Promise<void> {
  try {
    await mkdir(folder, { recursive: true, mode: 0o700 });
    await chmod(folder, 0o700);
  } catch (error) {
    throw new TidegateError(
      `Cannot use ${folder}: ${messageOf(error)}. Set TIDEGATE_HOME to a folder that you can write.`,
    );
  }
}
