import { isMapping, type Mapping, valueAt } from '../json.js';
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

/** An Application's step, with the file and field of the patch that sets its version, if one does. */
export function atVersionPlace(step: Mapping, source: Manifest, options: FluxOptions, notes: Note[]): Mapping[] {
  const { release } = step;
  const via = valueAt(release, ['via']);
  if (!isMapping(release) || !isMapping(via) || !isMapping(via.git)) return [step];
  const isInObject = via.git.file === options.checkouts?.get(fileOf(source))?.file;
  const place = isInObject ? options.origins?.get(source.body)?.placeOf(textAt(via.git, 'field') ?? '') : undefined;
  if (!place) return [step];
  const warn = warnerFor(source, notes);
  if ('problem' in place) {
    warn([], `it is left out: ${place.problem}`, source, 'no place');
    return [];
  }
  warnOfElsewhere(place, warn);
  const git = { ...via.git, file: place.file, field: place.field };
  return [{ ...step, release: { ...release, via: { ...via, git } } }];
}
