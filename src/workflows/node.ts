import { CancellationScope, proxyActivities } from '@temporalio/workflow';
import type { Activities } from '../activities/index.js';
import type { NodeUnit, UnitOutcome } from '../protocol/units.js';
import { patient } from './activity-options.js';
import { runUnit, stopIfCancelled } from './unit.js';

/** One node. Its progress is kept on the Node, so a retry or a later run goes through the same steps and skips what is done. */
export function upgradeNode(unit: NodeUnit): Promise<UnitOutcome> {
  return runUnit(
    unit,
    () => runbook(unit),
    async (outcome) => (outcome.result === 'done' ? outcome : to('Leave the node').leaveNode({ unit, outcome })),
  );
}

async function runbook(unit: NodeUnit): Promise<void> {
  const { before, after, nodes } = unit.step;
  const prepares = nodes.upgrade.kind === 'job' && nodes.upgrade.job.prepare !== undefined;
  const hasPrelude = before !== undefined || prepares;

  if (hasPrelude && (await to('Claim the node').claimNode(unit)) === 'claimed') {
    if (before) await to('Run the before hook').runHook({ unit, hook: 'before' });
    if (prepares) await to('Prepare').prepareNode(unit);
  }
  await to('Cordon and drain').drainNode({ unit, isUnderWay: hasPrelude });
  stopIfCancelled();
  await CancellationScope.nonCancellable(() => to('Upgrade, verify and uncordon').upgradeAndVerifyNode(unit));
  await to('Wait for recovery').recoverNode({ unit, thenFinish: !after });
  if (!after) return;
  await to('Run the after hook').runHook({ unit, hook: 'after' });
  await CancellationScope.nonCancellable(() => to('Mark the node done').finishNode(unit));
}

function to(summary: string): Activities {
  return proxyActivities<Activities>(patient(summary));
}
