import type { Api } from '../../adapters/kubernetes/api.js';
import type { Release } from '../../plan/model.js';
import type { Deployer } from './deployer.js';
import { FluxDeployer } from './flux/deployer.js';
import { requireOwner } from './flux/owner.js';
import { GitPublisher } from './git/publisher.js';
import type { Publisher } from './publisher.js';

// A `via` step has a publisher and a deployer. Neither knows the other, nor the release's activities.

export { assertNotFluxManaged as assertNoDeployer } from './flux/owner.js';

export async function findDeployer(cluster: Api, release: Release): Promise<Deployer> {
  return new FluxDeployer(cluster, await requireOwner(cluster, release));
}

export async function publisherFor(
  { cluster, env }: { cluster: Api; env: NodeJS.ProcessEnv },
  via: NonNullable<Release['via']>,
  deployer: Deployer,
): Promise<Publisher> {
  return new GitPublisher(cluster, env, via.git, await deployer.versionOwner());
}
