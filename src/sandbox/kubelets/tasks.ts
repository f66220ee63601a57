import type { V1Container } from '@kubernetes/client-node';
import { withPatch } from '../versions.js';

/**
 * What a container with the image `sandbox/NAME`, or the command `sandbox.command(NAME)`, does to its node.
 *
 * - `upgrade`: sets the kubelet's version, and exits 0.
 * - `reboot`: reboots at once, so that the pod is lost or the command exits 255, as ssh would.
 * - `reboot-later`: exits 0, and reboots a second later.
 * - `upgrade-and-reboot`: like `reboot`, and the node returns with the new version.
 * - `power-off`: like `reboot`, and the node never returns.
 * - `reboot-required`: exits 0 if the node has the setting of that name, and otherwise 1.
 * - `fail` exits 1, `noop` exits 0, and `hang` never ends.
 */
export const TASK_NAMES = [
  'upgrade',
  'reboot',
  'reboot-later',
  'upgrade-and-reboot',
  'power-off',
  'reboot-required',
  'fail',
  'noop',
  'hang',
] as const;

export type TaskName = (typeof TASK_NAMES)[number];

export interface Task {
  name: TaskName;
  version?: string;
}

export interface TaskResult {
  exitCode: number;
  log: string;
}

/** The exit code of whatever ran on a node when it went down. */
export const LOST = 255;

export function taskOf({ image = '', args = [], env = [] }: V1Container): Task | undefined {
  const [, owner, repository, tag] = /(?:^|\/)(sandbox|rancher)\/([^/:@]+)(?::([^@]+))?/.exec(image) ?? [];
  const upgradesRancher = /^(k3s|rke2)-upgrade$/.test(repository ?? '') && args[0] !== 'prepare';
  const name = TASK_NAMES.find((it) => (owner === 'rancher' ? upgradesRancher && it === 'upgrade' : it === repository));
  if (!name) return undefined;
  const variables = ['TIDEGATE_VERSION', 'SYSTEM_UPGRADE_PLAN_LATEST_VERSION'];
  const candidates = [tag, ...variables.map((variable) => env.find((it) => it.name === variable)?.value)];
  return { name, version: candidates.find((candidate) => /^v?\d+\.\d+/.test(candidate ?? '')) };
}

/** A version as a kubelet reports it. Image tags cannot hold a `+`, so they spell `v1.34.3+k3s1` with a `-`. */
export function kubeletVersion(version: string): string {
  return withPatch(version)
    .replace(/^v?/, 'v')
    .replace(/-(k3s\d+|rke2r\d+)$/, '+$1');
}
