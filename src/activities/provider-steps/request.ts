import { createHash } from 'node:crypto';
import { oneLine } from '../../adapters/redaction.js';
import type { Action } from '../../plan/model.js';
import { TidegateError } from '../../protocol/errors.js';
import { type ProviderUnit, type Requested, upgradeIn } from '../../protocol/steps/provider.js';
import type { Dependencies } from '../dependencies.js';
import { requireStillClear } from '../health/verdicts.js';
import { requestBy, requirePermit } from '../hooks.js';
import type { ProviderState } from '../providers/provider.js';
import { unitEnds } from '../unit-ending.js';
import { busyProvider, precheckProvider } from './precheck.js';
import { ObservedUpgrade } from './upgrade.js';

/** EX_TEMPFAIL of sysexits.h. */
const EXIT_BUSY = 75;

/** Finds how far the upgrade has come. If it is still due, the preflight runs again: days may have passed since the pin. */
export async function preflightUpgrade(deps: Dependencies, unit: ProviderUnit): Promise<Requested> {
  const upgrade = new ObservedUpgrade(deps, unit);
  const state = await upgrade.state();
  if (state.state === 'upgrading') return { operation: state.operation, remark: `adopted: ${state.message}` };
  const proof = await upgrade.proof();
  if (!upgrade.needsRequest(state, proof)) return { remark: 'it had been started already' };
  if (state.state === 'busy') requeueAsBusy(state.message);
  await upgrade.provider?.check();
  await upgrade.preflight(proof, unit.baseline.karpenter);
  return { isDue: true };
}

/** Asks the provider for the upgrade, unless an earlier try of this activity, or someone else, has. */
export async function requestUpgrade(deps: Dependencies, unit: ProviderUnit): Promise<Requested> {
  const { provider: target } = upgradeIn(unit.step);
  const beforeStart = (): Promise<void> =>
    requireStillClear(unit, () => precheckProvider(deps, { ...unit, karpenter: [] }));
  const { provider } = new ObservedUpgrade(deps, unit);
  if (!provider) return byAction(deps, unit, target as Action, beforeStart);
  deps.reports.report(unit, 'request');
  const found = await provider.observe();
  if (found.state !== 'idle') return requested(found);
  await beforeStart();
  await requirePermit(deps, unit);
  const token = createHash('sha256')
    .update(JSON.stringify([unit.ref.plan, unit.ticket]))
    .digest('hex')
    .slice(0, 40);
  return requested(await deps.permits.guardWrites(unit, () => provider.start(token)));
}

function requested(state: ProviderState): Requested {
  if (state.state === 'busy') requeueAsBusy(state.message);
  if (state.state === 'failed') throw new TidegateError(state.message);
  return state.state === 'upgrading' ? { operation: state.operation } : {};
}

async function byAction(
  deps: Dependencies,
  unit: ProviderUnit,
  action: Action,
  beforeStart: () => Promise<void>,
): Promise<Requested> {
  const { output, failure, exitCode } = await requestBy(deps, unit, { purpose: 'request', beforeStart }, action);
  if (!failure) return { output };
  if (exitCode !== EXIT_BUSY) throw failure;
  return requeueAsBusy(`the provider is busy: ${oneLine(failure.message.split('\n').at(-1) ?? '')}`);
}

function requeueAsBusy(message: string): never {
  throw unitEnds({ result: 'gave-back', message, obstacle: busyProvider('lock:provider/request', message) });
}
