import type { Step } from '../../../plan/model.js';
import type { StepStatus } from '../../../protocol/status.js';
import type { Failure, PlanState, StepProgress } from './fields.js';
import type { PlanStore } from './store.js';

// What is derived from the state, and so is not stored.

/** The step as the plan now has it; undefined once an edit has removed it. */
export function stepOf({ plan }: PlanState, { name }: StepProgress): Step | undefined {
  return plan.steps.find((step) => step.name === name);
}

/** The first step that has not ended. One that has halted stays the current one, wherever an edit puts it. */
export function currentStep(run: PlanStore): StepProgress | undefined {
  const { steps } = run.state;
  return steps.find((progress) => hasHalted(run, progress)) ?? steps.find(({ ended }) => !ended);
}

/** Whether the failure of a unit holds the step. No edit ends that, not even one that removes the step. */
export function hasHalted(run: PlanStore, progress: StepProgress): boolean {
  if (run.state.isPatched !== true || progress.ended) return false;
  return haltingFailures(run, progress).some(({ of }) => of === 'unit');
}

/**
 * Steps go in order. Once the plan follows, pending work waits only for what it could depend on, so that one step's
 * trouble holds no other.
 */
export function mayWork(run: PlanStore, progress: StepProgress): boolean {
  const { following, plan, steps } = run.state;
  if (progress.ended) return false;
  if (!following || !plan.follow) return currentStep(run) === progress;
  if (hasHalted(run, progress)) return true;
  const key = concurrencyKeyOf(run, progress);
  if (steps.some((other) => hasHalted(run, other) && concurrencyKeyOf(run, other) === key)) return false;
  const earlier = steps.slice(0, steps.indexOf(progress)).filter(({ ended }) => !ended);
  // Steps that an edit has opened keep their order, but only a new one waits for another's failure.
  const comesFirst = (other: StepProgress): boolean =>
    !other.round && !progress.round && !(progress.pin && other.failures.length > 0);
  return !earlier.some((other) => comesFirst(other) || concurrencyKeyOf(run, other) === key);
}

/** Whether a step must start nothing more, and leave its loop once it is idle. */
export function shouldYield(run: PlanStore, progress: StepProgress): boolean {
  const { state } = run;
  const isCurrent = mayWork(run, progress) && (stepOf(state, progress) !== undefined || hasHalted(run, progress));
  return state.abort !== undefined || !isCurrent || (run.historyIsLong && state.edits.length === 0);
}

export function isFinished(run: PlanStore, progress: StepProgress): boolean {
  return hasNoWorkLeft(run, progress) && run.state.edits.length === 0 && !needsResult(run, progress);
}

/** Whether the step has no unit left to run, and none that has failed. */
export function hasNoWorkLeft(run: PlanStore, progress: StepProgress): boolean {
  const { failures, deferred, repin, abandoned } = progress;
  const isPinValid = repin !== 'all' || abandoned === true;
  return unitsToCome(run, progress) === 0 && failures.length + deferred.length === 0 && isPinValid;
}

/** A step ends, and a halt is reported, only once what its units left behind has been observed. */
export function needsResult(run: PlanStore, progress: StepProgress): boolean {
  const { ended, result, active } = progress;
  if (!run.state.isPatched || ended || result || active.length > 0 || !stepOf(run.state, progress)) return false;
  return hasNoWorkLeft(run, progress) || hasHalted(run, progress);
}

/** Units that have still to start; undefined while that is not known. */
export function unitsToCome(run: PlanStore, progress: StepProgress): number | undefined {
  if (progress.abandoned) return 0;
  return progress.pin && run.driverFor(progress).counts(progress).toCome;
}

export function unitCounts(run: PlanStore, progress: StepProgress): StepStatus['units'] {
  const { done, estimate, active, deferred, failures } = progress;
  const { total, ignored } = run.driverFor(progress).counts(progress);
  const skipped = progress.skipped.count + (ignored?.count ?? 0);
  const failed = haltingFailures(run, progress).filter(({ of }) => of === 'unit').length;
  const underWay = active.length + deferred.length + failures.filter(({ of }) => of === 'unit').length;
  const toCome = unitsToCome(run, progress);
  const sum = toCome === undefined ? Math.max(estimate, done) : done + skipped + underWay + toCome;
  return { done, skipped, failed, total: total ?? sum };
}

export function targetVersion(run: PlanStore, { pin }: StepProgress): string | undefined {
  return pin && run.driverOf(pin).target(pin);
}

const MAX_DEFERRED = 200;

/** What halts the step: its failures, and its deferred units once nothing else is left to try. */
export function haltingFailures(run: PlanStore, progress: StepProgress): readonly Failure[] {
  const { failures, deferred, active } = progress;
  if (deferred.length === 0) return failures;
  const isStuck = (unitsToCome(run, progress) === 0 && active.length === 0) || deferred.length >= MAX_DEFERRED;
  return isStuck ? [...failures, ...deferred] : failures;
}

/** The key of a failure's reason. */
export function failureKey({ name }: StepProgress, { unit, since }: Failure): string {
  return `failure:${unit ?? name}@${since}`;
}

export function concurrencyKeyOf(run: PlanStore, progress: StepProgress): string | undefined {
  const step = stepOf(run.state, progress) ?? progress.pinned;
  const driver = step && run.driverOf(step);
  return step && `${step.kind} ${driver?.concurrencyKey?.(step) ?? driver?.subject(step)}`;
}

export function hasSameSubject(run: PlanStore, a: Step | undefined, b: Step | undefined): boolean {
  return a !== undefined && a.kind === b?.kind && run.driverOf(a).subject(a) === run.driverOf(b).subject(b);
}

export function hasSameTarget(a: Step, b: Step): boolean {
  return a.name === b.name && a.targetDigest === b.targetDigest;
}
