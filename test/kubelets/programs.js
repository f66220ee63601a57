import { execa } from 'execa';
import { existsSync } from 'node:fs';
import { copyFile, mkdir, readdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { cacheFolder, pinnedProgram } from '../../dist/adapters/programs/index.js';
import { waitForLock } from '../../dist/adapters/servers/file-lock.js';

const VERSIONS = { from: '1.33.4', to: '1.34.3' };
const SERVERS = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler', 'temporal'];
const PACKAGES = ['containerd', 'runc', 'busybox-static'];
const RUNTIME = ['containerd', 'containerd-shim-runc-v2', 'ctr', 'runc', 'busybox'];

/** Fills the cache, and says where everything is. Versions are pinned, whatever PATH holds. */
export async function installPrograms() {
  const servers = [];
  for (const name of SERVERS) servers.push(await pinnedProgram(name));
  const kubelet = async (version) => ({ version: `v${version}`, file: await pinnedProgram('kubelet', version) });
  const runtime = await installRuntime();
  const busybox = join(runtime, 'busybox');
  return { servers, runtime, busybox, from: await kubelet(VERSIONS.from), to: await kubelet(VERSIONS.to) };
}

async function installRuntime() {
  const folder = join(cacheFolder(), 'programs', 'container-runtime');
  const draft = `${folder}.draft`;
  const lock = await waitForLock(join(folder, '..', '.lock'));
  try {
    await rm(draft, { recursive: true, force: true });
    if (existsSync(folder)) return folder;
    console.error(`Unpacking ${PACKAGES.join(', ')}...`);
    await unpack(draft);
    await rename(join(draft, 'runtime'), folder);
    return folder;
  } catch (error) {
    const cause = (error.stderr || error.message).trim().split('\n').at(-1);
    throw new Error(`Cannot download ${PACKAGES.join(', ')}: ${cause}. Check apt's sources and the network.`);
  } finally {
    await rm(draft, { recursive: true, force: true }).finally(() => lock.close());
  }
}

/** Unpacking starts no service, and with lists of its own apt needs none of the machine's and changes none. */
async function unpack(draft) {
  for (const part of ['lists/partial', 'runtime']) await mkdir(join(draft, part), { recursive: true });
  const run = execa({ cwd: draft, timeout: 300_000 });
  const apart = ['-qq', '-o', `Dir::State::lists=${join(draft, 'lists')}`, '-o', `Dir::Cache=${draft}`];
  await run('apt-get', [...apart, 'update']);
  await run('apt-get', [...apart, 'download', ...PACKAGES]);
  for (const file of await readdir(draft)) if (file.endsWith('.deb')) await run('dpkg-deb', ['-x', file, '.']);
  for (const name of RUNTIME) {
    const places = ['usr/bin', 'usr/sbin', 'bin'].map((place) => join(draft, place, name));
    await copyFile(places.find(existsSync) ?? places[0], join(draft, 'runtime', name));
  }
}
