import { CancellationScope } from '@temporalio/workflow';
import type { Deployed } from '../../../activities/release/position.js';
import type { HopUnit } from '../../../protocol/steps/release.js';
import type { UnitOutcome } from '../../../protocol/units.js';
import { rootFailure } from '../../failures.js';
import { UnitHooks } from '../../unit-hooks.js';
import { activities, runUnit, stopIfCancelled } from '../../unit.js';

/** One chart version. Helm's own records hold its progress, so a retry or a later run skips what is done. */
export function upgradeRelease(unit: HopUnit): Promise<UnitOutcome> {
  const { release } = unit.step;
  const hooks = new UnitHooks(() => unit);
  let hasReachedHelm = false;

  async function runbook(): Promise<string | undefined> {
    await hooks.before(hooks.has('before') && !(await observe(unit)).isDeployed);
    stopIfCancelled();
    hasReachedHelm = true;
    const deployed = await (release.via ? deployThroughGit(unit) : deployWithHelm(unit));
    const relapses = deployed.hasRecovered ? undefined : await activities('Wait for recovery').recoverHop(unit);
    if (release.test && deployed.hasTests) await test(unit);
    await hooks.after();
    return relapses;
  }

  async function cleanUp(outcome: UnitOutcome): Promise<UnitOutcome> {
    // With a stale pin, the release or the chart is not what this hop would undo.
    const isBroken = hasReachedHelm && outcome.result === 'failed' && !outcome.stalePin;
    if (!isBroken || release.onFailure !== 'rollback') return outcome;
    return outcome.isUnknown
      ? withSequel(outcome, 'not rolled back, since nothing was seen to fail')
      : rollBack(unit, outcome);
  }

  return runUnit(unit, runbook, { versions: versionsOfHop(unit), cleanUp, hooks });
}

export function versionsOfHop({ from, hop }: HopUnit): string {
  return `${from ?? 'not installed'} → ${hop.version}`;
}

function observe(unit: HopUnit): Promise<{ isDeployed: boolean }> {
  return unit.step.release.via
    ? activities('Observe Git').prepareCommit(unit)
    : activities('Observe and pull').prepareHop(unit);
}

function deployWithHelm(unit: HopUnit): Promise<Deployed> {
  return CancellationScope.nonCancellable(() => activities(`Helm to ${unit.hop.version}`).deployHop(unit));
}

/**
 * Commits or merges the version, and waits for the controller. An abort only ends the wait: a push and a merge are
 * atomic, and the controller goes on by itself.
 */
async function deployThroughGit(unit: HopUnit): Promise<Deployed> {
  const { via } = unit.step.release;
  const asked = await activities(`${via?.git.pullRequest ? 'Merge' : 'Commit'} ${unit.hop.version}`).commitHop(unit);
  stopIfCancelled();
  return activities(`Wait for ${via?.argocd ? 'Argo CD' : 'Flux'}`).awaitFlux({ unit, asked });
}

/**
 * Runs `helm test`, uncancellably: it writes to its revision when it ends, and would overwrite a later helm's write.
 */
function test(unit: HopUnit): Promise<void> {
  stopIfCancelled();
  return CancellationScope.nonCancellable(() => activities('Run the chart tests').testHop(unit));
}

async function rollBack(unit: HopUnit, outcome: UnitOutcome): Promise<UnitOutcome> {
  const sequel = await activities('Roll back')
    .rollBackHop(unit)
    .catch((error: unknown) => `not rolled back: ${rootFailure(error).message}`);
  return withSequel(outcome, sequel);
}

/** Adds to the first line of the outcome's message. The other lines are a log. */
function withSequel(outcome: UnitOutcome, sequel: string): UnitOutcome {
  const [cause, ...log] = (outcome.message ?? '').split('\n');
  return { ...outcome, message: [`${cause}; ${sequel}`, ...log].join('\n') };
}
