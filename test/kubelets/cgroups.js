import { readFileSync } from 'node:fs';
import { join, relative } from 'node:path';

/** The memory controller is not among them: every process stays under the memory limit that it was started with. */
export const NODE_CONTROLLERS = ['cpu', 'cpuacct', 'cpuset', 'devices', 'freezer', 'blkio', 'pids'];

function rowsOf(file, separator) {
  const lines = readFileSync(file, 'utf8').trim().split('\n');
  return lines.map((line) => line.split(separator));
}

/** This process's cgroup in each mounted version 1 hierarchy, as `{controllers: ['cpu', 'cpuacct'], folder}`. */
export function ownCgroups() {
  const mounts = rowsOf('/proc/self/mountinfo', ' ').filter((fields) => fields.at(-3) === 'cgroup');
  return rowsOf('/proc/self/cgroup', ':').flatMap(([, names, path]) => {
    const controllers = names.split(',');
    const [, , , root, point] = mounts.find((fields) => fields.at(-1).split(',').includes(controllers[0])) ?? [];
    return point ? [{ controllers, folder: join(point, relative(root, path)) }] : [];
  });
}

/** Those under which nodes get cgroups of their own. */
export function parentCgroups() {
  return ownCgroups().filter(
    ({ controllers }) => !controllers.includes('memory') && controllers.some((it) => NODE_CONTROLLERS.includes(it)),
  );
}
