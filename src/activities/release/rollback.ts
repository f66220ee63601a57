import { rollbackCommand } from '../../adapters/helm/commands.js';
import { objectsIn } from '../../adapters/helm/manifest.js';
import type { Revision } from '../../adapters/helm/revision.js';
import { TidegateError } from '../../protocol/errors.js';
import type { HopUnit } from '../../protocol/steps/release.js';
import { applyOptionsOf } from '../../rules/release/apply-options.js';
import { historyLimit } from '../../rules/release/state.js';
import type { Dependencies } from '../dependencies.js';
import { assertNoDeployer } from '../gitops/index.js';
import { attemptKey, isMadeBy, type Prepared, runHelmOperation } from './attempts.js';
import { LiveRelease, type ReleaseState } from './live-release.js';
import { positionIn } from './position.js';
import { deleteForRecreation, recreatedByRollback } from './recreate.js';
import { secretsOf } from './values.js';

/**
 * Takes a failed hop back to the last good revision, and says what became of the release. It asks for no permit: it
 * is the end of a unit that the gate let in, and a window that has closed must not strand a broken release.
 */
export async function rollBackHop(deps: Dependencies, unit: HopUnit): Promise<string> {
  deps.reports.report(unit, 'rollback');
  const release = await LiveRelease.open(deps, unit.ref, unit.step.release);
  const { title } = release;
  const before = await release.read();
  const isOurs = (revision?: Revision): boolean => !!revision?.mark?.attempt.startsWith(attemptKey(unit, 'rollback'));
  const hasBegun = before.revisions.some(isOurs);
  if (!hasBegun && !(await hasChanged(release, unit, before))) return 'there was nothing to roll back';
  const target = await lastGoodRevision(release, unit, before, (it) => isOurs(it) || isMadeBy(unit, it));
  if (!target) return 'there is no earlier revision to roll back to';

  const { failure } = await runHelmOperation(release, unit, {
    name: 'rollback',
    isDone: ({ current }) => isOurs(current),
    prepare: (state) => prepareRollback(release, unit, state, target),
  });
  const place = `revision ${target.number} (${unit.from})`;
  if (failure !== undefined)
    throw new TidegateError(`${title} failed to roll back to ${place}: ${failure}; see \`helm history\``);
  return `rolled back to ${place}`;
}

async function prepareRollback(
  release: LiveRelease,
  unit: HopUnit,
  { revisions, newest }: ReleaseState,
  target: Revision,
): Promise<Prepared> {
  const { spec, storage, cluster, deps } = release;
  const [from, to] = await Promise.all([storage.record(newest ?? target), storage.record(target)]);
  const isServerSide = (await release.helm()).isServerSide(to);
  const recreated = await recreatedByRollback(release, { from, to }, isServerSide);
  return {
    secrets: await secretsOf(release, [target, newest]),
    beforeStart: () => assertNoDeployer(cluster, spec),
    atStart: () => deleteForRecreation(release, recreated),
    async command(mark, revision) {
      await storage.markRollback(target, mark, revision);
      const keep = Math.min(unit.keepRevision ?? target.number, target.number);
      const options = applyOptionsOf(unit.step, objectsIn(to.manifest), isServerSide);
      return rollbackCommand(spec, target.number, historyLimit(revisions, keep, deps.env.HELM_MAX_HISTORY), options);
    },
  };
}

/**
 * Whether this unit made the newest revision. With a `purpose` the version stays the same, so only the attempt labels
 * tell.
 */
async function hasChanged(release: LiveRelease, unit: HopUnit, { newest }: ReleaseState): Promise<boolean> {
  if (!newest) return false;
  return unit.hop.purpose
    ? isMadeBy(unit, newest)
    : positionIn(release, unit, await release.storage.record(newest)) === 'there';
}

async function lastGoodRevision(
  release: LiveRelease,
  unit: HopUnit,
  { revisions }: ReleaseState,
  isOurs: (revision: Revision) => boolean,
): Promise<Revision | undefined> {
  const good = revisions.filter((revision) => /^(deployed|superseded)$/.test(revision.status) && !isOurs(revision));
  // A unit with a purpose starts where it ends.
  const wanted = unit.hop.purpose ? 'there' : 'start';
  for (const revision of good.reverse()) {
    if (positionIn(release, unit, await release.storage.record(revision)) === wanted) return revision;
  }
  return undefined;
}
