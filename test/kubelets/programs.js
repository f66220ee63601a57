import { join } from 'node:path';
import { pinnedProgram } from '../../dist/adapters/programs/index.js';
import { debianPrograms } from '../support/debian.js';

const VERSIONS = { from: '1.33.4', to: '1.34.3' };
const SERVERS = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler', 'temporal'];
const PACKAGES = ['containerd', 'runc', 'busybox-static'];
const RUNTIME = ['containerd', 'containerd-shim-runc-v2', 'ctr', 'runc', 'busybox'];

/** Fills the cache, and says where everything is. Versions are pinned, whatever PATH holds. */
export async function installPrograms() {
  const servers = [];
  for (const name of SERVERS) servers.push(await pinnedProgram(name));
  const kubelet = async (version) => ({ version: `v${version}`, file: await pinnedProgram('kubelet', version) });
  const runtime = await debianPrograms('container-runtime', PACKAGES, RUNTIME);
  const busybox = join(runtime, 'busybox');
  return { servers, runtime, busybox, from: await kubelet(VERSIONS.from), to: await kubelet(VERSIONS.to) };
}
