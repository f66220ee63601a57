import type { Step } from '../../../plan/model.js';
import { shorten } from '../../../protocol/text.js';
import type { UnitOutcome } from '../../../protocol/units.js';
import { applyControl } from '../controls/reducers.js';
import type { ChildWorkflow } from '../driver.js';
import { resetSoak } from '../gate/soak.js';
import { dropApproval } from '../state/approvals.js';
import { backOff, resetBackoff } from '../state/backoff.js';
import { startDelay } from '../state/delay.js';
import { addDeferred, addFailure } from '../state/failures.js';
import type { ActiveUnit, Failure, StepProgress } from '../state/fields.js';
import type { PlanStore } from '../state/store.js';
import { countDone, setNext } from '../state/tally.js';
import { stagesUntil } from './reports.js';

const MAX_FAILURE_LENGTH = 3000;
const MAX_SHORT_FAILURE_LENGTH = 500;
/** The state is passed on whole at continue-as-new, so further failures are shortened. */
const MAX_WHOLE_FAILURES = 20;

export function recordOutcome(
  run: PlanStore,
  progress: StepProgress,
  active: ActiveUnit,
  { outcome, step }: { outcome: UnitOutcome; step: Step },
): void {
  const { unit } = active;
  const { result, message, stalePin, outputs } = outcome;
  const detail = message === undefined ? result : `${result}: ${message}`;
  const stages = stagesUntil(active, Date.now());
  run.record({ event: 'unit-ended', step: progress.name, unit, result, stages, detail, outputs });
  for (const note of outcome.notes ?? []) run.note(`${progress.name}: ${note}`);

  const driver = run.driverFor(progress);
  const next = driver.onUnitEnded?.(run, progress, active, outcome);
  function failureOf(isWhole: boolean): Failure {
    const text = shorten(message ?? 'failed', isWhole ? MAX_FAILURE_LENGTH : MAX_SHORT_FAILURE_LENGTH);
    const failure: Failure = { of: 'unit', unit, since: new Date().toISOString(), stalePin, message: text };
    return driver.amendFailure?.(failure, active, outcome, isWhole) ?? failure;
  }
  switch (result) {
    case 'done':
      countDone(progress, unit, Date.now() - active.since);
      if (next !== undefined) setNext(progress, next);
      resetBackoff(progress);
      resetSoak(progress);
      dropApproval(progress, unit);
      return startDelay(run.state, step, unit);
    case 'failed':
      return addFailure(progress, failureOf(progress.failures.length < MAX_WHOLE_FAILURES));
    case 'deferred':
      return addDeferred(progress, failureOf(false));
    case 'gave-back':
      return backOff(progress, { cause: message, lock: outcome.obstacle });
    case 'cancelled':
      backOff(progress, { cause: message });
      if (run.state.abort) return;
      return applyControl(run, 'abort', { by: 'temporal', message: `the workflow of ${unit} was cancelled` });
  }
}

/** Requeues a unit that could not start, because another workflow has its id. */
export function recordLocked(
  run: PlanStore,
  progress: StepProgress,
  active: ActiveUnit,
  { title, workflowId }: ChildWorkflow,
): void {
  run.driverFor(progress).onUnitEnded?.(run, progress, active, { result: 'gave-back' });
  const message = `${title} is being worked on by another plan, or by an earlier run (workflow ${workflowId})`;
  const clear = 'tidegate status (it clears when that unit ends)';
  backOff(progress, { lock: { kind: 'lock', key: `lock:${workflowId}`, message, clear } });
}
