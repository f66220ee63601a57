import type { ObjectRef, Via } from '../../plan/model.js';
import { keyOf } from '../../plan/object-ref.js';
import { few } from '../../protocol/text.js';

/** What a change of one version in Git does, beside upgrading its own release. */
export interface Reach {
  /** The release keeps its version, which is set there instead. */
  overriddenAt?: { file?: string; field?: string };
  /** The other releases of this cluster that it upgrades. */
  releases: ObjectRef[];
  /** What it changes that cannot be awaited, as a rule outside this cluster. */
  elsewhere: string[];
  /** The other Applications and ApplicationSets whose manifests it changes, wherever they deploy. */
  applications?: string[];
  /** Sentences on what could not be looked at. */
  unchecked: string[];
}

/** Undefined if the plan names all that the version at `place` feeds. */
export function reachRefusal(title: string, place: string, reach: Reach, via: Via): string | undefined {
  const { overriddenAt } = reach;
  const releases = unnamed(reach.releases.map(keyOf), via.alsoUpgrades?.map(keyOf));
  const elsewhere = unnamed(reach.elsewhere, via.alsoChanges?.map(asFolder));
  if (overriddenAt) {
    const { file, field } = overriddenAt;
    const others = [...releases, ...elsewhere];
    const instead = others.length > 0 ? `, and a commit there would upgrade ${few(others, ', ')} instead` : '';
    const remedy =
      file === undefined
        ? 'name the file that sets it in via.git.file'
        : `set via.git.file to ${file}${field === undefined ? '' : `, and via.git.field to ${field}`}`;
    return `${title} does not take its version from ${place}${instead}; ${remedy}`;
  }
  const keys = [
    ...(releases.length > 0 ? [listing('alsoUpgrades', [...(via.alsoUpgrades ?? []).map(keyOf), ...releases])] : []),
    ...(elsewhere.length > 0 ? [listing('alsoChanges', [...(via.alsoChanges ?? []), ...elsewhere])] : []),
  ];
  if (keys.length === 0) return undefined;
  const fed = [
    ...(releases.length > 0 ? [`${few(releases, ', ')} in this cluster`] : []),
    ...(elsewhere.length > 0 ? [`${few(elsewhere, ', ')}, which this step can neither gate nor await`] : []),
  ];
  return (
    `${place} sets the version of ${title}, but also feeds ${fed.join(', and ')}; give ${title} a version of its ` +
    `own, or to upgrade them together, add to via: ${keys.join(', ')}`
  );
}

/** The releases that the plan names, but that the version was not seen to feed. */
export function unfedReleases(reach: Reach, via: Via): string[] {
  return unnamed((via.alsoUpgrades ?? []).map(keyOf), reach.releases.map(keyOf));
}

function unnamed(found: string[], named: string[] = []): string[] {
  return [...new Set(found)].filter((it) => !named.includes(it)).sort();
}

function asFolder(name: string): string {
  return name.replace(/^\.\/(?=.)|(?<=.)\/+$/g, '');
}

function listing(key: string, names: string[]): string {
  return `${key}: [${names.join(', ')}]`;
}
