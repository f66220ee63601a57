import { isHelmRelease } from '../../plan/import/flux-release.js';
import { textAt } from '../../plan/import/manifests.js';
import { entriesOf, valueAt } from '../../plan/json.js';
import { type AppliedObject, idOf } from '../cluster.js';
import { isFluxKustomization } from '../objects.js';
import { isBeside } from '../sources.js';
import { chainOf } from './selection.js';

/** For each HelmRelease, those below the Kustomizations that its own wait for, directly or through others. */
export function releasesBefore(objects: readonly AppliedObject[]): Map<AppliedObject, AppliedObject[]> {
  const kustomizations = objects.filter(isFluxKustomization);
  const above = (object: AppliedObject): string[] => chainOf(object).slice(1).map(idOf);
  const needs = new Map(kustomizations.map((it) => [idOf(it), dependenciesOf(it, kustomizations).map(idOf)]));
  const releases = objects.filter(isHelmRelease).map((release) => ({ release, chain: above(release) }));
  return new Map(
    releases.map(({ release, chain }) => {
      const awaited = new Set(chain.flatMap((id) => needs.get(id) ?? []));
      for (const id of awaited) for (const next of needs.get(id) ?? []) awaited.add(next);
      // One that waits for its own parent does not wait for the parent's other children.
      const isAwaited = (id: string, depth: number): boolean => awaited.has(id) && (depth === 0 || !chain.includes(id));
      const before = releases.filter((other) => other.release !== release && other.chain.some(isAwaited));
      return [release, before.map((other) => other.release)];
    }),
  );
}

function dependenciesOf(kustomization: AppliedObject, all: AppliedObject[]): AppliedObject[] {
  return entriesOf(valueAt(kustomization.body, ['spec', 'dependsOn'])).flatMap((ref) =>
    all.filter((it) => it.name === textAt(ref, 'name') && isBeside(it, ref, kustomization)),
  );
}
