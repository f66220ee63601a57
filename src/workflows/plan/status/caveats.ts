import type { StepProgress } from '../state/fields.js';
import type { PlanStore } from '../state/store.js';

/** What the steps that have ended left undone, or found not to be as they asked. */
export function caveatsOf(run: PlanStore): string[] {
  const { steps, caveats = [] } = run.state;
  const ofDrivers = Object.values(run.drivers).flatMap((driver) => driver.remarks?.(run.state).caveats ?? []);
  const ofSteps = steps
    .filter(({ ended }) => ended)
    .flatMap((progress) => stepCaveats(run, progress).map((caveat) => `${caveat} (step ${progress.name})`));
  return [...new Set([...ofDrivers, ...caveats, ...ofSteps])];
}

export function stepCaveats(run: PlanStore, progress: StepProgress): string[] {
  const own = run.driverFor(progress).caveats?.(progress) ?? [];
  if (progress.abandoned) return own.length > 0 ? own : ['the step was skipped'];
  return [...own, ...(progress.result?.caveats ?? [])];
}
