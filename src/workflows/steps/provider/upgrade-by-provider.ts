import { CancellationScope } from '@temporalio/workflow';
import {
  type ProviderOutcome,
  type ProviderUnit,
  type Requested,
  upgradeIn,
} from '../../../protocol/steps/provider.js';
import type { UnitOutcome } from '../../../protocol/units.js';
import { UnitHooks } from '../../unit-hooks.js';
import { activities, runUnit, stopIfCancelled } from '../../unit.js';
import { holdDrift } from '../drift-hold.js';

/** A control plane or a pool: observe, request, verify, recover. An abort only ends the wait, since the provider goes on. */
export function upgradeByProvider(unit: ProviderUnit): Promise<UnitOutcome> {
  const hooks = new UnitHooks(() => unit);
  const notes: string[] = [];
  let isUnderWay = false;

  async function runbook(): Promise<string | undefined> {
    const found = await activities('Observe, and run the preflight').preflightUpgrade(unit);
    await hooks.before(found.isDue === true);
    notes.push(...(await holdDrift(unit, unit.baseline.karpenter)));
    stopIfCancelled();
    const { operation, output } = found.isDue ? await request(unit) : found;
    hooks.keep(output);
    isUnderWay = true;
    await activities('Wait for the version').verifyUpgrade({ unit, operation });
    isUnderWay = false;
    const relapses = await activities('Wait for recovery').recoverCluster(unit);
    await hooks.after();
    return [found.remark, relapses].filter(Boolean).join('; ') || undefined;
  }

  function cleanUp(outcome: UnitOutcome): Promise<ProviderOutcome> {
    const isCancelled = outcome.result === 'cancelled';
    if (isUnderWay && isCancelled) notes.push('the provider was not stopped, and may still be upgrading');
    return Promise.resolve({ ...outcome, notes, mayGoOn: isUnderWay && (isCancelled || outcome.isUnknown) });
  }

  return runUnit(unit, runbook, { versions: `${unit.from} → ${upgradeIn(unit.step).version}`, cleanUp, hooks });
}

function request(unit: ProviderUnit): Promise<Requested> {
  return CancellationScope.nonCancellable(() => activities('Ask the provider').requestUpgrade(unit));
}
