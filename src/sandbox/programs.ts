import { findProgram } from '../adapters/programs/index.js';
import { TidegateError } from '../protocol/errors.js';

const SERVERS = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler'] as const;
export const CLIENTS = ['helm', 'kubectl', 'temporal'] as const;

export async function installSandboxPrograms(env: NodeJS.ProcessEnv): Promise<void> {
  if (process.platform !== 'linux') {
    throw new TidegateError(
      'The sandbox needs Linux, the only system that kube-apiserver is released for. Use a Linux VM.',
    );
  }
  for (const name of [...SERVERS, ...CLIENTS]) await findProgram(name, env);
}
