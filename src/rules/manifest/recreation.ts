import { isDeepStrictEqual } from 'node:util';
import type { ManifestObject } from '../../adapters/helm/manifest.js';
import { entriesOf, isMapping, valueAt } from '../../plan/json.js';
import { lossWith } from './hazards.js';
import { withoutEmpty } from './normal-form.js';

const WORKLOAD = ['spec.selector'];
const BINDING = ['roleRef'];
const CLAIMS = 'spec.volumeClaimTemplates';

/** The API server can be asked only about an object that exists. These are for one that an earlier hop will create. */
const IMMUTABLE = new Map([
  ['Deployment', WORKLOAD],
  ['DaemonSet', WORKLOAD],
  ['StatefulSet', [...WORKLOAD, 'spec.serviceName', CLAIMS]],
  ['Job', ['spec.template']],
  ['RoleBinding', BINDING],
  ['ClusterRoleBinding', BINDING],
  ['StorageClass', ['provisioner', 'parameters']],
]);

/** The fields that certainly cannot go from one version of an object to the other. */
export function immutablesChanged(before: ManifestObject, after: ManifestObject): string[] {
  return (IMMUTABLE.get(after.kind) ?? []).filter((field) => differsAt(field, before, after));
}

/** Whether a StatefulSet's successor will adopt its pods, so that they can be left running meanwhile. */
export function keepsItsPods(before: unknown, after: ManifestObject): boolean {
  return after.kind === 'StatefulSet' && !differsAt('spec.selector', before, after);
}

/** What is lost when an object is deleted and created anew, if anything. */
export function lossByRecreating(before: unknown, after: ManifestObject): string | undefined {
  if (after.kind !== 'StatefulSet') return lossWith(after.kind);
  const claimsOf = (object: unknown): unknown[] =>
    entriesOf(valueAt(object, ['spec', 'volumeClaimTemplates'])).map((claim) => valueAt(claim, ['metadata', 'name']));
  if (claimsOf(before).some((name) => !claimsOf(after).includes(name))) return 'its pods lose a volume that they have';
  const deletesClaims = valueAt(before, ['spec', 'persistentVolumeClaimRetentionPolicy', 'whenDeleted']) === 'Delete';
  return deletesClaims && !keepsItsPods(before, after) ? 'its claims are set to be deleted with it' : undefined;
}

function differsAt(field: string, ...sides: [unknown, unknown]): boolean {
  const [before, after] = sides.map((side) => {
    const value = valueAt(side, field.split('.'));
    return withoutEmpty(field === CLAIMS ? entriesOf(value).map(asCompared) : value);
  });
  return !isDeepStrictEqual(before, after);
}

/** A claim template as the API server compares it: without its type, and with its defaults. */
function asCompared(claim: unknown): unknown {
  const spec = valueAt(claim, ['spec']);
  return { metadata: valueAt(claim, ['metadata']), spec: { volumeMode: 'Filesystem', ...(isMapping(spec) && spec) } };
}
