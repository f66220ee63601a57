import {
  CancellationScope,
  CancelledFailure,
  condition,
  makeContinueAsNewFunc,
  workflowInfo,
} from '@temporalio/workflow';
import { reject, RUN_HAS_ENDED } from '../../protocol/controls.js';
import { qualifierOf } from '../../protocol/status-view.js';
import type { PlanStatus } from '../../protocol/status.js';
import { BackgroundTask } from '../background-task.js';
import { applyEdits } from './controls/edits.js';
import { applyControl } from './controls/reducers.js';
import type { Drivers } from './driver.js';
import { follow } from './follow/follow-loop.js';
import type { PlanRun } from './run.js';
import { startRun } from './start-run.js';
import { currentStep } from './state/derived.js';
import { statusOf } from './status/status.js';
import { StepLoop } from './step-loop.js';
import { cleanUpStep, observeResult } from './step-tasks.js';

/** The plan workflow for these kinds of step. Its input is the plan document, or the state after continue-as-new. */
export function planWorkflow(drivers: Drivers): (input: unknown) => Promise<PlanStatus> {
  return async (input) => {
    const root = CancellationScope.current();
    // Cancellation is `abort`, which has work of its own to do.
    const status = await CancellationScope.nonCancellable(async () => {
      const run = await startRun(input, drivers);
      root.cancelRequested.catch(() =>
        applyControl(run, 'abort', { by: 'temporal', message: 'the workflow was cancelled' }),
      );
      new BackgroundTask().start(() => applyEdits(run));
      for (const driver of Object.values(drivers)) driver.start?.(run);

      await runSteps(run);
      if (!run.state.abort && (currentStep(run) || run.state.plan.follow)) {
        await run.flushed();
        run.publish();
        while (run.hasUnpublished) await run.flushed();
        // By default, Temporal passes on the memo that this run began with.
        await makeContinueAsNewFunc({ memo: { ...workflowInfo().memo, audit: [] } })({ continued: run.state });
      }
      for (const driver of Object.values(drivers)) {
        const cleanUp = driver.cleanUpRun?.(run);
        if (cleanUp) await cleanUp;
      }
      const last = endRun(run);
      await run.flushed();
      return last;
    });
    if (root.consideredCancelled) throw new CancelledFailure('The plan was aborted');
    return status;
  };
}

/** Runs the steps in order, then follows. Returns when nothing is left, after an abort, or to continue as new. */
async function runSteps(run: PlanRun): Promise<void> {
  const { state } = run;
  while (!state.abort) {
    run.applyPatch();
    const progress = currentStep(run);
    const hasEdits = state.edits.length > 0;
    if (run.historyIsLong && !hasEdits) return;
    if (state.following || (state.plan.follow && !progress)) await follow(run);
    else if (progress) await new StepLoop(run, progress).work();
    else if (hasEdits) await condition(() => state.edits.length === 0 || state.abort !== undefined);
    else return;
  }
  run.publish();
  for (const progress of state.steps) await cleanUpStep(run, progress);
  const cutShort = state.steps.filter(({ pin, ended }) => state.isPatched && pin && !ended);
  for (const progress of cutShort) await observeResult(run, progress);
}

function endRun(run: PlanRun): PlanStatus {
  run.markEnded();
  for (const { requestId } of run.state.edits) run.keepAck(requestId, reject(RUN_HAS_ENDED));
  const status = statusOf(run);
  run.record({ event: 'ended', result: status.phase, detail: status.phase + qualifierOf(status) });
  run.publish();
  return status;
}
