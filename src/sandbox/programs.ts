import { execa } from 'execa';
import { findProgram, pinnedProgram } from '../adapters/programs/index.js';
import { searchPath } from '../adapters/programs/search-path.js';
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

/** The pinned etcd, 3.4, exits at once on Arm. One on PATH may be later, and then it answers `--version`. */
export async function assertProcessor(env: NodeJS.ProcessEnv, arch: string = process.arch): Promise<void> {
  if (arch === 'x64') return;
  if (arch !== 'arm64') throw new TidegateError(`The sandbox does not run on ${arch}. Use an x64 machine.`);
  const etcd = searchPath('etcd', env);
  if (etcd && !(await execa(etcd, ['--version'], { extendEnv: false, reject: false, timeout: 60_000 })).failed) return;
  throw new TidegateError(
    'The sandbox cannot run on Arm with the etcd that it installs, so nothing was downloaded. ' +
      'Put etcd 3.5 or later on PATH, or use an x64 machine.',
  );
}

export async function installSandboxPrograms(env: NodeJS.ProcessEnv, release?: string): Promise<void> {
  assertLinux();
  await assertProcessor(env);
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
