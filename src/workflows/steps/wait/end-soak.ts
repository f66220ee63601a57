import type { WaitStep } from '../../../plan/model.js';
import type { Unit, UnitOutcome } from '../../../protocol/units.js';
import { UnitHooks } from '../../unit-hooks.js';
import { runUnit } from '../../unit.js';

/** The unit of a `wait`, which starts once the gate has seen the soak through. */
export function endSoak(unit: Unit<WaitStep>): Promise<UnitOutcome> {
  const hooks = new UnitHooks(() => unit);

  async function runbook(): Promise<undefined> {
    await hooks.before(true);
    await hooks.after();
  }

  return runUnit(unit, runbook, { hooks });
}
