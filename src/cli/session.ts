import { InvalidArgumentError, Option } from 'commander';
import { userInfo } from 'node:os';
import { configuredKeys } from '../temporal/encryption/keys.js';
import { configuredTarget } from '../temporal/target.js';
import type { Tidegate } from '../client/tidegate.js';
import { tidegateHome } from '../home.js';
import { UsageError } from '../protocol/errors.js';
import { printAside } from './output.js';

export interface Session {
  tidegate: Tidegate;
  /** Present when Temporal is the embedded one. */
  embedded?: { uiUrl?: string };
}

/**
 * Runs `work` against the configured Temporal, or else the embedded one, which runs for as long as someone uses it.
 * Only commands that can begin something `create` it.
 */
export async function withSession<T>(
  { create }: { create: boolean },
  work: (session: Session) => Promise<T>,
): Promise<T> {
  const loading = import('../client/tidegate.js');
  const configured = await configuredTarget();
  const encryptionKeys = configured?.encryptionKeys ?? configuredKeys();
  const embedded = configured ? undefined : await useEmbedded(create);
  const target =
    configured ?? (embedded && { namespace: 'default', connection: { address: embedded.address }, encryptionKeys });
  if (!target) {
    throw new NoPlansYet(
      `No Temporal is configured, and no plan has been run in ${tidegateHome()}. Set TEMPORAL_ADDRESS, or begin with: tidegate run FILE`,
    );
  }
  const tidegate = new (await loading).Tidegate(target, embedded !== undefined);
  try {
    if (!embedded) return await work({ tidegate });
    const { watchingStorage } = await import('../worker/embedded/storage.js');
    return await watchingStorage(tidegateHome(), printAside, () => work({ tidegate, embedded }));
  } finally {
    await tidegate.close();
    await embedded?.release();
  }
}

export class NoPlansYet extends UsageError {}

export async function useEmbedded(
  create: boolean,
): Promise<{ address: string; uiUrl?: string; release(): unknown } | undefined> {
  if (create && process.stderr.isTTY) printAside('Starting the embedded Temporal...');
  const { useEmbeddedTemporal } = await import('../worker/embedded/index.js');
  return useEmbeddedTemporal({ home: tidegateHome(), env: process.env, create });
}

export function authorOption(): Option {
  return new Option('--by <name>', 'who is doing this, for status and history (default: your user name)').env(
    'TIDEGATE_USER',
  );
}

export function authorOf({ by }: { by?: string }): string | undefined {
  try {
    return by || process.env.SUDO_USER || userInfo().username;
  } catch {
    // A container's user may have no name.
    return undefined;
  }
}

export function taskQueueOption(): Option {
  return new Option('--task-queue <name>', 'the Temporal task queue (default: tidegate)').env('TIDEGATE_TASK_QUEUE');
}

/** Only the flag narrows a command: a variable that is set for `start` must not keep `suspend --all` from any plan. */
export function scopeOption(): Option {
  return new Option('--task-queue <name>', 'only plans on this task queue');
}

export function selectorOption(): Option {
  return new Option('-l, --selector <selector>', 'only plans with these labels, as in env=prod');
}

export function runOption(): Option {
  return new Option('--run <number>', 'an earlier run; the oldest is 1 (default: the latest)').argParser((text) => {
    if (/^[1-9]\d{0,8}$/.test(text)) return Number(text);
    throw new InvalidArgumentError('Give a whole number from 1.');
  });
}
