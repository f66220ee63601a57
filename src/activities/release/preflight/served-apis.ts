import type { Chart } from '../../../adapters/charts/contents.js';
import type { ManifestObject } from '../../../adapters/helm/manifest.js';
import { groupOf, isHook, nameOf, titleOf } from '../../../rules/manifest/changes.js';
import { apiVersionsOf, CRD, crdOf } from '../../../rules/manifest/crds.js';
import { describeRemovals, removalsAmong } from '../../../rules/release/removed-apis.js';
import type { Rendering } from '../render.js';
import type { Checks } from './context.js';

// Helm maps every object of the old manifest and of the new to a served API before it changes anything.

interface RenderedHop {
  version: string;
  chart: Chart;
  rendering: Rendering;
  /** Its objects, and the hooks that will run. */
  objects: readonly ManifestObject[];
  /** The objects in its crds/. */
  crds: readonly ManifestObject[];
}

/** Reports what the manifest from before a hop has of types that will not be served when it is taken. */
export async function checkStoredApis(
  checks: Checks,
  version: string,
  stored: readonly ManifestObject[],
): Promise<void> {
  const { release, forecast, findings } = checks;
  // Argo CD keeps no manifest that it would have to map.
  if (release.templating) return;
  const { kubeVersion } = await forecast.capabilities();
  for (const object of await unservedAmong(checks, stored)) {
    const removals = removalsAmong([object]);
    const [uses, remedy] =
      removals.length > 0
        ? [describeRemovals(removals), 'Upgrade it before Kubernetes, or fix it with `helm mapkubeapis`']
        : [
            `${typeOf(object)}, which no CRD will serve`,
            'Stop at a version of the chart that serves both, or turn it off in the values first',
          ];
    const fact = `Helm cannot upgrade ${release.title} to ${version} on Kubernetes ${kubeVersion}: its stored manifest uses ${uses}`;
    findings.addHazard({ kind: 'removed-api', object: nameOf(object, release.spec.namespace), version, fact, remedy });
  }
}

/** Reports a hop's objects of types that will not be served. */
export async function checkServedApis(checks: Checks, hop: RenderedHop): Promise<void> {
  const { release, forecast, findings } = checks;
  const { version, chart, rendering, objects, crds } = hop;
  // A hook is mapped only when its turn comes, by when the manifest or another hook may have brought its CRD.
  const judged = objects.filter((object) => !isHook(object) || !isDefinedIn(objects, object));
  for (const object of await unservedAmong(checks, judged)) {
    const name = nameOf(object, release.spec.namespace);
    const removals = removalsAmong([object]);
    const isBuiltIn = /^[^.]*$|\.k8s\.io$/.test(groupOf(object)) && !isDefinedIn(crds, object);
    // Offline, a chart that asks whether a built-in API is served is told yes.
    const mayAdapt =
      isBuiltIn && chart.readsCluster && !rendering.isOnline && !rendering.refusal?.includes(object.kind);
    const mayArrive = isBuiltIn && removals.length === 0 && forecast.kubernetes !== undefined;
    const type =
      removals.length > 0 ? describeRemovals(removals) : `${typeOf(object)}, which the cluster will not serve`;
    findings.addHazard({
      kind: removals.length > 0 ? 'removed-api' : 'crd',
      object: name,
      version,
      fact: `${findings.subject(version)} has ${titleOf(name)} as ${type}`,
      remedy: mayAdapt
        ? 'Helm will fail, unless the chart first checks what the cluster serves'
        : remedyFor(object, hop, removals.length > 0),
      isUncertain: mayAdapt || mayArrive,
    });
  }
}

function remedyFor(object: ManifestObject, { crds, objects }: RenderedHop, isRemoved: boolean): string {
  if (isRemoved) return 'Exclude that version, or turn the object off in the values';
  if (isDefinedIn(crds, object))
    return "Its CRD is in the chart's crds/, which Helm does not upgrade: set `crds: apply`";
  return isDefinedIn(objects, object)
    ? 'Helm cannot add a CRD and its objects at once: turn the object off for that version, in `versionValues`'
    : 'Install its CRD in an earlier step, or turn the object off in the values';
}

/** One object of each such type, the first time that it is met. */
async function unservedAmong(
  { forecast, release }: Checks,
  objects: readonly ManifestObject[],
): Promise<ManifestObject[]> {
  const unserved = [];
  for (const object of objects) {
    const key = `${release.title} ${typeOf(object)}`;
    if (forecast.reported.has(key) || (await forecast.scopeOf(object))) continue;
    forecast.reported.add(key);
    unserved.push(object);
  }
  return unserved;
}

function isDefinedIn(objects: readonly ManifestObject[], { apiVersion, kind }: ManifestObject): boolean {
  return objects.some((it) => it.kind === CRD && apiVersionsOf(crdOf(it)).includes(`${apiVersion}/${kind}`));
}

function typeOf({ apiVersion, kind }: ManifestObject): string {
  return `${apiVersion} ${kind}`;
}
