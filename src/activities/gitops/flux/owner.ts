import { type FluxObject, listFlux } from '../../../adapters/flux/objects.js';
import type { Api } from '../../../adapters/kubernetes/api.js';
import type { ObjectRef } from '../../../plan/model.js';
import { TidegateError } from '../../../protocol/errors.js';
import { addressOf, isSplit, ownersOf, titleOf } from '../../../rules/flux/helm-release.js';

/** The HelmRelease that deploys a `via` step's release. */
export function requireOwner(release: ObjectRef, helmReleases: readonly FluxObject[]): FluxObject {
  const [owner, rival] = ownersOf(release, helmReleases);
  if (owner && !rival) return owner;
  const title = `release ${release.namespace}/${release.name}`;
  throw new TidegateError(
    owner && rival
      ? `${title} belongs to both ${titleOf(owner)} and ${titleOf(rival)}; remove one of them`
      : `${title} belongs to no HelmRelease, so nothing would deploy its commits; correct its \`name\` and ` +
          '`namespace` (with a targetNamespace, Flux calls it TARGET-NAME), or remove `via`',
  );
}

/** Throws if an active HelmRelease manages the release, since Flux would undo our upgrade. */
export async function assertNotFluxManaged(cluster: Api, release: ObjectRef): Promise<void> {
  const owners = ownersOf(release, await listFlux(cluster, 'HelmRelease'));
  const title = `release ${release.namespace}/${release.name}`;
  const split = owners.find(isSplit);
  const active = owners.find(({ isSuspended }) => !isSuspended);
  const apart = 'helm cannot upgrade a release whose storageNamespace is not its targetNamespace';
  if (active) {
    throw new TidegateError(
      `${title} belongs to Flux's ${titleOf(active)}, which would undo the upgrade; either hop through Git with ` +
        `\`via.git\`, or suspend it first: tidegate flux suspend ${addressOf(active)} -m WHY` +
        (split ? ` (here only the first will do: ${apart})` : ''),
    );
  }
  if (split)
    throw new TidegateError(`${title} belongs to ${titleOf(split)}, and ${apart}; hop through Git with \`via.git\``);
}
