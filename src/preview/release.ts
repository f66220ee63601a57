import { LiveRelease, type ReleaseState } from '../activities/release/live-release.js';
import { lockOn } from '../activities/release/pending-revision.js';
import { checkReleaseStep, pinHops } from '../activities/release/pin.js';
import { mayGoUnchecked, uncheckedThroughGit } from '../activities/release/preflight/in-run.js';
import { Preflight } from '../activities/release/preflight/index.js';
import { supportWarnings } from '../activities/release/preflight/support.js';
import { withSameVersionUnit } from '../activities/release/same-version-pin.js';
import { sourcesOf } from '../activities/release/values.js';
import type { ReleaseStep } from '../plan/model.js';
import type { Hop, ReleasePin } from '../protocol/steps/release.js';
import { clusterTroubles, releasesOf } from '../rules/health/cluster.js';
import { HopComparer, unrendered } from './hop-comparer.js';
import type { ReleasePreview } from './report.js';
import type { SimulatedCluster } from './simulated-cluster.js';
import { previewVia } from './via.js';

export interface RenderSettings {
  diff: boolean;
  /** Called as the work goes on, with what is being looked at. */
  onProgress?: (text: string) => void;
}

/** Fills in `preview` as far as it gets. */
export async function previewRelease(
  simulated: SimulatedCluster,
  step: ReleaseStep,
  preview: ReleasePreview,
  settings: RenderSettings & { isFollowed: boolean; earlier: ReleaseStep[] },
): Promise<void> {
  const { deps, ref } = simulated;
  const release = await LiveRelease.open(deps, ref, step.release);
  // A run checks every step when it starts, against the cluster as it is then.
  const { unchecked } = await checkReleaseStep(deps, { ref, step, earlier: settings.earlier });
  const live = await release.read();
  const state = simulated.stateOf(release, live);
  const following = settings.isFollowed ? {} : undefined;
  // Without `minimumAge`, which only puts off the same hops.
  const walk = (): Promise<ReleasePin> => pinHops(release, state, following && { now: Date.now() });
  const { from, hops, notes } = (
    await withSameVersionUnit(release, state, { ref, step, following, onlyReads: true }, walk)
  ).pin;
  Object.assign(preview, { from, notes, hops: hops.map(unrendered) });
  const last = hops.at(-1);
  if (!last) return;

  preview.notes.push(...unchecked);
  await findWaits(simulated, step, release, state);
  if (step.release.via)
    await simulated.attempt(step.name, () => previewVia(simulated, release, { from, hops }, preview));
  for (const message of await supportWarnings(release, hops, simulated))
    simulated.warn({ step: step.name, kind: 'support', message });
  const { values = {}, manifest = '' } = state.deployed ?? {};
  const earlier = simulated.positionOf(release);
  // Later steps start from the last hop whatever goes wrong with it, as they will once that is fixed.
  simulated.move(release, { version: last.version, appVersion: last.appVersion, values, manifest });
  if (awaitsValues(simulated, release, step)) return;
  try {
    const { forecast, followsSteps } = simulated;
    const preflight = await Preflight.begin(release, live, { forecast, earlier, followsSteps, isPreview: true });
    await previewHops(simulated, { release, preflight, hops }, preview, settings);
  } catch (error) {
    if (!mayGoUnchecked(release, error)) throw error;
    simulated.warn({ step: step.name, kind: 'unchecked', message: uncheckedThroughGit(release, error) });
  } finally {
    simulated.followsSteps = true;
  }
}

async function previewHops(
  simulated: SimulatedCluster,
  { release, preflight, hops }: { release: LiveRelease; preflight: Preflight; hops: Hop[] },
  preview: ReleasePreview,
  { diff, onProgress }: RenderSettings,
): Promise<void> {
  const comparer = await HopComparer.begin(release, preflight, simulated.forecast, diff);
  preview.images = comparer.images();
  for (const [index, hop] of hops.entries()) {
    onProgress?.(`${preview.name}: hop ${index + 1} of ${hops.length}`);
    preview.hops[index] = await comparer.next(hop, await preflight.check(hop));
  }
  if (preflight.position) simulated.move(release, preflight.position);
  for (const { level, kind, message } of (await preflight.conclude()).findings) {
    if (level === 'note') preview.notes.push(message);
    else simulated[level === 'blocker' ? 'block' : 'warn']({ step: preview.name, kind, message });
  }
}

function awaitsValues(simulated: SimulatedCluster, release: LiveRelease, step: ReleaseStep): boolean {
  const source = sourcesOf(step.release).find(({ kind, namespace, name }) =>
    simulated.forecast.ownerOf({ apiVersion: 'v1', kind, metadata: { namespace, name } }),
  );
  if (!source) return false;
  const place = `${source.kind} ${source.namespace}/${source.name}`;
  const message = `${release.title} is not rendered: it takes values from ${place}, which an earlier step makes.`;
  simulated.warn({ step: step.name, kind: 'render', message });
  return true;
}

async function findWaits(
  simulated: SimulatedCluster,
  step: ReleaseStep,
  release: LiveRelease,
  state: ReleaseState,
): Promise<void> {
  const lock = lockOn(release, state);
  const snapshot = step.health.strategy === 'cluster' ? await simulated.snapshot() : undefined;
  const scope = { releases: releasesOf(step.release) };
  const troubles = (await snapshot?.evaluate((view) => clusterTroubles(view, step.health, scope))) ?? [];
  simulated.wait(step.name, [...(lock ? [lock] : []), ...troubles]);
}
