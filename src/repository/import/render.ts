import { isArgoObject } from '../../plan/import/argocd-steps.js';
import { isFluxSource, isHelmRelease, namesNoChart } from '../../plan/import/flux-release.js';
import { looksImportable } from '../../plan/import/inputs.js';
import { textAt } from '../../plan/import/manifests.js';
import type { Origin, Rendering } from '../../plan/import/rendering.js';
import type { Note } from '../../plan/import/warnings.js';
import type { Mapping } from '../../plan/json.js';
import type { AppliedObject, Cluster } from '../cluster.js';
import type { Entry } from '../entries.js';
import { objectsOf } from '../objects.js';
import { USUAL_SOURCE } from '../sources.js';
import type { Gap } from '../staging.js';
import type { Scope } from './choice.js';
import { releasesBefore } from './order.js';
import { versionPlaces } from './places.js';
import { isImportable, type Selection } from './selection.js';

const EFFECTS: Record<Gap['cause'], string> = {
  remote: 'Nothing from there is imported.',
  source: 'Nothing from there is imported.',
  missing: 'The rest is imported without it.',
  plugin: 'The rest is imported without that.',
  encrypted: "The object's name will differ in the cluster: check the step's valuesFrom.",
  failed: 'Its releases are left out.',
};

export interface RenderOptions {
  /** Versions will be committed, so their places are needed. */
  isThroughGit: boolean;
  /** The one that the steps will commit to, if it is known. */
  branch?: string;
  /** What messages call a file. */
  nameOf: (path: string) => string;
  /** What `via.git.file` calls it. */
  gitPathOf: (path: string) => string;
}

/** The selected objects of one cluster, with their sources, and what the build has shown of each. */
export async function renderingOf(
  scope: Scope,
  own: Entry,
  others: Entry[],
  options: RenderOptions,
): Promise<Rendering> {
  const { objects } = own.cluster;
  const selected = scope.selection.importables(objects);
  const places = options.isThroughGit ? await versionPlaces(scope, own, others) : undefined;
  const before = releasesBefore(objects);
  const rename = (issue: Note): Note => ({ ...issue, file: issue.file && options.nameOf(issue.file) });
  const isContext = (it: AppliedObject): boolean =>
    isFluxSource(it) || (it.group === 'argoproj.io' && !isArgoObject(it));
  const manifests = new Map(
    [...selected, ...objects.filter(isContext)].map((it) => [
      it,
      { ...it, locate: (issue: Note) => rename(it.locate(issue)) },
    ]),
  );
  const origins = new Map<Mapping, Origin>();
  for (const object of manifests.keys()) {
    origins.set(object.body, {
      after: before.get(object)?.flatMap((it) => manifests.get(it) ?? []) ?? [],
      unresolved: object.by && object.unresolved,
      doubts: object.doubts,
      placeOf(field) {
        const place = places?.(object, field);
        return place && 'file' in place ? { ...place, file: options.gitPathOf(place.file) } : place;
      },
    });
  }
  const gaps = gapNotes(own.cluster, scope.selection).filter((it) => !options.isThroughGit || it.topic !== 'encrypted');
  return {
    manifests: [...manifests.values()],
    origins,
    notes: [...gaps, ...[...unusedNotes(scope, own), ...branchNotes(own, options)].map(rename)],
  };
}

/** What the builds that bear on a selection had to do without. */
export function gapNotes({ layers }: Cluster, selection: Selection): Note[] {
  const relevant = layers.filter(
    ({ by, inputs }) => (by && selection.has(by)) || [...inputs].some((it) => it !== by?.file && selection.hasFile(it)),
  );
  return relevant
    .flatMap(({ gaps }) => gaps)
    .map(({ message, cause, subject }) => ({
      path: [],
      message: `${message}. ${EFFECTS[cause]}`,
      topic: cause,
      subject,
    }));
}

function branchNotes({ cluster }: Entry, { isThroughGit, branch }: RenderOptions): Note[] {
  const source = cluster.objects.find(({ kind, name }) => kind === 'GitRepository' && name === USUAL_SOURCE);
  const followed = textAt(source?.body, 'spec', 'ref', 'branch');
  if (!isThroughGit || !source || branch === undefined || followed === undefined || followed === branch) return [];
  const message = `GitRepository ${source.name}: the cluster follows branch ${followed}, but the steps commit to ${branch}. Check that branch out, and import again.`;
  return [{ ...source.locate({ path: ['spec', 'ref', 'branch'], message }), path: [] }];
}

/** The named files that look like steps, and that no cluster gets. */
function unusedNotes({ repository, selection, entries }: Scope, own: Entry): Note[] {
  const used = [own, ...entries.filter(({ isCluster }) => isCluster)].map(({ cluster }) => cluster.inputs);
  const files = [...repository.tree.files.values()].filter(
    ({ path, text }) =>
      selection.hasFile(path) && !used.some((it) => it.has(path)) && !/(^|\/)\./.test(path) && looksImportable(text),
  );
  return files
    .flatMap(objectsOf)
    .filter((it) => isImportable(it) && !(isHelmRelease(it) && namesNoChart(it)))
    .map(({ kind, name, locate }) => {
      const message = `${kind} ${name}: it is left out, since ${own.name} does not include it. To import it, name only its folder.`;
      return { ...locate({ path: [], message }), topic: 'unused' };
    });
}
