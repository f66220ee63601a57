import { spawnSync } from 'node:child_process';
import { accessSync, constants, lstatSync } from 'node:fs';
import { searchPath } from '../../dist/adapters/programs/search-path.js';
import { NODE_CONTROLLERS, ownCgroups, parentCgroups } from './cgroups.js';

const TOOLS = ['bash', 'unshare', 'mount', 'tar', 'apt-get', 'dpkg-deb'];

/** Why real kubelets cannot run on this machine, if they cannot. */
export function whyUnsupported() {
  if (process.platform !== 'linux') return `it needs Linux, and this is ${process.platform}`;
  if (process.getuid() !== 0) return 'it needs root, to create namespaces and run containers';
  const missing = TOOLS.filter((tool) => !searchPath(tool, process.env));
  if (missing.length > 0) return `it needs Debian or Ubuntu, and PATH lacks ${missing.join(', ')}`;
  if (!lstatSync('/lib').isSymbolicLink())
    return "its nodes borrow this machine's /usr, and /lib is not merged into it";
  return whyNoNamespaces() ?? whyNoCgroups();
}

function whyNoNamespaces() {
  const kinds = ['--net', '--pid', '--mount', '--uts', '--ipc', '--cgroup'];
  const { status, stderr } = spawnSync('unshare', [...kinds, '--fork', '--mount-proc', 'true'], { encoding: 'utf8' });
  if (status !== 0) return `it needs to create namespaces, which this machine refuses (${stderr.trim()})`;
}

function whyNoCgroups() {
  if (!ownCgroups().some(({ controllers }) => controllers.includes('memory'))) {
    return 'it needs cgroup v1, where containers can be kept out of the memory controller, and this machine has no v1 memory hierarchy';
  }
  const usable = parentCgroups().filter(({ folder }) => isWritable(folder));
  const missing = NODE_CONTROLLERS.filter((name) => !usable.some(({ controllers }) => controllers.includes(name)));
  if (missing.length > 0) return `it needs to create cgroups apart from memory, and cannot for ${missing.join(', ')}`;
}

function isWritable(folder) {
  try {
    accessSync(folder, constants.W_OK);
    return true;
  } catch {
    return false;
  }
}
