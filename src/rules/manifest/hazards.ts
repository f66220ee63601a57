import { valueAt } from '../../plan/json.js';
import type { ObjectChange, ObjectName } from './changes.js';

const LOSSES = new Map([
  ['StatefulSet', 'its pods go, and a successor of another name starts on empty volumes'],
  ['PersistentVolumeClaim', 'its data goes too, unless its volume is set to Retain'],
  ['PersistentVolume', 'its data may go too'],
  ['CustomResourceDefinition', 'every object of that kind goes too'],
  ['Namespace', 'everything in it goes too'],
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

/** Without a namespace, an entry of `accept` or `recreate` names an object of the release's own namespace, or of none. */
export function isNamedIn(list: readonly string[] = [], { kind, namespace, name }: ObjectName, home: string): boolean {
  const names = [`${kind}/${namespace ?? home}/${name}`, ...(namespace === undefined ? [`${kind}/${name}`] : [])];
  return names.some((written) => list.includes(written.toLowerCase()));
}
