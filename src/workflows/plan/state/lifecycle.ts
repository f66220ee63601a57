import type { StepResult } from '../../../protocol/units.js';
import type { LifecycleFields, StepProgress } from './fields.js';
import { setSkipped } from './tally.js';

type Writable = StepProgress & LifecycleFields;

export function markStarted(progress: Writable): void {
  progress.hasStarted = true;
  progress.result = undefined;
}

export function setResult(progress: Writable, result: StepResult | undefined): void {
  progress.result = result;
}

export function markAbandoned(progress: Writable): void {
  progress.abandoned = true;
}

export function markEnded(progress: Writable): void {
  progress.ended = progress.abandoned ? 'Skipped' : 'Done';
}

/**
 * Opens a step again, ended or not. After an edit its result is stale, and its units still count as started. After
 * following has found work due, the result stands until the new pin, and none of that work has started.
 */
export function reopenStep(progress: Writable, cause: 'edit' | 'follow'): void {
  if (progress.abandoned) setSkipped(progress, 0, []);
  progress.ended = progress.abandoned = undefined;
  if (cause === 'edit') progress.result = undefined;
  else progress.hasStarted = undefined;
}
