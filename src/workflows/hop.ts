import { CancellationScope, proxyActivities } from '@temporalio/workflow';
import type { Activities } from '../activities/index.js';
import type { Deployed } from '../activities/releases/upgrade.js';
import type { HopUnit, UnitOutcome } from '../protocol/units.js';
import { patient } from './activity-options.js';
import { rootFailure } from './failures.js';
import { runUnit, stopIfCancelled } from './unit.js';

/** One chart version. Helm's own records hold its progress, so a retry or a later run skips what is done. */
export function upgradeRelease(unit: HopUnit): Promise<UnitOutcome> {
  const { before, after, release } = unit.step;
  let hasReachedHelm = false;

  async function runbook(): Promise<void> {
    if (before && !(await observe(unit)).isDeployed) await to('Run the before hook').runHook({ unit, hook: 'before' });
    stopIfCancelled();
    hasReachedHelm = true;
    const deployed = await (release.via ? deployThroughGit(unit) : deployWithHelm(unit));
    if (!deployed.hasRecovered) await to('Wait for recovery').recoverHop(unit);
    if (release.test && deployed.hasTests) await test(unit);
    if (after) await to('Run the after hook').runHook({ unit, hook: 'after' });
  }

  return runUnit(unit, runbook, async (outcome) => {
    // With a stale pin, the release or the chart is not what this hop would undo.
    const isBroken = hasReachedHelm && outcome.result === 'failed' && !outcome.stalePin;
    return isBroken && release.onFailure === 'rollback' ? rollBack(unit, outcome) : outcome;
  });
}

function observe(unit: HopUnit): Promise<{ isDeployed: boolean }> {
  return unit.step.release.via ? to('Observe Git').prepareCommit(unit) : to('Observe and pull').prepareHop(unit);
}

function deployWithHelm(unit: HopUnit): Promise<Deployed> {
  return CancellationScope.nonCancellable(() => to(`Helm to ${unit.hop.version}`).deployHop(unit));
}

/** An abort only ends our waiting: a push is whole or not at all, and Flux goes on by itself. */
async function deployThroughGit(unit: HopUnit): Promise<Deployed> {
  const asked = await to(`Commit ${unit.hop.version}`).commitHop(unit);
  stopIfCancelled();
  return to('Wait for Flux').awaitFlux({ unit, asked });
}

/** A test writes to its revision when it ends, and would undo what a later helm had written there: it is waited for. */
function test(unit: HopUnit): Promise<void> {
  stopIfCancelled();
  return CancellationScope.nonCancellable(() => to('Run the chart tests').testHop(unit));
}

async function rollBack(unit: HopUnit, outcome: UnitOutcome): Promise<UnitOutcome> {
  const sequel = await to('Roll back')
    .rollBackHop(unit)
    .catch((error: unknown) => `not rolled back: ${rootFailure(error).message}`);
  // What follows the first line is a log.
  const [cause, ...log] = (outcome.message ?? '').split('\n');
  return { ...outcome, message: [`${cause}; ${sequel}`, ...log].join('\n') };
}

function to(summary: string): Activities {
  return proxyActivities<Activities>(patient(summary));
}
