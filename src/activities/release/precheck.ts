import type { HopUnit, ReleasePrecheckRequest, Precheck } from '../../protocol/units.js';
import { describeObstacles, unwaived } from '../../rules/health/obstacles.js';
import { releaseStatusOf } from '../../rules/release/state.js';
import { fluxObstacles } from '../gitops/flux/precheck.js';
import { precheckHop } from '../health/verdicts.js';
import { unitEnds } from '../unit-ending.js';
import { lockOn } from './pending-revision.js';
import { LiveRelease, type ReleaseDependencies } from './live-release.js';

const VERDICT_HOLDS_MS = 30_000;

/** What keeps a hop from starting: ill health outside its release, failing checks, and another helm's lock. */
export function precheckRelease(deps: ReleaseDependencies, request: ReleasePrecheckRequest): Promise<Precheck> {
  if (request.step.release.via) return precheckHop(deps, request, fluxObstacles(deps, request));
  return precheckHop(deps, request, async ({ watchSession }, cluster) => {
    const release = new LiveRelease(deps, cluster, request.step.release);
    const { storage } = release;
    // A long wait watches for a pending revision, so that it need not list the revisions each time.
    if (request.known !== undefined && (await watchSession.open(storage.pendingSource)).all().length === 0) return [];
    const lock = lockOn(release, releaseStatusOf(await storage.revisions(watchSession.signal)));
    return lock ? [lock] : [];
  });
}

/**
 * Checks health again if the gate's verdict has gone stale, as during a long hook, a slow pull or a worker's outage.
 */
export async function requireStillHealthy(deps: ReleaseDependencies, unit: HopUnit): Promise<void> {
  if (Date.now() - Date.parse(unit.judgedAt) <= VERDICT_HOLDS_MS) return;
  const obstacles = unwaived((await precheckHop(deps, unit)).obstacles, unit.waived);
  if (obstacles.length > 0) throw unitEnds({ result: 'gave-back', message: describeObstacles(obstacles) });
}
