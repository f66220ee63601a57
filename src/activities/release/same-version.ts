import { buildOf, compareVersions } from '../../plan/version-range.js';
import { TidegateError } from '../../protocol/errors.js';
import type { HopUnit } from '../../protocol/steps/release.js';
import { testOutcome } from '../../rules/follow.js';
import { changesValues } from '../../rules/values/merge.js';
import { unitEnds } from '../unit-ending.js';
import { assertNoDeployer } from '../gitops/index.js';
import { requirePermit } from '../hooks.js';
import { isMadeBy } from './attempts.js';
import { type Drifted, findDrift, restore } from './drift.js';
import type { LiveRelease, ReleaseState } from './live-release.js';
import { lockOn } from './pending-revision.js';
import { type Deployed, isAtTarget, requireAtTarget } from './position.js';
import { requireStillHealthy } from './precheck.js';
import { hasRecovered } from './recover.js';
import { resolveValues } from './values.js';

// Units at the version that is deployed: changed values, drift and tests.

/** Whether helm has nothing left to do for this unit. A retried hop also applies values that were fixed since. */
export async function isApplied(release: LiveRelease, unit: HopUnit, state: ReleaseState): Promise<boolean> {
  if (!isAtTarget(release, unit, state)) return false;
  const { deployed, current, newest } = state;
  if (!deployed || (unit.hop.purpose !== 'values' && !unit.isRetry)) return true;
  if (isMadeBy(unit, current)) return true;
  const differs = changesValues(await resolveValues(release), deployed);
  const later = await failedLaterVersion(release, state);
  if (later !== undefined && differs) {
    const { name, namespace } = release.spec;
    throw new TidegateError(
      `${release.title} has a failed upgrade to ${later}, which new values at ${deployed.version} would downgrade; ` +
        `finish that upgrade, or \`helm rollback ${name} ${current?.number} --namespace ${namespace}\`, and retry`,
    );
  }
  // A failed revision may have left its objects behind, whatever the deployed one holds.
  return !differs && (newest === current || later !== undefined);
}

/** An upgrade that failed may have run its migration, so the deployed version must not be laid over it again. */
async function failedLaterVersion(release: LiveRelease, state: ReleaseState): Promise<string | undefined> {
  const { revisions, current, deployed } = state;
  if (!current || !deployed) return undefined;
  const failed = revisions.filter(({ number, status }) => number > current.number && status === 'failed');
  const records = await Promise.all(failed.map((revision) => release.storage.record(revision)));
  // Builds need not have an order, so any other one counts as later.
  const isLater = (version: string): boolean =>
    (compareVersions(version, deployed.version) || Number(buildOf(version) !== buildOf(deployed.version))) > 0;
  return records.find(({ version }) => isLater(version))?.version;
}

/** Whether a unit has anything to do, and so is worth its `before` hook. */
export async function isNeeded(release: LiveRelease, unit: HopUnit, state: ReleaseState): Promise<boolean> {
  const { purpose } = unit.hop;
  if (purpose === 'drift') return (await driftToCorrect(release, unit, state)).length > 0;
  return purpose === 'test' || !(await isApplied(release, unit, state));
}

/** Puts back what the stored manifest says. It runs no helm and makes no revision, so no test falls due. */
export async function correctDrift(release: LiveRelease, unit: HopUnit): Promise<Deployed> {
  const state = await release.read();
  const drifts = await driftToCorrect(release, unit, state);
  if (drifts.length > 0) {
    await assertNoDeployer(release.cluster, release.spec);
    await requireStillHealthy(release.deps, unit);
    await requirePermit(release.deps, unit);
    if ((await release.read()).newest?.secret.uid !== state.newest?.secret.uid)
      throw unitEnds({ result: 'gave-back', message: `${release.title} has just been changed` });
  }
  for (const drift of drifts) await restore(release, state, drift);
  return { hasRecovered: await hasRecovered(release, unit, requireAtTarget(release, unit, state)), hasTests: false };
}

async function driftToCorrect(release: LiveRelease, unit: HopUnit, state: ReleaseState): Promise<Drifted[]> {
  const lock = lockOn(release, state);
  if (lock) throw unitEnds({ result: 'gave-back', message: lock.message });
  const record = requireAtTarget(release, unit, state);
  // To undo what a failed upgrade has left would be a rollback that nobody asked for.
  if (state.newest !== state.current || release.spec.drift !== 'correct') return [];
  return (await findDrift(release, state, record)).drifts;
}

/** Tests run once for a revision, and again only when someone retries their failure. */
export function needsTests({ deployed }: ReleaseState): boolean {
  const outcome = testOutcome(deployed?.hooks ?? []);
  return outcome !== 'none' && outcome !== 'passed';
}
