import {
  allHandlersFinished,
  ApplicationFailure,
  CancellationScope,
  CancelledFailure,
  condition,
  getExternalWorkflowHandle,
  isCancellation,
  log,
} from '@temporalio/workflow';
import { isVerb } from '../protocol/controls.js';
import { planWorkflowId } from '../protocol/ids.js';
import { UNIT_ENDS, type Unit, type UnitOutcome } from '../protocol/units.js';
import { rootFailure } from './failures.js';
import { receiveSignals, VERB_DESCRIPTIONS } from './signals.js';

/**
 * The frame of every unit workflow. `runbook` does the work, and ends early by throwing; `cleanUp` then runs on every
 * exit, cancellation included, and may amend the outcome. A unit never fails as a workflow: it returns what happened.
 * Call activities with the options in activity-options.ts.
 */
export async function runUnit(
  unit: Unit,
  runbook: () => Promise<void>,
  cleanUp?: (outcome: UnitOutcome) => Promise<UnitOutcome>,
): Promise<UnitOutcome> {
  forwardControls(unit);
  const outcome = await runbook().then((): UnitOutcome => ({ result: 'done' }), outcomeOf);
  return CancellationScope.nonCancellable(async () => {
    const final = cleanUp ? await cleanUp(outcome).catch((error: unknown) => alsoFailed(outcome, error)) : outcome;
    await condition(allHandlersFinished);
    return final;
  });
}

/** An activity may complete although it was asked to stop. */
export function stopIfCancelled(): void {
  if (CancellationScope.current().consideredCancelled) throw new CancelledFailure('The unit was cancelled');
}

export function outcomeOf(error: unknown): UnitOutcome {
  if (isCancellation(error)) return { result: 'cancelled' };
  const failure = rootFailure(error);
  if (failure instanceof ApplicationFailure && failure.type === UNIT_ENDS) return failure.details?.[0] as UnitOutcome;
  return { result: 'failed', message: failure.message };
}

function alsoFailed(outcome: UnitOutcome, error: unknown): UnitOutcome {
  const messages = [outcome.message, `could not clean up: ${rootFailure(error).message}`];
  return { ...outcome, result: 'failed', message: messages.filter(Boolean).join('; ') };
}

/** In the web UI it is the unit that someone is looking at when they want to stop. */
function forwardControls({ ref }: Unit): void {
  receiveSignals(VERB_DESCRIPTIONS, async (name, payload) => {
    if (!isVerb(name)) return;
    const plan = getExternalWorkflowHandle(planWorkflowId(ref.plan));
    await CancellationScope.nonCancellable(() => plan.signal(name, payload)).catch(() =>
      log.warn('A control was sent to a unit whose plan has ended', { signal: name }),
    );
  });
}
