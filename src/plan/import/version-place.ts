import { posix } from 'node:path';
import { digestOf, type Mapping, valueAt } from '../json.js';
import { DEPENDENCY_FILES } from './argocd-sources.js';
import { fileOf, type Warn, warnerFor } from './flux-release.js';
import type { FluxOptions } from './flux-options.js';
import { type Manifest, textAt } from './manifests.js';
import type { VersionPlace } from './rendering.js';
import type { Note } from './warnings.js';

/** `alsoChanges` is never written for the user: it consents to upgrades that pass no gate. */
export function warnOfElsewhere({ file, field, elsewhere }: VersionPlace, warn: Warn): void {
  if (elsewhere.length === 0) return;
  const names = elsewhere.join(', ');
  const remedy = `Give this cluster a version of its own, or accept that with "via.alsoChanges: [${names}]".`;
  const message = `${field} in ${file} also feeds ${names}, which a hop would upgrade with no gate, so the run refuses. ${remedy}`;
  // Each app may have an `overlays/dev` of its own, and those are one kind of warning.
  warn([], message, undefined, `elsewhere ${elsewhere.map((it) => it.split('/').slice(-2).join('/')).join()}`);
}

interface Draft {
  step: Mapping;
  source: Manifest;
}

/**
 * The steps of Applications, each with the file and field of the patch that sets its version, if one does. Those of
 * one ApplicationSet's field, or of one umbrella chart's dependency, become one step.
 */
export function atVersionPlaces(drafts: Draft[], options: FluxOptions, notes: Note[]): Draft[] {
  const groups = new Map<string, Draft[]>();
  const patched = new Map<string, Manifest>();
  for (const { step, source } of drafts) {
    const [file = '', field = ''] = ['file', 'field'].map((key) => textAt(step, 'release', 'via', 'git', key));
    const isInObject = file === options.checkouts?.get(fileOf(source))?.file;
    const place = isInObject ? options.origins?.get(source.body)?.placeOf(field) : undefined;
    const warn = warnerFor(source, notes);
    if (place && 'problem' in place) {
      warn([], `it is left out: ${place.problem}`, source, 'no place');
      continue;
    }
    if (place) warnOfPlace(place, source, patched, warn);
    const isUmbrella = DEPENDENCY_FILES.some((name) => name === posix.basename(file));
    const key = JSON.stringify([file, field, isUmbrella || digestOf(source.body)]);
    groups.set(key, [...(groups.get(key) ?? []), { step: at(place, step), source }]);
  }
  return [...groups.values()].flatMap(([first, ...others]) => {
    const alsoUpgrades = others.map(({ step }) =>
      ['namespace', 'name'].map((key) => textAt(step, 'release', key)).join('/'),
    );
    return first && others.length > 0 ? { ...first, step: withVia(first.step, { alsoUpgrades }) } : (first ?? []);
  });
}

function warnOfPlace(place: VersionPlace, source: Manifest, patched: Map<string, Manifest>, warn: Warn): void {
  warnOfElsewhere(place, warn);
  const first = patched.get(place.key) ?? source;
  patched.set(place.key, first);
  if (first.body === source.body) return;
  const remedy = 'Give each a version of its own.';
  warn(
    [],
    `${place.field} in ${place.file} also feeds ${first.name}, so the run refuses. ${remedy}`,
    source,
    'patched',
  );
}

function at(place: VersionPlace | undefined, step: Mapping): Mapping {
  const git = valueAt(step, ['release', 'via', 'git']) as Mapping;
  return place ? withVia(step, { git: { ...git, file: place.file, field: place.field } }) : step;
}

function withVia(step: Mapping, keys: Mapping): Mapping {
  const release = step.release as Mapping;
  return { ...step, release: { ...release, via: { ...(release.via as Mapping), ...keys } } };
}
