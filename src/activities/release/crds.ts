import { Context } from '@temporalio/activity';
import { capabilitiesOf } from '../../adapters/helm/capabilities.js';
import { crdsIn, type ManifestObject } from '../../adapters/helm/manifest.js';
import type { AnyObject, Kind } from '../../adapters/kubernetes/resources.js';
import { TidegateError } from '../../protocol/errors.js';
import { unreadiness } from '../../rules/health/readiness.js';
import type { LiveRelease } from './live-release.js';
import { render, type RenderRequest } from './render.js';

const ESTABLISHED_WITHIN_MS = 60_000;
const POLL_MS = 100;

/** `helm upgrade` ignores crds/. This applies those of the chart and its enabled subcharts, and never deletes one. */
export async function applyCrds(
  release: LiveRelease,
  chart: Pick<RenderRequest, 'archive' | 'values' | 'secrets' | 'isUpgrade'>,
  beforeApply: () => Promise<unknown>,
): Promise<void> {
  const { cluster, title } = release;
  const capabilities = await capabilitiesOf(cluster);
  const { manifest, error } = await render(release, { ...chart, capabilities, includeCrds: true });
  if (manifest === undefined) {
    const cause = error ?? 'the chart renders only once they are there';
    throw new TidegateError(
      `${title}: its crds/ cannot be read: ${cause}; correct the values, or apply the CRDs by hand`,
    );
  }
  const crds = crdsIn(manifest);
  if (crds.length > 0) await beforeApply();
  // Forced: their fields belong to whoever installed them, which as a rule is helm.
  for (const crd of crds) await cluster.apply(crd as AnyObject & Kind, { force: true });
  for (const crd of crds) await untilEstablished(release, crd);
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
