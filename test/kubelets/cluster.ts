import { randomBytes } from 'node:crypto';
import { mkdir, mkdtemp, readFile, symlink, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { ManagedProcess } from '../../src/adapters/servers/managed-process.js';
import { Api } from '../../src/sandbox/api.js';
import { ControlPlane } from '../../src/sandbox/control-plane.js';
import { Transport } from '../../src/sandbox/transport.js';
import { parentCgroups } from './cgroups.js';
import { KUBELET_SYSCTLS, read } from './host-state.js';
import { buildImages } from './images.js';

const MACHINE = fileURLToPath(new URL('machine', import.meta.url));

export const programs = JSON.parse(process.env.TIDEGATE_PROGRAMS);

/** The addresses are from a range kept for documentation, and exist only on the enclosure's `lo`. */
export const NODES = [1, 2, 3].map((number) => ({ name: `node-${number}`, address: `192.0.2.${number}` }));

/** The sandbox's control plane, and three Ready nodes that run the older kubelet. Only for use inside an enclosure. */
export async function startCluster() {
  const folder = await mkdtemp(join(tmpdir(), 'cluster-'));
  const PATH = [...programs.servers.map((file) => dirname(file)), process.env.PATH].join(delimiter);
  const [controlPlane] = await Promise.all([
    ControlPlane.start(folder, { PATH }),
    buildImages(join(folder, 'images'), programs.busybox, programs.to.version),
  ]);
  const api = new Api(new Transport(await controlPlane.credentials()));
  const machines = await Promise.all(NODES.map((node) => powerOn(folder, node, controlPlane.kubeconfig)));
  return {
    api,
    folder,
    kubeconfig: controlPlane.kubeconfig,
    async untilReady() {
      for (const [index, { name }] of NODES.entries()) {
        await machines[index].until(async () => isReady(await api.get('Node', name)));
      }
    },
    /** The ends of the nodes' logs, which vanish with the enclosure. */
    logs() {
      const files = NODES.flatMap(({ name }) =>
        ['init', 'containerd', 'kubelet'].map((log) => `${name}/var/log/${log}.log`),
      );
      const endOf = (file) => read(join(folder, file)).split('\n').slice(-12).join('\n');
      return files.map((file) => `== ${file}\n${endOf(file)}\n`).join('');
    },
    async stop() {
      api.transport.close();
      await Promise.all([...machines, controlPlane].map((it) => it.stop()));
    },
  };
}

export function isReady(node) {
  return node.status.conditions.some(({ type, status }) => type === 'Ready' && status === 'True');
}

async function powerOn(folder: string, { name, address }, kubeconfig: string) {
  const root = join(folder, name);
  const sysctls = Object.entries(KUBELET_SYSCTLS).map(([key, value]) => [`etc/sysctls/${key}`, value]);
  const files = {
    'etc/hostname': name,
    'etc/address': address,
    'etc/machine-id': randomBytes(16).toString('hex'),
    'etc/hosts': `127.0.0.1 localhost\n${address} ${name}`,
    'etc/resolv.conf': '',
    'etc/passwd': 'root:x:0:0::/:/bin/sh',
    'etc/group': 'root:x:0:',
    'etc/kubeconfig': await readFile(kubeconfig, 'utf8'),
    ...Object.fromEntries(sysctls),
  };
  for (const path of ['opt', 'var/log', ...Object.keys(files).map((file) => dirname(file))]) {
    await mkdir(join(root, path), { recursive: true });
  }
  for (const [path, text] of Object.entries(files)) await writeFile(join(root, path), `${text}\n`);
  await symlink(`releases/${programs.from.version}`, join(root, 'opt/kubelet'));

  const lent = [
    ['/usr', 'usr'],
    [MACHINE, 'opt/machine'],
    [programs.runtime, 'opt/runtime'],
    [join(folder, 'images'), 'opt/images'],
    ...[programs.from, programs.to].map(({ file, version }) => [dirname(file), `opt/releases/${version}`]),
  ];
  const { PATH, ENCLOSURE_CGROUPS } = process.env;
  const hierarchies = parentCgroups().map(({ controllers }) => controllers.join(','));
  return new ManagedProcess('bash', [join(MACHINE, 'power-on.sh'), ...lent.flat()], {
    cwd: root,
    logFile: join(root, 'var/log/init.log'),
    env: { PATH, ENCLOSURE_CGROUPS, HIERARCHIES: hierarchies.join(' ') },
  });
}
