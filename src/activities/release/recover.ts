import { objectsIn } from '../../adapters/helm/manifest.js';
import type { RevisionRecord } from '../../adapters/helm/revision.js';
import type { HopUnit } from '../../protocol/steps/release.js';
import { ignoresAny } from '../../rules/release/apply-options.js';
import type { Dependencies } from '../dependencies.js';
import { awaitRecovery } from '../health/verdicts.js';
import { LiveRelease } from './live-release.js';
import { requireAtTarget } from './position.js';
import { siblingsOf } from './via/open.js';
import { unreadyNow, unreadyObjects } from './workloads.js';

/** Waits until the step's releases are fully available, and they and the checks have held for `stableFor`. */
export async function recoverHop(deps: Dependencies, unit: HopUnit): Promise<string | undefined> {
  deps.reports.report(unit, 'recover');
  const { ignore } = unit.step.health;
  const release = await LiveRelease.open(deps, unit.ref, unit.step.release);
  const releases = [release, ...(await siblingsOf(release))];
  const readAll = (): Promise<(readonly [LiveRelease, RevisionRecord])[]> =>
    Promise.all(releases.map(async (it) => [it, requireAtTarget(it, unit, await it.read())] as const));
  const judged = (await readAll()).filter(([, record]) => needsReadiness(unit, record));
  const relapses = await awaitRecovery(deps, unit, async ({ watchSession }) =>
    (await Promise.all(judged.map(([it, record]) => unreadyObjects(it, record, { watchSession, ignore })))).flat(),
  );
  // A release may be healthy because someone has rolled it back.
  await readAll();
  return relapses;
}

/** Whether the release has recovered already, which saves the hop an activity. */
export async function hasRecovered(release: LiveRelease, unit: HopUnit, record: RevisionRecord): Promise<boolean> {
  const { strategy, checks, stableForMs, ignore } = unit.step.health;
  if (checks.length > 0 || strategy === 'cluster') return false;
  if (!needsReadiness(unit, record)) return true;
  return stableForMs === 0 && (await unreadyNow(release, record, ignore)).length === 0;
}

/** Even under the strategy `none`, where it stands in for a wait of Helm's that `health.ignore` has turned off. */
function needsReadiness({ step }: HopUnit, record: RevisionRecord): boolean {
  const { health, release } = step;
  if (health.strategy !== 'none') return true;
  return (
    release.wait !== false && !release.via && health.ignore.length > 0 && ignoresAny(step, objectsIn(record.manifest))
  );
}
