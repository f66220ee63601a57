import type { V1Node, V1Pod } from '@kubernetes/client-node';
import { parseDuration } from '../../protocol/duration.js';

/**
 * A pod's behaviour is set by the annotation `sandbox/NAME`, or else by the variable `SANDBOX_NAME` of a container.
 *
 * - `start: 2s`: it takes this long to become Ready.
 * - `stop: 2s`: it takes this long to terminate, within its grace period.
 * - `ready: "false"`: it is not Ready, for as long as the annotation says so.
 * - `fail: MESSAGE`: it logs the message and crashes in a loop or, if it runs to completion, exits 1.
 * - `run: 2s`: a pod that runs to completion takes this long. It can be changed meanwhile.
 * - `log: TEXT`: it logs this.
 */
export type PodSetting = 'start' | 'stop' | 'ready' | 'fail' | 'run' | 'log';

/**
 * A node's behaviour is set by the annotation `sandbox/NAME`.
 *
 * - `upgrade-takes: 2s` (default 0s) and `reboot-takes: 2s` (default 1s).
 * - `reboot-required`: stands for the file /var/run/reboot-required. A task that reboots removes it, unless it is `always`.
 * - `fault`: `fail` (upgrades and reboots exit 1), `no-effect` (they exit 0 and change nothing) or `never-returns`.
 */
export type NodeSetting = 'upgrade-takes' | 'reboot-takes' | 'reboot-required' | 'fault';

export function podSetting(pod: V1Pod, name: PodSetting): string | undefined {
  const variables = pod.spec?.containers.flatMap((container) => container.env ?? []);
  const variable = variables?.find((it) => it.name === `SANDBOX_${name.toUpperCase()}`);
  return pod.metadata?.annotations?.[`sandbox/${name}`] || variable?.value || undefined;
}

export function nodeSetting(node: V1Node | undefined, name: NodeSetting): string | undefined {
  return node?.metadata?.annotations?.[`sandbox/${name}`];
}

export function millisecondsOf(setting: string | undefined): number {
  return parseDuration(setting ?? '0s') ?? 0;
}
