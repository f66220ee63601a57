import { isMapping, type Mapping } from '../../plan/json.js';

/** Labels that every hop changes, and those that Flux adds to what it deploys. */
const VERSION_LABEL = /^(helm\.sh\/chart|chart|app\.kubernetes\.io\/version|helm\.toolkit\.fluxcd\.io\/name(space)?)$/;

/** A value without empty mappings and lists, and without the given scalars. Undefined if nothing is left. */
export function withoutEmpty(value: unknown, blanks: readonly unknown[] = [null]): unknown {
  if (Array.isArray(value)) return value.length > 0 ? value.map((entry) => withoutEmpty(entry, blanks)) : undefined;
  if (!isMapping(value)) return blanks.includes(value) ? undefined : value;
  const entries = Object.entries(value).map(([key, entry]) => [key, withoutEmpty(entry, blanks)]);
  const kept = entries.filter(([, entry]) => entry !== undefined);
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}

/** An object without the version labels of its own metadata and of its templates'. Selectors keep theirs. */
export function withoutVersionLabels(value: unknown, versions: readonly (string | undefined)[] = []): unknown {
  if (Array.isArray(value)) return value.map((entry) => withoutVersionLabels(entry, versions));
  if (!isMapping(value)) return value;
  const isKept = ([key, text]: [string, unknown]): boolean =>
    !VERSION_LABEL.test(key) && !(typeof text === 'string' && versions.includes(text));
  function unlabelled({ labels, ...metadata }: Mapping): Mapping {
    const kept = Object.entries(isMapping(labels) ? labels : {}).filter(isKept);
    return kept.length > 0 ? { ...metadata, labels: Object.fromEntries(kept) } : metadata;
  }
  return Object.fromEntries(
    Object.entries(value).map(([key, part]) => {
      if (key === 'metadata' && isMapping(part)) return [key, unlabelled(part)];
      // A CRD's schema is large, and has no labels.
      return [key, key === 'openAPIV3Schema' ? part : withoutVersionLabels(part, versions)];
    }),
  );
}

/** `after` with a null for each key that only `before` has: as a merge patch, it makes the one of the other. */
export function withRemovals(before: unknown, after: unknown): unknown {
  if (!isMapping(before) || !isMapping(after)) return after;
  return Object.fromEntries([
    ...Object.keys(before).map((key) => [key, null]),
    ...Object.entries(after).map(([key, entry]) => [
      key,
      entry === undefined ? entry : withRemovals(before[key], entry),
    ]),
  ]);
}
