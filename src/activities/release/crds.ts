import { Context } from '@temporalio/activity';
import type { ManifestObject } from '../../adapters/helm/manifest.js';
import { type AnyObject, CRDS, type Kind } from '../../adapters/kubernetes/resources.js';
import { TidegateError } from '../../protocol/errors.js';
import { unreadiness } from '../../rules/health/readiness.js';
import { KEEP_ANNOTATION } from '../../rules/manifest/hazards.js';
import type { LiveRelease } from './live-release.js';
import type { CheckedHop } from './preflight/index.js';
import { deleteForRecreation } from './recreate.js';

const ESTABLISHED_WITHIN_MS = 60_000;
const POLL_MS = 100;

/** Applies a hop's crds/, which `helm upgrade` ignores. All are tried first, so that a refusal leaves none changed. */
export async function applyCrds(release: LiveRelease, { crds, recreated }: CheckedHop): Promise<void> {
  // Forced: their fields belong to whoever installed them, which as a rule is helm.
  const apply = (crd: ManifestObject, dryRun: boolean): Promise<unknown> =>
    release.cluster.apply(crd as AnyObject & Kind, { force: true, dryRun });
  for (const crd of crds) if (!recreated.includes(crd)) await apply(crd, true);
  await deleteForRecreation(
    release,
    crds.filter((crd) => recreated.includes(crd)),
  );
  for (const crd of crds) await apply(crd, false);
  for (const crd of crds) await untilEstablished(release, crd);
}

/** Keeps the CRDs that a hop moves from templates/ to crds/, and that Helm would delete. */
export async function keepMovedCrds({ cluster }: LiveRelease, { losses }: CheckedHop): Promise<void> {
  const patch = { metadata: { annotations: { [KEEP_ANNOTATION]: 'keep' } } };
  for (const { name, verdict } of losses) if (verdict === 'moved') await cluster.patch(CRDS, { name }, patch);
}

async function untilEstablished({ cluster, title }: LiveRelease, crd: ManifestObject): Promise<void> {
  const { apiVersion, kind, metadata } = crd;
  const deadline = Date.now() + ESTABLISHED_WITHIN_MS;
  for (;;) {
    const lack = unreadiness(crd, await cluster.get({ apiVersion, kind }, metadata));
    if (lack === undefined) return;
    if (Date.now() > deadline)
      throw new TidegateError(`${title}: ${kind} ${metadata.name} ${lack}; see \`kubectl describe\``);
    await Context.current().sleep(POLL_MS);
  }
}
