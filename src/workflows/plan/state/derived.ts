import type { Step } from '../../../plan/model.js';
import { hopUnitName } from '../../../protocol/units.js';
import type { Failure, PlanState, StepProgress } from './fields.js';

// What follows from the state of a plan's steps.

/** The step as the plan now has it; undefined once an edit has removed it. */
export function stepOf({ plan }: PlanState, { name }: StepProgress): Step | undefined {
  return plan.steps.find((step) => step.name === name);
}

/** A step that has halted stays the current one, wherever an edit puts it. */
export function currentStep(state: PlanState): StepProgress | undefined {
  return state.steps.find((progress) => hasHalted(state, progress)) ?? state.steps.find(({ ended }) => !ended);
}

/** Whether the failure of a unit holds the step. No edit ends that, not even one that removes the step. */
export function hasHalted({ isPatched }: PlanState, progress: StepProgress): boolean {
  return isPatched === true && !progress.ended && haltingFailures(progress).some(({ of }) => of === 'unit');
}

/**
 * Steps go in order. Once the plan follows, work that falls due waits only for what it could depend on, so that one
 * release's trouble holds no other.
 */
export function mayWork(state: PlanState, progress: StepProgress): boolean {
  if (progress.ended) return false;
  if (!state.following || !state.plan.follow) return currentStep(state) === progress;
  const subject = subjectOf(state, progress);
  if (hasHalted(state, progress)) return true;
  if (state.steps.some((other) => hasHalted(state, other) && subjectOf(state, other) === subject)) return false;
  const earlier = state.steps.slice(0, state.steps.indexOf(progress)).filter(({ ended }) => !ended);
  // Steps that an edit has opened keep their order, but only a new one waits for another's failure.
  const comesFirst = (other: StepProgress): boolean =>
    !other.round && !progress.round && !(progress.began && other.failures.length > 0);
  return !earlier.some((other) => comesFirst(other) || subjectOf(state, other) === subject);
}

/** Units that have still to start; undefined while that is not known. */
export function unitsToCome({ pin, pending, active, failures, abandoned }: StepProgress): number | undefined {
  if (abandoned) return 0;
  if (pin?.kind !== 'release') return pin && pending;
  return Math.max(0, pin.hops.length - active.length - failures.filter(({ of }) => of === 'unit').length);
}

export function nextHopName({ pin, pinned }: StepProgress): string | undefined {
  const hop = pin?.kind === 'release' ? pin.hops[0] : undefined;
  return hop && pinned?.kind === 'release' ? hopUnitName(pinned.release.name, hop) : undefined;
}

/** What a step works on: steps with the same subject build on one another. */
export function subjectOf(state: PlanState, progress: StepProgress): string {
  const step = stepOf(state, progress) ?? progress.pinned;
  return step?.kind === 'release' ? `${step.release.namespace}/${step.release.name}` : 'nodes';
}

const MAX_DEFERRED = 200;

/** What halts the step: its failures, and its deferred nodes once nothing else is left to try. */
export function haltingFailures(progress: StepProgress): Failure[] {
  const { failures, deferred, active } = progress;
  const onlyDeferredRemain = (unitsToCome(progress) === 0 && active.length === 0) || deferred.length >= MAX_DEFERRED;
  return onlyDeferredRemain ? [...failures, ...deferred] : failures;
}

/** The key of the reason that a failure stands as. */
export function failureKey({ name }: StepProgress, { unit, since }: Failure): string {
  return `failure:${unit ?? name}@${since}`;
}

export function skippedNodes({ skipped }: StepProgress): string[] {
  return skipped.names.filter((unit) => unit.startsWith('node/')).map((unit) => unit.slice('node/'.length));
}

/** Whether the step has no unit left to run, and none that has failed. */
export function hasNoWorkLeft(progress: StepProgress): boolean {
  const { failures, deferred, repin, abandoned } = progress;
  return (
    unitsToCome(progress) === 0 && failures.length + deferred.length === 0 && (repin !== 'all' || abandoned === true)
  );
}

/** A step ends, and a halt is reported, only with a look at what its units have left behind. */
export function needsResult(state: PlanState, progress: StepProgress): boolean {
  const { ended, result, active } = progress;
  if (!state.isPatched || ended || result || active.length > 0 || !stepOf(state, progress)) return false;
  return hasNoWorkLeft(progress) || hasHalted(state, progress);
}

/** Whether two steps upgrade the same release, or select the same nodes. */
export function hasSameSubject(a: Step | undefined, b: Step | undefined): boolean {
  if (a?.kind === 'nodes' && b?.kind === 'nodes') return a.nodes.selector === b.nodes.selector;
  if (a?.kind !== 'release' || b?.kind !== 'release') return false;
  return a.release.name === b.release.name && a.release.namespace === b.release.namespace;
}
