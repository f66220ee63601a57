import type { WatchSession } from '../../../adapters/kubernetes/watch-session.js';
import { TidegateError } from '../../../protocol/errors.js';
import type { Obstacle } from '../../../protocol/reasons.js';
import type { ReleasePrecheck, ReleasePrecheckRequest } from '../../../protocol/steps/release.js';
import { releasesOf } from '../../../rules/health/cluster.js';
import { releaseStatusOf } from '../../../rules/release/state.js';
import type { Dependencies } from '../../dependencies.js';
import type { Standing } from '../../gitops/publisher.js';
import { clusterUnreachable, healthPrechecker, precheck } from '../../health/verdicts.js';
import { lockOn } from '../pending-revision.js';
import { type Member, openVia, type ViaStep } from './open.js';

/** Git has no watch. It is polled after a tenth of the time waited so far, within these bounds. */
const POLL_MS = { least: 2000, most: 60_000 };

/** What keeps a version from being published: ill health, a controller that is suspended or at work, and a review. */
export function precheckVia(deps: Dependencies, request: ReleasePrecheckRequest): Promise<ReleasePrecheck> {
  let known: Promise<ViaStep> | undefined;
  /** Dropped after a failure, so that a replaced object is looked up again. */
  async function withVia<T>(work: (via: ViaStep) => Promise<T>): Promise<T> {
    try {
      return await work(await (known ??= openVia(deps, request)));
    } catch (error) {
      known = undefined;
      throw error;
    }
  }
  const { git, hop, step } = request;
  const health = healthPrechecker(deps, request, {
    releases: releasesOf(step.release),
    also: ({ watchSession }) =>
      withVia(async ({ members }) =>
        (await Promise.all(members.map((it) => deployerObstacles(it, watchSession)))).flat(),
      ),
  });
  const standing = polled(() => withVia(({ publisher }) => publisher.observe({ ...git, hop })));
  return precheck<Standing>(deps, request, {
    blind: (obstacle) => ({ obstacles: [obstacle] }),
    async look(cache, cluster) {
      // Health comes last, so that it is the fresher of the two.
      const inGit = git ? await standing() : { obstacles: [] };
      const { obstacles } = git?.isAsleep ? { obstacles: [] } : await health.look(cache, cluster);
      return { ...inGit, obstacles: [...inGit.obstacles, ...obstacles] };
    },
  });
}

/** Repeats the last answer until the next is due. The gate fails closed: an error becomes an obstacle. */
function polled(observe: () => Promise<Standing>): () => Promise<Standing> {
  const start = Date.now();
  let last: { standing: Standing; dueAt: number } | undefined;
  return async () => {
    if (last && Date.now() < last.dueAt) return last.standing;
    const standing = await observe().catch((error: unknown): Standing => {
      if (!(error instanceof TidegateError)) throw error;
      return { obstacles: [{ ...clusterUnreachable(error), key: 'health:git' }] };
    });
    const pauseMs = Math.min(Math.max((Date.now() - start) / 10, POLL_MS.least), POLL_MS.most);
    last = { standing, dueAt: Date.now() + pauseMs };
    return standing;
  };
}

async function deployerObstacles(release: Member, watchSession: WatchSession): Promise<Obstacle[]> {
  const { storage, deployer } = release;
  const suspensions = await deployer.suspensions(watchSession);
  const isLocked = !deployer.records && (await watchSession.open(storage.pendingSource)).all().length > 0;
  const lock = isLocked ? lockOn(release, releaseStatusOf(await storage.revisions(watchSession.signal))) : undefined;
  // The deployer clears a dead lock by itself, and a rollback by hand would be a second writer.
  const message = `${deployer.name} is at work on ${release.title}, or has yet to lift a lock on it`;
  return lock ? [...suspensions, { ...lock, message, clear: `wait for ${deployer.name}` }] : suspensions;
}
