import type { NativeConnectionOptions } from '@temporalio/worker';
import { UsageError, messageOf } from '../protocol/errors.js';
import { configuredKeys, type EncryptionKey } from './encryption/keys.js';
import type { ClientConnectConfig } from './envconfig.js';

/** A Temporal namespace, and how to reach it. */
export interface TemporalTarget {
  namespace: string;
  connection: NativeConnectionOptions & { address: string };
  /** The first encrypts, and all decrypt. With none, payloads are sent in the clear. */
  encryptionKeys?: readonly EncryptionKey[];
}

/** Finds Temporal as its own CLI does: TEMPORAL_* variables over the profile in temporal.toml. Undefined if none is named. */
export async function configuredTarget(env: NodeJS.ProcessEnv = process.env): Promise<TemporalTarget | undefined> {
  const { loadClientConnectConfig } = await import('./envconfig.js');
  const overrideEnvVars = Object.fromEntries(
    Object.entries(env).filter((entry): entry is [string, string] => !!entry[1]),
  );
  let config: ClientConnectConfig;
  try {
    config = loadClientConnectConfig({ overrideEnvVars });
  } catch (error) {
    // The library trips over a file that has no profiles, which says no more than no file would.
    if (error instanceof TypeError && !env.TEMPORAL_PROFILE)
      config = loadClientConnectConfig({ overrideEnvVars, disableFile: true });
    else
      throw new UsageError(
        `Temporal's settings cannot be read: ${messageOf(error)}. Check TEMPORAL_* and temporal.toml.`,
      );
  }
  const { namespace = 'default', connectionOptions } = config;
  const { address, apiKey } = connectionOptions;
  if (address) return { namespace, connection: { ...connectionOptions, address }, encryptionKeys: configuredKeys(env) };
  if (apiKey === undefined && namespace === 'default') return undefined;
  // Falling back to the embedded server would send a `suspend` to the wrong place, and report success.
  throw new UsageError(
    'A Temporal namespace or API key is set, but no address. Set TEMPORAL_ADDRESS, or unset them to use the embedded Temporal.',
  );
}
