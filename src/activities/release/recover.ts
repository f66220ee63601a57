import type { RevisionRecord } from '../../adapters/helm/revision.js';
import type { HopUnit } from '../../protocol/steps/release.js';
import type { Dependencies } from '../dependencies.js';
import { awaitRecovery } from '../health/verdicts.js';
import { LiveRelease } from './live-release.js';
import { requireAtTarget } from './position.js';
import { unreadyNow, unreadyObjects } from './workloads.js';

/** Waits until the release is fully available, and it and the checks have held for `stableFor`. */
export async function recoverHop(deps: Dependencies, unit: HopUnit): Promise<string | undefined> {
  deps.reports.report(unit, 'recover');
  const { strategy, ignore } = unit.step.health;
  const release = await LiveRelease.open(deps, unit.ref, unit.step.release);
  const record = requireAtTarget(release, unit, await release.read());
  const relapses = await awaitRecovery(deps, unit, async ({ watchSession }) =>
    strategy === 'none' ? [] : unreadyObjects(release, record, { watchSession, ignore }),
  );
  // The release may be healthy because someone has rolled it back.
  requireAtTarget(release, unit, await release.read());
  return relapses;
}

/** Whether the release has recovered already, which saves the hop an activity. */
export async function hasRecovered(release: LiveRelease, { step }: HopUnit, record: RevisionRecord): Promise<boolean> {
  const { strategy, checks, stableForMs } = step.health;
  if (checks.length > 0 || strategy === 'cluster') return false;
  return strategy === 'none' || (stableForMs === 0 && (await unreadyNow(release, record)).length === 0);
}
