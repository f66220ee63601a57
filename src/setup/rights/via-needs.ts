import { fluxResource } from '../../adapters/flux/kinds.js';
import { type FluxObject, type FluxRef, getFlux, listFlux } from '../../adapters/flux/objects.js';
import { tolerate } from '../../adapters/kubernetes/api-errors.js';
import type { Api } from '../../adapters/kubernetes/api.js';
import { VERSION_FIELDS } from '../../plan/flux-names.js';
import type { ArgoApplication, ObjectRef, Via } from '../../plan/model.js';
import { ownersOf, titleOf } from '../../rules/flux/helm-release.js';
import { type Need, type Right, rights } from './need.js';

const FLUX = { purpose: "read and reconcile Flux's objects", grant: 'rbac.gitops.flux: true' };

/** What a step needs that goes through Git. */
export async function viaNeeds(api: Api, release: ObjectRef, via: Via): Promise<Need[]> {
  const { git, argocd, alsoUpgrades = [] } = via;
  const secrets = [git.credentials ?? [], git.pullRequest?.credentials ?? []].flat().map(secretNeed);
  const releases = [release, ...alsoUpgrades];
  const deployer = argocd ? [argoNeed(argocd)] : await fluxNeeds(api, releases);
  return [...deployer, ...releases.map(({ namespace }) => readinessIn(namespace)), ...secrets];
}

/** Flux's objects may be in any namespace, so they are followed from each HelmRelease, as far as they can be read. */
async function fluxNeeds(api: Api, releases: ObjectRef[]): Promise<Need[]> {
  const all = (await listFlux(api, 'HelmRelease').catch(tolerate(403))) ?? [];
  const needs: Need[] = [{ ...FLUX, rights: rights('list', 'helmreleases.helm.toolkit.fluxcd.io') }];
  for (const release of releases) {
    const [owner] = ownersOf(release, all);
    needs.push(recordsIn(owner?.release?.storageNamespace ?? release.namespace));
    if (owner) needs.push({ ...FLUX, rights: await rightsTo(api, owner, new Set(), owner) });
  }
  return needs;
}

/** To one object, its sources, and the Kustomization that applies a version. */
async function rightsTo(api: Api, ref: FluxRef, seen: Set<string>, known?: FluxObject): Promise<Right[]> {
  const resource = await fluxResource(api, ref.kind);
  if (!resource || seen.has(titleOf(ref))) return [];
  seen.add(titleOf(ref));
  const object = known ?? (await getFlux(api, ref).catch(tolerate(403)));
  const verbs = ref.kind === 'ExternalArtifact' ? 'get list watch' : 'get list watch patch';
  const found = rights(verbs, `${resource.plural}.${resource.apiVersion.split('/')[0]}`, ref.namespace);
  const { source, helmChart, appliedBy, copies = [] } = object ?? {};
  for (const next of [source, helmChart, VERSION_FIELDS[ref.kind] && appliedBy, ...copies.map((it) => it.source)])
    if (next) found.push(...(await rightsTo(api, next, seen)));
  return found;
}

function argoNeed({ namespace, context }: ArgoApplication): Need {
  return {
    purpose: `read and sync Argo CD's Applications in ${namespace}${context === undefined ? '' : ` of context ${context}`}`,
    context,
    rights: [
      ...rights('get list watch patch', 'applications.argoproj.io', namespace),
      ...rights('get patch', 'applicationsets.argoproj.io', namespace),
      ...rights('get list watch', 'appprojects.argoproj.io', namespace),
      { verb: 'get', resource: 'namespaces', name: 'kube-system' },
    ],
    grant: `rbac.gitops.argocdNamespaces: [${namespace}]`,
  };
}

function recordsIn(namespace: string): Need {
  const purpose = `read Helm's records in ${namespace}`;
  return {
    purpose,
    rights: rights('get list watch', 'secrets', namespace),
    grant: `rbac.gitops.namespaces: [${namespace}]`,
  };
}

/** The commonest kinds beside workloads, which every plan reads. */
function readinessIn(namespace: string): Need {
  return {
    purpose: `judge the readiness of a release in ${namespace}`,
    rights: rights('list watch', 'services persistentvolumeclaims jobs.batch', namespace),
    grant: `rbac.gitops.namespaces: [${namespace}]`,
    ifOptional: `A chart with such objects needs that (in the chart, rbac.gitops.namespaces: [${namespace}]).`,
  };
}

function secretNeed({ namespace, name }: ObjectRef): Need {
  return {
    purpose: `read Secret ${namespace}/${name}`,
    rights: [{ verb: 'get', resource: 'secrets', namespace, name }],
    grant: `rbac.gitops.secrets: [${namespace}/${name}]`,
  };
}
