import {
  allHandlersFinished,
  ApplicationFailure,
  CancellationScope,
  CancelledFailure,
  condition,
  getExternalWorkflowHandle,
  isCancellation,
  log,
  proxyActivities,
  setCurrentDetails,
} from '@temporalio/workflow';
import type { Activities } from '../activities/index.js';
import { isVerb } from '../protocol/controls.js';
import { planWorkflowId } from '../protocol/ids.js';
import { excerptOf, markdownLiteral } from '../protocol/text.js';
import { type Output, UNIT_ENDS, type Unit, type UnitOutcome } from '../protocol/units.js';
import { longRunning } from './activity-options.js';
import { rootFailure } from './failures.js';
import { receiveSignals, VERB_DESCRIPTIONS } from './signals.js';
import { UnitSilences } from './unit-silences.js';

interface UnitOptions {
  /** The versions that the unit leads from and to, for the web UI. */
  versions?: string;
  cleanUp?: (outcome: UnitOutcome) => Promise<UnitOutcome>;
  hooks?: { owesFinally(outcome: UnitOutcome): boolean; finally(): Promise<void>; outputs: Output[] };
}

let introduction = '';

/**
 * The frame of every unit workflow. Under the step's silences, `runbook` does the work, may return a remark, and ends early by throwing. `cleanUp`
 * then runs on every exit, cancellation included, and may amend the outcome, as may the `finally` hooks that follow
 * it. A unit never fails as a workflow: it returns what happened. Call activities through `activities`.
 */
export async function runUnit(
  unit: Unit,
  runbook: () => Promise<string | undefined>,
  { versions, cleanUp, hooks }: UnitOptions = {},
): Promise<UnitOutcome> {
  forwardControls(unit);
  introduction = introductionOf(unit, versions);
  const silences = unit.step.silence && (await UnitSilences.open(unit));
  const outcome = await runbook().then((message): UnitOutcome => ({ result: 'done', message }), outcomeOf);
  return CancellationScope.nonCancellable(async () => {
    let final = cleanUp ? await cleanUp(outcome).catch((error: unknown) => couldNotCleanUp(outcome, error)) : outcome;
    if (hooks?.owesFinally(final))
      await hooks.finally().catch((error: unknown) => (final = alsoFailed(final, rootFailure(error).message)));
    if (silences) final = { ...final, notes: [...(final.notes ?? []), ...(await silences.close())] };
    if (hooks?.outputs.length) final = { ...final, outputs: hooks.outputs };
    showDetails(final.result, final.message);
    await condition(allHandlersFinished);
    return final;
  });
}

/** The activities, for one step of a runbook. Its summary is also shown in the unit's details. */
export function activities(summary: string): Activities {
  showDetails(summary);
  return proxyActivities<Activities>(longRunning(summary));
}

function introductionOf(unit: Unit, versions: string | undefined): string {
  const { ref, step } = unit;
  const subject = `${unit.unit}${versions === undefined ? '' : ` (${versions})`}, step ${step.name}`;
  const plan = markdownLiteral(planWorkflowId(ref.plan));
  return `${markdownLiteral(subject)}\n\nWorkflow ${plan} shows what it waits for. A control that is sent here goes to that plan.`;
}

function showDetails(heading: string, message = ''): void {
  const lines = message === '' ? [] : excerptOf(message).map(markdownLiteral);
  setCurrentDetails([`## ${markdownLiteral(heading)}`, lines.join('  \n'), introduction].filter(Boolean).join('\n\n'));
}

/** Throws if the unit was cancelled: an activity may complete although it was asked to stop. */
export function stopIfCancelled(): void {
  if (CancellationScope.current().consideredCancelled) throw new CancelledFailure('The unit was cancelled');
}

export function outcomeOf(error: unknown): UnitOutcome {
  if (isCancellation(error)) return { result: 'cancelled' };
  const failure = rootFailure(error);
  if (failure instanceof ApplicationFailure && failure.type === UNIT_ENDS) return failure.details?.[0] as UnitOutcome;
  return { result: 'failed', message: failure.message };
}

export function couldNotCleanUp(outcome: UnitOutcome, error: unknown): UnitOutcome {
  return alsoFailed(outcome, `could not clean up: ${rootFailure(error).message}`);
}

function alsoFailed(outcome: UnitOutcome, message: string): UnitOutcome {
  return { ...outcome, result: 'failed', message: [outcome.message, message].filter(Boolean).join('; ') };
}

/** Forwards controls to the plan, since in the web UI people are often looking at a unit when they want to stop. */
function forwardControls({ ref }: Unit): void {
  receiveSignals(VERB_DESCRIPTIONS, async (name, payload) => {
    if (!isVerb(name)) return;
    const plan = getExternalWorkflowHandle(planWorkflowId(ref.plan));
    await CancellationScope.nonCancellable(() => plan.signal(name, payload)).catch(() =>
      log.warn('A control was sent to a unit whose plan has ended', { signal: name }),
    );
  });
}
