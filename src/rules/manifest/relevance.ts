import { isDeepStrictEqual } from 'node:util';
import type { ObjectChange } from './changes.js';
import { CRD } from './crds.js';
import { withoutVersionLabels } from './normal-form.js';

// What a reviewer should see of a hop's changes, and in which order.

/** What holds data, what runs, what carries traffic, and what grants rights. */
const KINDS_IN_ORDER = [
  /^(PersistentVolume(Claim)?|StorageClass|StatefulSet|Namespace)$/,
  /^(Deployment|DaemonSet)$/,
  /^(Service|Ingress(Class)?|NetworkPolicy|APIService|PodDisruptionBudget|\w+WebhookConfiguration)$/,
  /^((Cluster)?Role(Binding)?|ServiceAccount)$/,
];

/** A change without its version labels; undefined if nothing else changes. The versions are the chart's and the app's. */
export function withoutVersions(
  change: ObjectChange,
  versions: Record<'before' | 'after', readonly (string | undefined)[]>,
): ObjectChange | undefined {
  const [before, after] = [change.before, change.after].map((side) =>
    withoutVersionLabels(side, [...versions.before, ...versions.after]),
  );
  return change.change === 'changed' && isDeepStrictEqual(before, after) ? undefined : { ...change, before, after };
}

/** Removals first. CRDs come last, since their schemas are long. */
export function byImportance(changes: readonly ObjectChange[]): ObjectChange[] {
  function rankOf({ change, kind }: ObjectChange): number {
    if (kind === CRD) return KINDS_IN_ORDER.length + 1;
    if (change === 'removed') return -1;
    const rank = KINDS_IN_ORDER.findIndex((kinds) => kinds.test(kind));
    return rank === -1 ? KINDS_IN_ORDER.length : rank;
  }
  return changes.toSorted((a, b) => rankOf(a) - rankOf(b));
}
