import { capabilitiesOf } from '../../adapters/helm/capabilities.js';
import { messageOf, TidegateError, TransientError } from '../../protocol/errors.js';
import type { Hop, HopUnit } from '../../protocol/steps/release.js';
import { KEEP_ANNOTATION } from '../../rules/manifest/hazards.js';
import { unitEnds } from '../unit-ending.js';
import type { LiveRelease, ReleaseState } from './live-release.js';
import { holdsData, type Loss, LossFinder, lossRefusal } from './losses.js';
import { render, renderHops, type RenderRequest } from './render.js';

/**
 * The last check before helm, rendered against the cluster: values may have changed since the pin, and a chart's
 * `lookup` sees nothing offline. Returns the CRDs that must be annotated to be kept.
 */
export async function requireNoLoss(
  release: LiveRelease,
  { hop }: HopUnit,
  manifest: string | undefined,
  chart: Pick<RenderRequest, 'archive' | 'values' | 'secrets'>,
): Promise<Loss[]> {
  if (!holdsData(manifest)) return [];
  const request = { ...chart, capabilities: await capabilitiesOf(release.cluster), isUpgrade: true, includeCrds: true };
  const online = await render(release, { ...request, isOnline: true });
  const { manifest: rendered, error } = online.manifest === undefined ? await render(release, request) : online;
  if (rendered === undefined) {
    const cause = error ?? 'it needs CRDs that are not installed';
    throw stop(
      `${release.title} cannot take version ${hop.version}: ${cause}; correct the values or set \`crds: apply\`, then retry`,
    );
  }
  const losses = await new LossFinder(release, manifest).next(hop.version, rendered);
  const refusal = await lossRefusal(release, losses);
  if (refusal !== undefined) throw stop(refusal);
  return losses.filter(({ verdict }) => verdict === 'moved');
}

export async function markToBeKept({ cluster }: LiveRelease, crds: readonly Loss[]): Promise<void> {
  const patch = { metadata: { annotations: { [KEEP_ANNOTATION]: 'keep' } } };
  for (const {
    address: { apiVersion, kind, name },
  } of crds)
    await cluster.patch({ apiVersion, kind }, { name }, patch);
}

/**
 * For a release that Flux deploys. Its hops are rendered with the values that it holds, which Flux may change with the
 * version, so a hop that does not render is only `unchecked`.
 */
export async function lossesThroughGit(
  release: LiveRelease,
  state: ReleaseState,
  hops: readonly Hop[],
): Promise<{ losses: Loss[]; unchecked?: string }> {
  const losses: Loss[] = [];
  if (!holdsData(state.deployed?.manifest)) return { losses };
  const finder = new LossFinder(release, state.deployed?.manifest);
  try {
    for await (const { hop, manifest, error } of renderHops(release, state, hops, { includeCrds: true })) {
      if (manifest === undefined)
        throw new TidegateError(error ?? `version ${hop.version} needs CRDs that are not installed`);
      losses.push(...(await finder.next(hop.version, manifest)));
    }
    return { losses };
  } catch (error) {
    if (!(error instanceof TidegateError) || error instanceof TransientError) throw error;
    return {
      losses,
      unchecked: `${release.title} was not checked for objects that its hops delete: ${messageOf(error)}`,
    };
  }
}

export async function requireNoLossThroughGit(release: LiveRelease, { hop }: HopUnit): Promise<void> {
  const refusal = await lossRefusal(release, (await lossesThroughGit(release, await release.read(), [hop])).losses);
  if (refusal !== undefined) throw stop(refusal);
}

/** A failure before any change: nothing is rolled back, and a retry pins the hops again. */
function stop(message: string): Error {
  return unitEnds({ result: 'failed', message, stalePin: true });
}
