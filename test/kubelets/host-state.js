import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { hostname, networkInterfaces } from 'node:os';
import { join } from 'node:path';
import { ownCgroups } from './cgroups.js';

/** A kubelet sets these for the whole machine, unless it finds these values. */
export const KUBELET_SYSCTLS = {
  'vm/overcommit_memory': 1,
  'vm/panic_on_oom': 0,
  'kernel/panic': 10,
  'kernel/panic_on_oops': 1,
  'kernel/keys/root_maxkeys': 1_000_000,
  'kernel/keys/root_maxbytes': 25_000_000,
};
const NETWORK_SYSCTLS = ['net/ipv4/ip_forward', 'net/ipv4/conf/all/route_localnet'];
const MEMORY_SETTINGS = ['memory.limit_in_bytes', 'memory.soft_limit_in_bytes', 'memory.swappiness'];
const USUAL_FOLDERS = [
  ...['/var/lib/kubelet', '/var/log/pods', '/var/log/containers', '/usr/libexec/kubernetes'],
  ...['/var/lib/containerd', '/run/containerd', '/opt/containerd', '/etc/cni'],
];

/** What real nodes could change on this machine, or leave on it. */
export function hostState({ name, folder }) {
  const cgroups = ownCgroups();
  const memory = cgroups.find(({ controllers }) => controllers.includes('memory'));
  const isSuspect = (text) => text.includes(name) || /k8s\.io|kubepods/.test(text);
  return {
    sysctls: contentsOf('/proc/sys', [...Object.keys(KUBELET_SYSCTLS), ...NETWORK_SYSCTLS]),
    network: { hostname: hostname(), interfaces: networkInterfaces(), routes: read('/proc/net/route') },
    memory: contentsOf(memory.folder, MEMORY_SETTINGS),
    // A namespace lasts only as long as a process or a mount holds it.
    processes: processesOf(name),
    mounts: read('/proc/self/mountinfo')
      .split('\n')
      .filter((line) => isSuspect(line) || line.includes(' nsfs ')),
    cgroups: cgroups.flatMap((own) =>
      readdirSync(own.folder)
        .filter(isSuspect)
        .map((child) => join(own.folder, child)),
    ),
    folders: [folder, ...USUAL_FOLDERS].filter(existsSync),
  };
}

function processesOf(name) {
  const belongs = (pid) => ['mountinfo', 'cgroup'].some((file) => read(`/proc/${pid}/${file}`).includes(name));
  const pids = readdirSync('/proc').filter((entry) => /^\d+$/.test(entry));
  return pids.filter(belongs).map((pid) => `${pid} ${read(`/proc/${pid}/comm`)}`);
}

function contentsOf(folder, files) {
  return Object.fromEntries(files.map((file) => [file, read(join(folder, file))]));
}

/** Empty for what is not there, such as a process that has just ended. */
export function read(file) {
  try {
    return readFileSync(file, 'utf8').trim();
  } catch {
    return '';
  }
}
