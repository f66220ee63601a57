import { type Control, MAX_NAME_LENGTH } from '../../../protocol/controls.js';
import type { Reason } from '../../../protocol/reasons.js';
import { haltingFailures, stepOf } from '../state/derived.js';
import type { Failure, PlanState, StepProgress } from '../state/fields.js';
import type { PlanStore } from '../state/store.js';

// A wait id names one wait for a person. Another run, target, unit or failure has another id.

export function waitIdOf(state: PlanState, progress: StepProgress, wait: Reason | Failure): string {
  const target = stepOf(state, progress)?.targetDigest.slice(0, 16);
  const kind = 'kind' in wait ? wait.kind : 'failure';
  return [kind, state.run, target, wait.since, progress.name, wait.unit].join(' ').trim().slice(0, MAX_NAME_LENGTH);
}

/** Narrows a control to the wait that it names; undefined if that has ended. */
export function bindToWait(run: PlanStore, control: Control): Control | undefined {
  const { state } = run;
  const { verb, occasion: waitId } = control;
  if (waitId === undefined || verb === 'suspend') return control;
  for (const progress of state.steps) {
    const waits: readonly (Reason | Failure)[] =
      verb === 'approve' ? progress.reasons.filter(({ kind }) => kind === 'approval') : haltingFailures(run, progress);
    const wait = waits.find((one) => waitIdOf(state, progress, one) === waitId);
    if (wait) return { ...control, step: progress.name, failedBy: wait.since };
  }
  return undefined;
}
