import { CancellationScope } from '@temporalio/workflow';
import type { RunStep } from '../../../plan/model.js';
import type { Unit, UnitOutcome } from '../../../protocol/units.js';
import { UnitHooks } from '../../unit-hooks.js';
import { activities, runUnit, stopIfCancelled } from '../../unit.js';

/** One command or Job. Nothing on the cluster shows that it has run, so only `retry` runs it again. */
export function runOnce(unit: Unit<RunStep>): Promise<UnitOutcome> {
  const { strategy, checks } = unit.step.health;
  const hooks = new UnitHooks(() => unit);

  async function runbook(): Promise<string | undefined> {
    await hooks.before(true);
    stopIfCancelled();
    hooks.keep(await CancellationScope.nonCancellable(() => activities('Run').runOnce(unit)));
    const isJudged = strategy === 'cluster' || checks.length > 0;
    const relapses = isJudged ? await activities('Wait for recovery').recoverRun(unit) : undefined;
    await hooks.after();
    return relapses;
  }

  return runUnit(unit, runbook, { hooks });
}
