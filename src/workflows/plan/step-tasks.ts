import { isCancellation, proxyActivities } from '@temporalio/workflow';
import type { Activities } from '../../activities/index.js';
import type { Step } from '../../plan/model.js';
import type { ResultRequest, StepResult } from '../../protocol/units.js';
import { longRunning, summaryOf } from '../activity-options.js';
import { rootFailure } from '../failures.js';
import { recordHeldVersions } from './follow/pending-work.js';
import { resetSoak } from './gate/soak.js';
import { resetStall } from './gate/stalls.js';
import { applyCheck } from './state/check.js';
import {
  hasHalted,
  hasNoWorkLeft,
  hasSameSubject,
  hasSameTarget,
  isFinished,
  mayWork,
  stepOf,
  targetVersion,
  unitCounts,
} from './state/derived.js';
import { addFailure } from './state/failures.js';
import { type Failure, RELIST, type StepProgress } from './state/fields.js';
import { markEnded, setResult } from './state/lifecycle.js';
import { applyPin } from './state/pin.js';
import { dropReasons, resetReasons } from './state/reasons.js';
import { dropRemovedStep } from './state/step-list.js';
import type { PlanStore } from './state/store.js';
import { setNext } from './state/tally.js';

// What a step does before and after its units. None of it disrupts anything, so none of it waits for the gate.

export async function checkPlan(run: PlanStore, progress: StepProgress): Promise<void> {
  const { state } = run;
  const { plan } = state;
  const isCurrent = (): boolean => state.plan === plan;
  await haltOnFailure(progress, 'check', isCurrent, async () => {
    const activities = proxyActivities<Activities>(longRunning('Check the plan against the cluster'));
    const checked = await activities.checkPlan({ plan, run: state.run });
    if (isCurrent()) applyCheck(state, checked);
  });
}

export async function pinStep(run: PlanStore, progress: StepProgress, step: Step): Promise<void> {
  const isCurrent = whileUnchanged(run, progress, step);
  await haltOnFailure(progress, 'pin', isCurrent, async () => {
    const driver = run.driverOf(step);
    const pin = await driver.pin(run, progress, run.withIgnored(step));
    if (!isCurrent()) return;
    const isRelist = progress.repin === RELIST;
    const { summary, next } = driver.onPinned(progress, applyPin(run, progress, step, pin));
    setNext(progress, next);
    setResult(progress, undefined);
    recordHeldVersions(progress, pin);
    const detail = [summary, ...pin.notes].join('; ');
    if (!isRelist) run.record({ event: 'step-began', step: step.name, detail, schedule: step.schedule });
  });
}

export function prepareNext(
  run: PlanStore,
  progress: StepProgress,
  step: Step,
  task?: () => Promise<void>,
): Promise<void> {
  return haltOnFailure(progress, 'pin', whileUnchanged(run, progress, step), async () => task?.());
}

/** Tells whether the step still has the target and the round that it has now. */
function whileUnchanged(run: PlanStore, progress: StepProgress, step: Step): () => boolean {
  const { round } = progress;
  return () => {
    const now = stepOf(run.state, progress);
    return now !== undefined && hasSameTarget(now, step) && progress.round === round;
  };
}

async function haltOnFailure(
  progress: StepProgress,
  of: Failure['of'],
  isCurrent: () => boolean,
  work: () => Promise<void>,
): Promise<void> {
  try {
    await work();
  } catch (error) {
    if (isCancellation(error)) throw error;
    const { message } = rootFailure(error);
    if (isCurrent()) addFailure(progress, { of, message, since: new Date().toISOString() });
  }
}

/** Observes what a step has left on the cluster. Only a step that is about to end well retries through an outage. */
export async function observeResult(run: PlanStore, progress: StepProgress): Promise<void> {
  const request = resultRequestFor(run, progress);
  if (!request) return;
  const { observeStep } = proxyActivities<Activities>({
    summary: summaryOf(`Observe the result of ${progress.name}`),
    startToCloseTimeout: '1m',
    heartbeatTimeout: '10s',
    retry: { maximumInterval: '5s', maximumAttempts: hasNoWorkLeft(run, progress) && !run.state.abort ? 15 : 2 },
  });
  const result = await observeStep(request).catch((error: unknown): StepResult => {
    if (isCancellation(error)) throw error;
    return { caveats: [`the result could not be observed (${rootFailure(error).message})`] };
  });
  if (JSON.stringify(request) === JSON.stringify(resultRequestFor(run, progress))) setResult(progress, result);
}

function resultRequestFor(run: PlanStore, progress: StepProgress): ResultRequest | undefined {
  const { steps } = run.state.plan;
  const step = stepOf(run.state, progress);
  if (!step) return undefined;
  const isPinned = progress.pin !== undefined && progress.repin !== 'all';
  return {
    ref: run.ref,
    step: run.withIgnored(step),
    ...(isPinned && { target: targetVersion(run, progress), ...run.driverFor(progress).resultRequest?.(progress) }),
    isSuperseded: steps.slice(steps.indexOf(step) + 1).some((later) => hasSameSubject(run, later, step)),
  };
}

/** After a step's loop: ends the step, drops it if an edit has removed it, or leaves it to be taken up again. */
export async function leaveStep(run: PlanStore, progress: StepProgress): Promise<void> {
  const { state } = run;
  const isAborted = state.abort !== undefined;
  const isRemoved = !stepOf(state, progress) && (isAborted || !hasHalted(run, progress));
  const hasEnded = isFinished(run, progress) && !isAborted;
  if (!hasEnded && !isRemoved && !isAborted) {
    if (mayWork(run, progress)) return;
    resetSoak(progress);
    return dropReasons(progress, () => true);
  }
  resetStall(run, progress);
  resetReasons(progress);
  if (hasEnded) {
    markEnded(progress);
    const { done, skipped, total } = unitCounts(run, progress);
    const counts = `${done} of ${total} done${skipped > 0 ? `, ${skipped} skipped` : ''}`;
    const detail = [counts, ...(progress.result?.caveats ?? [])].join('; ');
    const versions = { from: progress.from, to: targetVersion(run, progress) };
    run.record({ event: 'step-ended', step: progress.name, result: progress.ended, detail, ...versions });
  }
  if (isRemoved) dropRemovedStep(run, progress);
  await cleanUpStep(run, progress);
}

export function cleanUpStep(run: PlanStore, progress: StepProgress): Promise<void> {
  // Replay depends on how concurrent steps interleave, so having nothing to clean up also takes one microtask.
  return run.driverFor(progress).cleanUp?.(run, progress) ?? Promise.resolve().then();
}
