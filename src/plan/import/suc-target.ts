import { isMapping, valueAt } from '../json.js';
import { KUBERNETES_VERSION } from '../schema/names.js';
import { isExact } from '../version-range.js';
import type { SucPlan } from './suc-plan.js';

export const DIGEST_ANNOTATION = 'upgrade.cattle.io/digest';
export const DISTRIBUTION_IMAGE = /(^|[/-])(k3s|rke2)-upgrade([:@]|$)/;

const DISTRIBUTION_CHANNEL = /^https?:\/\/update\.(k3s|rke2)\.io\//;
/** The controller never ran on an older Kubernetes, so a lower 1.x, such as Talos's, is something else's version. */
const FIRST_MINOR = 17;
/** Upgraders that replace the whole system image, which always takes a reboot. */
const REBOOTING_IMAGE = /(^|\/)(tnu|talosctl|talos|k3os)([:@]|$)|siderolabs\/installer/;

/** As the kubelet reports it: Plans may spell `+k3s1` as `-k3s1`, which is the same to the controller. */
export function versionOf({ spec }: SucPlan): string | undefined {
  return spec.version?.replace(/^(v?1\.\d+\.\d+.*)-(k3s\d+|rke2r\d+)$/, '$1+$2');
}

export function upgradesKubernetes({ spec: { version, channel = '', upgrade } }: SucPlan): boolean {
  if (version === undefined)
    return channel !== '' && (DISTRIBUTION_IMAGE.test(upgrade.image) || DISTRIBUTION_CHANNEL.test(channel));
  return (
    KUBERNETES_VERSION.test(version) &&
    isExact(version) &&
    (Number(version.split('.')[1]) >= FIRST_MINOR || DISTRIBUTION_IMAGE.test(upgrade.image))
  );
}

/** The controller trusts the exit code, so a Plan does not say what would prove its upgrade. */
export function verifyOf(plan: SucPlan): 'kubelet-version' | 'reboot' | 'ready' {
  if (upgradesKubernetes(plan)) return 'kubelet-version';
  const reboots = REBOOTING_IMAGE.test(plan.spec.upgrade.image);
  const choice = reboots
    ? 'a node must show a new boot id ("verify: reboot"). Use ready if this upgrade does not always reboot.'
    : 'a node need only be Ready afterwards ("verify: ready"). Use reboot if this upgrade always reboots.';
  plan.warn(['spec', 'upgrade'], `the target is not a Kubernetes version, so ${choice}`);
  return reboots ? 'reboot' : 'ready';
}

/** What the controller adds to the hash in its done label for the paths in the digest annotation. */
export function hashInputsOf({ manifest: { body } }: SucPlan): string[] | undefined {
  const paths = valueAt(body, ['metadata', 'annotations', DIGEST_ANNOTATION]);
  if (typeof paths !== 'string' || paths === '') return undefined;
  return paths.split(',').map((path) => {
    const value = valueAt(body, path.split('.'));
    const first: unknown = Array.isArray(value) ? value[0] : value;
    return first === undefined || first === null ? '' : printAsGo(first).trim();
  });
}

function printAsGo(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(printAsGo).join(' ')}]`;
  if (!isMapping(value)) return String(value);
  const keys = Object.keys(value).filter((key) => value[key] !== null && value[key] !== '');
  return `map[${keys
    .sort()
    .map((key) => `${key}:${printAsGo(value[key])}`)
    .join(' ')}]`;
}
