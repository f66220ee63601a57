import type { HopUnit, ReleasePrecheckRequest } from '../../protocol/steps/release.js';
import type { Precheck } from '../../protocol/units.js';
import { releaseStatusOf } from '../../rules/release/state.js';
import type { Dependencies } from '../dependencies.js';
import { type Finder, precheckHop, requireStillClear } from '../health/verdicts.js';
import { LiveRelease } from './live-release.js';
import { lockOn } from './pending-revision.js';

/** What keeps a hop from starting: ill health outside its release, failing checks, and another helm's lock. */
export function precheckRelease(deps: Dependencies, request: ReleasePrecheckRequest): Promise<Precheck> {
  if (request.step.release.via) return precheckHop(deps, request, deployerObstacles(deps, request));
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

/** What keeps a version from being published: a suspension on its way to the release, or its deployer at work. */
function deployerObstacles(deps: Dependencies, { ref, step }: ReleasePrecheckRequest): Finder {
  let known: LiveRelease | undefined;
  return async ({ watchSession }) => {
    // Cached only after a successful read, so that a replaced object is looked up again.
    const earlier = known;
    known = undefined;
    const release = earlier ?? (await LiveRelease.open(deps, ref, step.release));
    const { storage, deployer } = release;
    const suspensions = (await deployer?.suspensions(watchSession)) ?? [];
    const isLocked = (await watchSession.open(storage.pendingSource)).all().length > 0;
    const lock = isLocked ? lockOn(release, releaseStatusOf(await storage.revisions(watchSession.signal))) : undefined;
    known = release;
    // The deployer clears a dead lock by itself, and a rollback by hand would be a second writer.
    const message = `${deployer?.name} is at work on ${release.title}, or has yet to lift a lock on it`;
    return lock ? [...suspensions, { ...lock, message, clear: `wait for ${deployer?.name}` }] : suspensions;
  };
}
