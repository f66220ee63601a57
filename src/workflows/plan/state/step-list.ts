import { dropPinNotes } from '../step-tasks.js';
import { hasSameSubject, stepOf } from './derived.js';
import { stepCaveats } from '../status/caveats.js';
import type { PlanRun } from '../run.js';
import type { StepProgress } from './fields.js';

const CAVEATS_KEPT = 20;

/**
 * Drops a step that an edit has removed. What it was told to retry or skip goes to the next step with the same subject,
 * as after a rename. With no such step, it is a caveat of the run.
 */
export function dropRemovedStep(run: PlanRun, removed: StepProgress): void {
  const { state } = run;
  state.steps = state.steps.filter((other) => other !== removed);
  dropPinNotes(run, removed);
  if (!state.isPatched || state.abort) return;
  const successor = state.steps.find((other) => !other.ended && hasSameSubject(stepOf(state, other), removed.pinned));
  if (successor && !removed.abandoned) return handOver(removed, successor);
  const retried = [
    ...(removed.unfinished ? [`the hop to ${removed.unfinished}`] : []),
    ...(removed.leftovers ?? []).map(({ unit }) => unit),
  ];
  const caveats = [
    ...retried.map((unit) => `${unit} failed, and was not tried again`),
    ...stepCaveats({ ...removed, result: undefined }),
  ];
  const placed = caveats.map((caveat) => `${caveat} (step ${removed.name}, which an edit removed)`);
  state.caveats = [...(state.caveats ?? []), ...placed].slice(-CAVEATS_KEPT);
}

function handOver(removed: StepProgress, successor: StepProgress): void {
  const { unfinished, leftovers = [], skipped, formerNames = [], name } = removed;
  if (unfinished === undefined && leftovers.length + skipped.count === 0) return;
  successor.unfinished ??= unfinished;
  successor.leftovers = [...(successor.leftovers ?? []), ...leftovers];
  const names = [...new Set([...successor.skipped.names, ...skipped.names])];
  successor.skipped = { count: names.length, names };
  successor.formerNames = [...(successor.formerNames ?? []), ...formerNames, name];
  if (successor.pin) successor.repin = 'all';
  removed.leftovers = undefined;
}
