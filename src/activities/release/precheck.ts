import type { HopUnit, ReleasePrecheckRequest } from '../../protocol/steps/release.js';
import type { Precheck } from '../../protocol/units.js';
import { releaseStatusOf } from '../../rules/release/state.js';
import type { Dependencies } from '../dependencies.js';
import { precheckHop, requireStillClear } from '../health/verdicts.js';
import { LiveRelease } from './live-release.js';
import { lockOn } from './pending-revision.js';
import { precheckVia } from './via/precheck.js';

/** What keeps a hop from starting: ill health outside its release, failing checks, and another helm's lock. */
export function precheckRelease(deps: Dependencies, request: ReleasePrecheckRequest): Promise<Precheck> {
  if (request.step.release.via) return precheckVia(deps, request);
  return precheckHop(deps, request, async ({ watchSession }, cluster) => {
    const release = new LiveRelease(deps, cluster, request.step.release);
    const { storage } = release;
    // A long wait watches for a pending revision, so that it need not list the revisions each time.
    if (request.known !== undefined && (await watchSession.open(storage.pendingSource)).all().length === 0) return [];
    const lock = lockOn(release, releaseStatusOf(await storage.revisions(watchSession.signal)));
    return lock ? [lock] : [];
  });
}

export function requireStillHealthy(deps: Dependencies, unit: HopUnit): Promise<void> {
  return requireStillClear(unit, () => precheckHop(deps, unit));
}
