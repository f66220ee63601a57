import type { LiveRelease } from '../activities/release/live-release.js';
import { mayGoUnchecked, uncheckedThroughGit } from '../activities/release/preflight/in-run.js';
import { Preflight } from '../activities/release/preflight/index.js';
import { requireInStep, requireOwnReach } from '../activities/release/via/checks.js';
import { hopOf, viaOf } from '../activities/release/via/open.js';
import { keyOf } from '../plan/object-ref.js';
import type { Hop } from '../protocol/steps/release.js';
import type { ReleasePreview } from './report.js';
import type { SimulatedCluster } from './simulated-cluster.js';

/** What a `via` step adds to a release's preview: what its commits change, and the preflight of its other releases. */
export async function previewVia(
  simulated: SimulatedCluster,
  release: LiveRelease,
  { from, hops }: { from?: string; hops: Hop[] },
  { name: step, notes }: ReleasePreview,
): Promise<void> {
  const via = await viaOf(release);
  const { alsoChanges = [], git } = release.spec.via ?? {};
  const siblings = via.members.slice(1);
  if (git?.pullRequest) notes.push('each hop is a pull request, and also waits for its review and checks');
  if (siblings.length > 0) notes.push(`each hop also upgrades ${siblings.map(({ spec }) => keyOf(spec)).join(', ')}`);
  if (alsoChanges.length > 0) notes.push(`each hop also changes ${alsoChanges.join(', ')}, which is not awaited`);
  for (const { deployer } of via.members) simulated.wait(step, await deployer.suspensions());
  for (const message of await requireOwnReach(via)) simulated.warn({ step, kind: 'unchecked', message });
  if (hops[0] && !simulated.positionOf(release)) await requireInStep(via, { from, hop: hops[0] });
  for (const sibling of siblings) {
    await previewSibling(
      simulated,
      step,
      sibling,
      hops.map((hop) => hopOf(sibling, release, hop)),
    );
  }
}

async function previewSibling(
  simulated: SimulatedCluster,
  step: string,
  sibling: LiveRelease,
  hops: Hop[],
): Promise<void> {
  const { forecast, followsSteps } = simulated;
  try {
    const options = { forecast, earlier: simulated.positionOf(sibling), followsSteps, isPreview: true };
    const preflight = await Preflight.begin(sibling, await sibling.read(), options);
    for (const hop of hops) await preflight.check(hop);
    if (preflight.position) simulated.move(sibling, preflight.position);
    for (const { level, kind, message } of (await preflight.conclude()).findings) {
      if (level !== 'note') simulated[level === 'blocker' ? 'block' : 'warn']({ step, kind, message });
    }
  } catch (error) {
    if (!mayGoUnchecked(sibling, error)) throw error;
    simulated.warn({ step, kind: 'unchecked', message: uncheckedThroughGit(sibling, error) });
  }
}
