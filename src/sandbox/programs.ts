import { findProgram, pinnedProgram } from '../adapters/programs/index.js';
import { TidegateError } from '../protocol/errors.js';

export const COMPONENTS = ['kube-apiserver', 'kube-controller-manager', 'kube-scheduler'] as const;
export const CLIENTS = ['helm', 'kubectl', 'temporal'] as const;

/** The paths of the control plane's components, all of one version. */
export type Components = Record<(typeof COMPONENTS)[number], string>;

export function assertLinux(): void {
  if (process.platform === 'linux') return;
  throw new TidegateError(
    'The sandbox needs Linux, the only system that kube-apiserver is released for. Use a Linux VM.',
  );
}

export async function installSandboxPrograms(env: NodeJS.ProcessEnv, release?: string): Promise<void> {
  assertLinux();
  await installComponents(env, release);
  for (const name of ['etcd', ...CLIENTS] as const) await findProgram(name, env);
}

/** PATH counts only when no release is asked for, since what it holds may be of any version. */
export async function installComponents(env: NodeJS.ProcessEnv, release?: string): Promise<Components> {
  const find = (name: keyof Components): Promise<string> =>
    release ? pinnedProgram(name, release.replace(/^v/, ''), env) : findProgram(name, env);
  return {
    'kube-apiserver': await find('kube-apiserver'),
    'kube-controller-manager': await find('kube-controller-manager'),
    'kube-scheduler': await find('kube-scheduler'),
  };
}
