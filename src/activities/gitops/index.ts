import { listFlux } from '../../adapters/flux/objects.js';
import type { Api } from '../../adapters/kubernetes/api.js';
import type { ObjectRef, Release } from '../../plan/model.js';
import { ArgoDeployer, type ArgoHost } from './argocd/deployer.js';
import { assertNotArgoManaged } from './argocd/owner.js';
import type { Deployer } from './deployer.js';
import { FluxDeployer } from './flux/deployer.js';
import { assertNotFluxManaged } from './flux/owner.js';

// A `via` step has a publisher and a deployer. Neither knows the other, nor the release's activities.

/** Throws if Flux or Argo CD would undo a direct hop. */
export async function assertNoDeployer(cluster: Api, release: ObjectRef): Promise<void> {
  await Promise.all([assertNotFluxManaged(cluster, release), assertNotArgoManaged(cluster, release)]);
}

export async function findDeployer(host: ArgoHost, release: Release): Promise<Deployer> {
  const { via } = release;
  if (via?.argocd) return ArgoDeployer.find(host, release, via.git, via.argocd);
  return new FluxDeployer(host.cluster, release, await listFlux(host.cluster, 'HelmRelease'));
}
