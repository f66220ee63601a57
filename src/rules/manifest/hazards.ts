import { isDeepStrictEqual } from 'node:util';
import { valueAt } from '../../plan/json.js';
import type { ObjectChange } from './changes.js';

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

export const KEEP_ANNOTATION = 'helm.sh/resource-policy';

/** Helm leaves such an object in the cluster when the chart drops it. */
export function hasKeepPolicy(object: unknown): boolean {
  const policy = valueAt(object, ['metadata', 'annotations', KEEP_ANNOTATION]);
  return typeof policy === 'string' && policy.trim().toLowerCase() === 'keep';
}

export function isKept({ change, before }: ObjectChange): boolean {
  return change === 'removed' && hasKeepPolicy(before);
}

/** What is lost with an object of this kind, if it holds data. */
export function lossWith(kind: string): string | undefined {
  return LOSSES.get(kind);
}

/** What is lost with an object that a hop deletes, if it holds data. */
export function lossBy(object: ObjectChange): string | undefined {
  return object.change === 'removed' && !isKept(object) ? lossWith(object.kind) : undefined;
}

/** Without a namespace, an entry of `accept` names an object of the release's own namespace, or of none. */
export function isAccepted(
  accept: readonly string[],
  { kind, namespace, name }: Pick<ObjectChange, 'kind' | 'namespace' | 'name'>,
  home: string,
): boolean {
  const names = [`${kind}/${namespace ?? home}/${name}`, ...(namespace === undefined ? [`${kind}/${name}`] : [])];
  return names.some((written) => accept.includes(written.toLowerCase()));
}

/** The fields that a hop changes although the API server lets nobody change them. */
export function immutablesChangedBy({ change, kind, before, after }: ObjectChange): string[] {
  const fields = change === 'changed' ? (IMMUTABLE.get(kind) ?? []) : [];
  const at = (side: unknown, field: string): unknown => valueAt(side, ['spec', field]) ?? undefined;
  return fields.filter((field) => !isDeepStrictEqual(at(before, field), at(after, field))).map((it) => `spec.${it}`);
}
