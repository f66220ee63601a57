import { LiveRelease, type ReleaseState } from '../activities/release/live-release.js';
import { lockOn } from '../activities/release/pending-revision.js';
import { checkReleaseStep, pinHops } from '../activities/release/pin.js';
import { removalsIn } from '../activities/release/removed-apis.js';
import { withSameVersionUnit } from '../activities/release/same-version-pin.js';
import type { ReleaseStep } from '../plan/model.js';
import type { ReleasePin } from '../protocol/steps/release.js';
import { clusterTroubles } from '../rules/health/cluster.js';
import { describeRemovals, isGoneIn } from '../rules/release/removed-apis.js';
import { HopRenderer, type RenderSettings } from './hop-renderer.js';
import type { ReleasePreview } from './report.js';
import type { SimulatedCluster } from './simulated-cluster.js';

/** Fills in `preview` as far as it gets. */
export async function previewRelease(
  simulated: SimulatedCluster,
  step: ReleaseStep,
  preview: ReleasePreview,
  settings: RenderSettings & { isFollowed: boolean; earlier: ReleaseStep[] },
): Promise<void> {
  const { deps, ref } = simulated;
  const release = await LiveRelease.open(deps, ref, step.release);
  const earlier = simulated.releases.get(preview.release);
  // A run checks every step when it starts, against the cluster as it is then.
  await checkReleaseStep(deps, { ref, step, earlier: settings.earlier });
  const live = await release.read();
  const state = earlier ? { ...live, newest: live.current, pending: undefined, deployed: earlier.record } : live;
  const following = settings.isFollowed ? {} : undefined;
  // Without `minimumAge`, which only puts off the same hops.
  const walk = (): Promise<ReleasePin> => pinHops(release, state, following && { now: Date.now() });
  const { from, hops, notes } = (
    await withSameVersionUnit(release, state, { ref, step, following, onlyReads: true }, walk)
  ).pin;
  Object.assign(preview, { from, notes });
  if (hops.length === 0) return;

  await findWaits(simulated, step, release, state);
  const uses = earlier?.uses ?? removalsIn(state.deployed?.manifest ?? '');
  const gone = uses.filter((removal) => isGoneIn(simulated.kubernetes, removal));
  if (gone.length > 0) {
    const message =
      `Helm cannot upgrade ${release.title} on Kubernetes ${simulated.kubernetes}: its stored manifest uses ` +
      `${describeRemovals(gone)}. Upgrade it before Kubernetes, or fix it with the helm-mapkubeapis plugin.`;
    simulated.block({ step: step.name, kind: 'removed-api', message });
  }
  await new HopRenderer(simulated, release, preview, settings).take(state, hops);
}

async function findWaits(
  simulated: SimulatedCluster,
  step: ReleaseStep,
  release: LiveRelease,
  state: ReleaseState,
): Promise<void> {
  const { namespace, name } = step.release;
  const lock = lockOn(release, state);
  const snapshot = step.health.strategy === 'cluster' ? await simulated.snapshot() : undefined;
  const scope = { release: `${namespace}/${name}` };
  const troubles = (await snapshot?.evaluate((view) => clusterTroubles(view, step.health, scope))) ?? [];
  const suspensions = (await release.deployer?.suspensions()) ?? [];
  simulated.wait(step.name, [...suspensions, ...(lock ? [lock] : []), ...troubles]);
}
