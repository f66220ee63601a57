import type { Step } from '../../../plan/model.js';
import type { Precheck } from '../../../protocol/units.js';
import { overridesFor } from '../controls/overrides.js';
import type { Candidate, PrecheckCall } from '../driver.js';
import type { LoopFacts } from '../next-action.js';
import { approvalOf } from '../state/approvals.js';
import { addFailure } from '../state/failures.js';
import type { StepProgress } from '../state/fields.js';
import { setObstacles } from '../state/reasons.js';
import type { PlanStore } from '../state/store.js';
import { applyTally, setNext } from '../state/tally.js';
import { FAILED, type PrecheckResult } from './precheck-watcher.js';
import { trackSoak } from './soak.js';

/** The precheck that a step would run now. */
export function precheckFor(run: PlanStore, progress: StepProgress, step: Step): PrecheckCall | undefined {
  if (progress.pin?.kind !== step.kind) return undefined;
  const overrides = overridesFor(run.state, progress);
  const request = { ref: run.ref, waived: overrides.flatMap(({ keys }) => keys), step: run.withIgnored(step) };
  return run.driverOf(step).precheck(run, progress, request, overrides.find(({ unit }) => unit !== undefined)?.unit);
}

export function applyPrecheck(run: PlanStore, progress: StepProgress, step: Step, precheck?: Precheck): void {
  if (!precheck) return;
  if (precheck.failure !== undefined)
    addFailure(progress, { of: 'pin', message: precheck.failure, since: new Date().toISOString(), stalePin: true });
  trackSoak(run, progress, step, precheck);
  const tally = precheck.digest === FAILED ? undefined : run.driverOf(step).onPrecheck?.(progress, precheck, run);
  const units = tally ? candidatesIn(run, progress, precheck).map(({ unit }) => unit) : [];
  // With a candidate, the obstacles are those of the units after it.
  setObstacles(progress, units.length > 0 ? [] : precheck.obstacles);
  if (!tally) return;
  applyTally(progress, tally);
  setNext(progress, units.find((unit) => approvalOf(progress, step, unit)) ?? units[0] ?? tally.first);
}

/** The units that may start as far as the cluster goes. By default the next, whose obstacles the gate judges. */
export function candidatesIn(run: PlanStore, progress: StepProgress, precheck: Precheck): Candidate[] {
  if (precheck.digest === FAILED) return [];
  return run.driverFor(progress).candidates?.(precheck, progress) ?? [{ unit: progress.next ?? '' }];
}

export function precheckStateOf(
  run: PlanStore,
  progress: StepProgress,
  result: PrecheckResult | undefined,
): LoopFacts['precheck'] {
  if (!result || candidatesIn(run, progress, result.precheck).length === 0) return 'blocked';
  return result.askedAt === undefined ? 'stale' : 'fresh';
}
