import { isDeepStrictEqual } from 'node:util';
import { valueAt } from '../plan/json.js';
import type { ObjectChange } from './manifest-changes.js';

const LOSSES = new Map([
  ['StatefulSet', 'its pods go, and a successor of another name starts on empty volumes'],
  ['PersistentVolumeClaim', 'its data goes too, unless its volume is set to Retain'],
  ['PersistentVolume', 'its data may go too'],
  ['CustomResourceDefinition', 'every object of that kind goes too'],
  ['Namespace', 'everything in it goes too'],
]);

const IMMUTABLE = new Map([
  ['StatefulSet', ['selector', 'serviceName', 'volumeClaimTemplates']],
  ['Deployment', ['selector']],
  ['DaemonSet', ['selector']],
]);

/** Helm leaves such an object in the cluster when the chart drops it. */
export function isKept({ change, before }: ObjectChange): boolean {
  const policy = valueAt(before, ['metadata', 'annotations', 'helm.sh/resource-policy']);
  return change === 'removed' && typeof policy === 'string' && policy.trim().toLowerCase() === 'keep';
}

/** What is lost with an object that a hop deletes, if it holds data. */
export function lossBy(object: ObjectChange): string | undefined {
  return object.change === 'removed' && !isKept(object) ? LOSSES.get(object.kind) : undefined;
}

/** The fields that a hop changes although the API server lets nobody change them. */
export function immutablesChangedBy({ change, kind, before, after }: ObjectChange): string[] {
  const fields = change === 'changed' ? (IMMUTABLE.get(kind) ?? []) : [];
  const at = (side: unknown, field: string): unknown => valueAt(side, ['spec', field]) ?? undefined;
  return fields.filter((field) => !isDeepStrictEqual(at(before, field), at(after, field))).map((it) => `spec.${it}`);
}
