import type { Plan } from '../../../plan/model.js';
import { dropOverrides } from '../controls/overrides.js';
import { dropPendingWork } from '../follow/pending-work.js';
import { stepCaveats } from '../status/caveats.js';
import { voidApprovals } from './approvals.js';
import { resizeDelay } from './delay.js';
import { hasSameSubject, stepOf } from './derived.js';
import type { PlanState, StepListFields, StepProgress } from './fields.js';
import { initialProgress } from './initial.js';
import { reopenStep } from './lifecycle.js';
import { dropPinNotes, requestRepin } from './pin.js';
import type { PlanStore } from './store.js';
import { setNext, setSkipped } from './tally.js';

const MAX_CAVEATS = 20;

/** Makes an edited plan the current one. The steps whose targets it changes are reopened, and pinned again. */
export function applyEditedPlan(state: PlanState & StepListFields, plan: Plan, retargeted: string[]): void {
  const kept = plan.steps.map(({ name }) => state.steps.find((old) => old.name === name) ?? initialProgress(name));
  const removed = state.steps.filter((old) => !kept.includes(old) && old.pin && !old.ended);
  for (const progress of kept.filter(({ name }) => retargeted.includes(name))) {
    reopenStep(progress, 'edit');
    dropPendingWork(progress);
    voidApprovals(progress);
    setNext(progress, undefined);
    requestRepin(progress);
  }
  // An override was given for a unit that may now be another.
  if (retargeted.length > 0) dropOverrides(state, state.overrides);
  state.steps = [...removed, ...kept];
  state.plan = plan;
  resizeDelay(state);
}

/**
 * Drops a step that an edit has removed. What it was told to retry or skip goes to the next step with the same subject,
 * as after a rename. With no such step, it is a caveat of the run.
 */
export function dropRemovedStep(run: PlanStore, removed: StepProgress): void {
  const state: PlanState & StepListFields = run.state;
  state.steps = state.steps.filter((other) => other !== removed);
  dropPinNotes(run, removed);
  if (!state.isPatched || state.abort) return;
  const unfinished = [
    ...new Set(Object.values(run.drivers).flatMap((driver) => driver.unfinishedWork?.(removed) ?? [])),
  ];
  const successor = state.steps.find(
    (other) => !other.ended && hasSameSubject(run, stepOf(state, other), removed.pinned),
  );
  if (successor && !removed.abandoned) {
    if (unfinished.length + removed.skipped.count > 0) takeOver(run, successor, removed);
    else if (run.driverFor(removed).isMidway?.(removed)) run.driverFor(removed).takeOver?.(successor, removed);
    return;
  }
  const caveats = [
    ...unfinished.map((work) => `${work} failed, and was not tried again`),
    ...stepCaveats(run, { ...removed, result: undefined }),
  ];
  const placed = caveats.map((caveat) => `${caveat} (step ${removed.name}, which an edit removed)`);
  state.caveats = [...(state.caveats ?? []), ...placed].slice(-MAX_CAVEATS);
}

function takeOver(run: PlanStore, successor: StepProgress, removed: StepProgress): void {
  run.driverFor(removed).takeOver?.(successor, removed);
  const names = [...new Set([...successor.skipped.names, ...removed.skipped.names])];
  setSkipped(successor, names.length, names);
  requestRepin(successor);
}
