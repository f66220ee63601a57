import { stepOf, unitCounts } from '../state/derived.js';
import type { PlanStore } from '../state/store.js';

/** The open-window time that the rest of the plan should take, judged by the units so far. Undefined before the first. */
export function workLeftMs(run: PlanStore): number | undefined {
  const { state } = run;
  const timed = state.steps.filter(({ timing }) => timing.units > 0);
  const last = timed.at(-1);
  if (!last || state.following) return undefined;
  let total = 0;
  for (const progress of state.steps.filter(({ ended }) => !ended)) {
    const { timing } = timed.includes(progress) ? progress : last;
    const units = unitCounts(run, progress);
    const rounds = Math.ceil(Math.max(0, units.total - units.done - units.skipped) / progress.slots);
    total += rounds * (timing.ms / timing.units + (stepOf(state, progress)?.delayMs ?? 0));
  }
  return total;
}
