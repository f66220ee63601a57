import { digestOf, entriesOf, valueAt } from '../../plan/json.js';
import { withoutEmpty } from './normal-form.js';

export const CRD = 'CustomResourceDefinition';

/** What matters of a CustomResourceDefinition, in a chart or on the cluster. */
export interface Crd {
  name: string;
  group: string;
  kind: string;
  isNamespaced: boolean;
  versions: string[];
  served: string[];
  storage: string;
  /** The versions in which objects are, or will be, stored. */
  storedVersions: string[];
  /** Of its versions and their schemas, less what the API server leaves out or fills in. */
  digest: string;
}

const digests = new WeakMap<object, string>();

export function crdOf(object: { metadata?: { name?: string } }): Crd {
  const entries = entriesOf(valueAt(object, ['spec', 'versions']));
  const namesOf = (flag: string): string[] =>
    entries.filter((entry) => valueAt(entry, [flag])).map((entry) => String(valueAt(entry, ['name'])));
  const stored = entriesOf(valueAt(object, ['status', 'storedVersions'])).map(String);
  const digest = digests.get(entries) ?? digestOf(withoutEmpty(entries, [null, false, '', 0]) ?? null);
  digests.set(entries, digest);
  return {
    name: object.metadata?.name ?? '',
    group: String(valueAt(object, ['spec', 'group'])),
    kind: String(valueAt(object, ['spec', 'names', 'kind'])),
    isNamespaced: valueAt(object, ['spec', 'scope']) !== 'Cluster',
    versions: namesOf('name'),
    served: namesOf('served'),
    storage: namesOf('storage')[0] ?? '',
    // A chart's `status` is not applied.
    storedVersions: valueAt(object, ['metadata', 'uid']) ? stored : namesOf('storage'),
    digest,
  };
}

/** What a CRD adds to a chart's `.Capabilities.APIVersions`. */
export function apiVersionsOf({ group, kind, served }: Crd): string[] {
  return served.flatMap((version) => [`${group}/${version}`, `${group}/${version}/${kind}`]);
}

/** How a chart's CRD differs from an earlier one, in words; undefined if it does not. */
export function describeCrdChange(before: Crd | undefined, after: Crd): string | undefined {
  if (!before) return 'new';
  if (before.digest === after.digest) return undefined;
  const added = after.served.filter((version) => !before.served.includes(version));
  const dropped = before.served.filter((version) => !after.served.includes(version));
  const parts = [added.length > 0 && `adds ${added.join(', ')}`, dropped.length > 0 && `drops ${dropped.join(', ')}`];
  return parts.filter(Boolean).join(', ') || 'changed';
}

/** The API server refuses a CRD that lacks a version in which objects may still be stored. */
export function storedVersionsLost(before: Crd | undefined, after: Crd): string[] {
  return before?.storedVersions.filter((version) => !after.versions.includes(version)) ?? [];
}

/** How to get a CRD past that refusal. */
export function storageRemedy(before: Crd, after: Crd): string {
  const { name } = after;
  const { storage } = before;
  if (!after.versions.includes(storage)) {
    return `Its objects cannot be converted: back them up, and name it in both \`recreate\` and \`accept\`, as crd/${name}, which deletes them`;
  }
  const status = JSON.stringify({ status: { storedVersions: [storage] } });
  return (
    `Once it stores ${storage}, write its objects again (kubectl get ${name} --all-namespaces -o json | kubectl replace -f -), ` +
    `then: kubectl patch crd ${name} --subresource=status --type=merge -p '${status}'`
  );
}
