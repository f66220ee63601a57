import type { ReleasePrecheckRequest } from '../../../protocol/units.js';
import { suspensionsOf } from '../../../rules/flux/helm-release.js';
import { releaseStatusOf } from '../../../rules/release/state.js';
import type { Finder } from '../../health/verdicts.js';
import { lockOn } from '../../release/pending-revision.js';
import { LiveRelease, type ReleaseDependencies } from '../../release/live-release.js';
import { linksOf, watched } from './chain.js';
import { type FluxRelease, throughFlux } from './repository.js';

/** Finds what keeps a commit from being made: a suspension on its way to the release, or Flux at work there. */
export function fluxObstacles(deps: ReleaseDependencies, { ref, step }: ReleasePrecheckRequest): Finder {
  let known: FluxRelease | undefined;
  return async ({ watchSession }) => {
    // Cached only after a successful read, so that a replaced object is looked up again.
    const earlier = known;
    known = undefined;
    const flux = earlier ?? (await throughFlux(await LiveRelease.open(deps, ref, step.release)));
    const { release } = flux;
    const suspensions = suspensionsOf(linksOf(await watched(watchSession, flux.chain)));
    const isLocked = (await watchSession.open(release.storage.pendingSource)).all().length > 0;
    const lock = isLocked
      ? lockOn(release, releaseStatusOf(await release.storage.revisions(watchSession.signal)))
      : undefined;
    known = flux;
    // Flux lifts a dead lock by itself, and a rollback by hand would be a second writer.
    const message = `Flux is at work on ${release.title}, or has yet to lift a lock on it`;
    return lock ? [...suspensions, { ...lock, message, clear: 'wait for Flux' }] : suspensions;
  };
}
