import { mkdir, symlink } from 'node:fs/promises';
import { delimiter, join } from 'node:path';
import { findProgram } from '../adapters/programs/index.js';
import { CLIENTS } from './programs.js';

export interface ClientTools {
  /** A folder with helm, kubectl and temporal. */
  bin: string;
  /** Points the clients at the sandbox, and keeps them out of the user's home. Lay it over `process.env`. */
  env: Record<string, string>;
}

export async function linkClientTools(
  folder: string,
  kubeconfig: string,
  env: NodeJS.ProcessEnv,
): Promise<ClientTools> {
  const bin = join(folder, 'bin');
  await mkdir(bin);
  for (const name of CLIENTS) {
    await symlink(await findProgram(name, env), join(bin, name));
  }
  return {
    bin,
    env: {
      KUBECONFIG: kubeconfig,
      KUBECACHEDIR: join(folder, 'kube-cache'),
      HELM_CACHE_HOME: join(folder, 'helm', 'cache'),
      HELM_CONFIG_HOME: join(folder, 'helm', 'config'),
      HELM_DATA_HOME: join(folder, 'helm', 'data'),
      PATH: [bin, env.PATH].filter(Boolean).join(delimiter),
    },
  };
}

/** Drops the variables that could point a client at one of the user's real clusters or Temporal servers, or bind it as there. */
export function withoutUserTargets(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return Object.fromEntries(
    Object.entries(env).filter(
      ([name]) => !/^(HELM_|KUBE|TEMPORAL_|TIDEGATE_ENCRYPTION_KEYS|TIDEGATE_POLICY)/.test(name),
    ),
  );
}
