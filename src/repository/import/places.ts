import { VERSION_FIELDS } from '../../plan/flux-names.js';
import { isArgoObject } from '../../plan/import/argocd-steps.js';
import { textAt } from '../../plan/import/manifests.js';
import type { Origin } from '../../plan/import/rendering.js';
import { mapStrings } from '../../plan/json.js';
import { parseVersion } from '../../plan/version-range.js';
import { objectsIn } from '../../plan/yaml/fields.js';
import { type AppliedObject, renderCluster } from '../cluster.js';
import type { Entry } from '../entries.js';
import { MarkedTree, type Spot } from '../markers.js';
import { chartVersionsOf } from '../versions.js';
import type { Scope } from './choice.js';

type Places = (object: AppliedObject, field: string) => ReturnType<Origin['placeOf']>;

/** Builds once more with markers, to learn where each version of a cluster is written, and what else that feeds. */
export async function versionPlaces({ builder, repository }: Scope, own: Entry, others: Entry[]): Promise<Places> {
  const { cluster } = own;
  const versions = [
    ...chartVersionsOf(cluster).flatMap((it) => it.version ?? []),
    ...cluster.objects.flatMap(argoVersionsIn),
  ];
  const marked = new MarkedTree(repository.tree, cluster.inputs, versions);
  const render = ({ roots }: Entry): ReturnType<typeof renderCluster> =>
    renderCluster(builder, { ...repository, tree: marked.tree }, roots);

  const twin = await render(own);
  const twins = new Map(twin.objects.map((it) => [keyOf(it), it]));
  const releases = chartVersionsOf(twin)
    .filter((it) => !it.isRemote)
    .map(({ name, namespace = '', version }) => ({
      id: `${namespace}/${name}`,
      spot: marked.spotOf(version),
    }));
  const reading = others.filter((it) => marked.files.some((file) => it.cluster.inputs.has(file)));
  const fed = await Promise.all(
    reading.map(async (entry) => {
      const bodies = (await render(entry)).objects.map(({ body }) => body);
      return { name: entry.name, spots: new Set(marked.spotsIn(JSON.stringify(bodies))) };
    }),
  );

  return (object, field) => {
    const version = valueOf(object, field);
    if (version === undefined || !versions.includes(version)) return undefined;
    const spot = marked.spotOf(valueOf(twins.get(keyOf(object)), field));
    const found =
      spot && marked.fieldOf(spot, { kind: object.kind, name: object.name, namespace: object.namespace ?? '' }, field);
    // A digest has its own warning.
    const usable = found ?? (spot?.field === field && textAt(object.body, 'spec', 'ref', 'digest') ? field : undefined);
    if (!spot || usable === undefined) return { problem: problemWith(spot) };
    return {
      file: spot.file,
      field: usable,
      key: JSON.stringify(spot),
      releases: releases.filter((it) => it.spot === spot).map(({ id }) => id),
      elsewhere: fed
        .filter(({ spots }) => spots.has(spot))
        .map(({ name }) => name)
        .sort(),
    };
  };
}

function problemWith(spot: Spot | undefined): string {
  const cause = spot
    ? `its version is in ${spot.file}, where via.git.field cannot name it`
    : "its version is not a whole YAML value of its own, as a variable's default or a generator's literal is not";
  return `${cause}. Write it in the object, a patch, a ConfigMap or postBuild.substitute.`;
}

function keyOf({ kind, namespace, name, file }: AppliedObject): string {
  return JSON.stringify([kind, namespace, name, file]);
}

function valueOf(object: AppliedObject | undefined, field: string): string | undefined {
  if (!object || object.kind in VERSION_FIELDS) return textAt(object?.body, ...field.split('.'));
  return objectsIn(object.file, JSON.stringify(object.body))[0]?.(field)?.value;
}

/** An ApplicationSet may have its versions among a generator's values, under any key. */
function argoVersionsIn(object: AppliedObject): string[] {
  const versions: string[] = [];
  mapStrings(isArgoObject(object) ? object.body.spec : {}, (text, path) => {
    const mayBeOne = path.at(-1) === 'targetRevision' || path[0] === 'generators';
    if (mayBeOne && text.includes('.') && parseVersion(text)) versions.push(text);
    return text;
  });
  return versions;
}
