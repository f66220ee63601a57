import { MAX_NAME_LENGTH, type Control } from '../../../protocol/controls.js';
import type { Reason } from '../../../protocol/reasons.js';
import { haltingFailures, stepOf } from '../state/derived.js';
import type { Failure, PlanState, StepProgress } from '../state/fields.js';

// An occasion is one wait for a person. Another run, target, unit or failure is another occasion.

export function waitIdOf(state: PlanState, progress: StepProgress, wait: Reason | Failure): string {
  const target = stepOf(state, progress)?.targetDigest.slice(0, 16);
  const kind = 'kind' in wait ? wait.kind : 'failure';
  return [kind, state.run, target, wait.since, progress.name, wait.unit].join(' ').trim().slice(0, MAX_NAME_LENGTH);
}

/** Narrows a control to its occasion; undefined if that has passed. */
export function bindToWait(state: PlanState, control: Control): Control | undefined {
  const { verb, occasion: waitId } = control;
  if (waitId === undefined || verb === 'suspend') return control;
  for (const progress of state.steps) {
    const waits: (Reason | Failure)[] =
      verb === 'approve' ? progress.reasons.filter(({ kind }) => kind === 'approval') : haltingFailures(progress);
    const wait = waits.find((one) => waitIdOf(state, progress, one) === waitId);
    if (wait) return { ...control, step: progress.name, failedBy: wait.since };
  }
  return undefined;
}
