import type { Api } from '../../adapters/kubernetes/api.js';
import type { Release } from '../../plan/model.js';
import type { Deployer } from './deployer.js';
import { FluxDeployer } from './flux/deployer.js';
import { requireOwner } from './flux/owner.js';

// A `via` step has a publisher and a deployer. Neither knows the other, nor the release's activities.

export { assertNotFluxManaged as assertNoDeployer } from './flux/owner.js';

export async function findDeployer(cluster: Api, release: Release): Promise<Deployer> {
  return new FluxDeployer(cluster, await requireOwner(cluster, release));
}
