import { isDeepStrictEqual } from 'node:util';
import type { ManifestObject } from '../../adapters/helm/manifest.js';
import { isMapping, valueAt } from '../../plan/json.js';
import { byIdentity, isHook, nameOf, type ObjectName } from './changes.js';
import { withoutEmpty, withoutVersionLabels } from './normal-form.js';

/** Annotations that only repeat what other objects hold, and the API version, which `helm mapkubeapis` rewrites. */
const DERIVED = /^\.apiVersion$|\.annotations\.(.*[/-])?(checksum|hash)\b/i;

/** How an object of a stored manifest differs from what its chart renders. It holds no values, which may be secret. */
export interface Difference extends ObjectName {
  /** Where only one side has the object. */
  only?: 'stored' | 'rendered';
  paths: string[];
}

/**
 * What a stored manifest has otherwise than its chart renders it. The renderings were made at different times and in
 * different circumstances: whatever varies among them is the chart's own doing, and so no difference.
 */
export function unreproduced(
  stored: readonly ManifestObject[],
  renderings: readonly (readonly ManifestObject[])[],
  namespace: string,
): Difference[] {
  const [old = new Map<string, ManifestObject>(), ...sets] = [stored, ...renderings].map((objects) =>
    byIdentity(
      objects.filter((object) => !isHook(object)),
      namespace,
    ),
  );
  const rendered = new Map(sets.flatMap((set) => [...set]));
  // A name with a random part, or with the revision in it, is in no other rendering.
  const renamedKinds = [...rendered].flatMap(([id, { kind }]) =>
    !old.has(id) && sets.some((set) => !set.has(id)) ? [kind] : [],
  );
  return [...new Map([...rendered, ...old])].flatMap(([id, object]): Difference[] => {
    const name = nameOf(object, namespace);
    if (!rendered.has(id)) return renamedKinds.includes(object.kind) ? [] : [{ ...name, only: 'stored', paths: [] }];
    if (!old.has(id)) return sets.every((set) => set.has(id)) ? [{ ...name, only: 'rendered', paths: [] }] : [];
    const versions = sets.flatMap((set) => set.get(id) ?? []);
    if (versions.some((version) => isDeepStrictEqual(version, object))) return [];
    const paths = pathsOf(normalForm(object), versions.map(normalForm), '');
    return paths.length > 0 ? [{ ...name, paths: paths.map((path) => path.slice(1)) }] : [];
  });
}

function normalForm(object: ManifestObject): unknown {
  return withoutEmpty(withoutVersionLabels(object));
}

function pathsOf(stored: unknown, rendered: unknown[], path: string): string[] {
  if (DERIVED.test(path) || rendered.some((value) => isDeepStrictEqual(value, stored))) return [];
  const present = rendered.filter((value) => value !== undefined);
  if (stored === undefined || present.length === 0) return [path];
  const [own, ...others] = [stored, ...present].map(childrenOf);
  if (!own || others.includes(undefined))
    return rendered.every((value) => isDeepStrictEqual(value, rendered[0])) ? [path] : [];
  const keys = new Set([own, ...others].flatMap((children) => [...(children?.keys() ?? [])]));
  return [...keys].flatMap((key) =>
    pathsOf(
      own.get(key),
      others.map((children) => children?.get(key)),
      path + key,
    ),
  );
}

/** A list's entries go by their names where all have one, as containers and their variables do. */
function childrenOf(value: unknown): Map<string, unknown> | undefined {
  if (isMapping(value)) return new Map(Object.entries(value).map(([key, entry]) => [`.${key}`, entry]));
  if (!Array.isArray(value)) return undefined;
  const names = value.map((entry) => valueAt(entry, ['name']));
  const areNamed = new Set(names.filter((name) => typeof name === 'string')).size === value.length;
  return new Map(value.map((entry, index) => [`[${areNamed ? String(names[index]) : index}]`, entry]));
}
