import { condition } from '@temporalio/workflow';
import type { Step } from '../../plan/model.js';
import type { Verdict } from '../../protocol/gate.js';
import { isShutForLong } from '../../protocol/reasons.js';
import { BackgroundTask } from '../background-task.js';
import { expiryTimers } from '../expiry-timers.js';
import { UpdatableTimer } from '../updatable-timer.js';
import { redoSkips } from './controls/retry-skip.js';
import { calendarRetry } from './gate/calendars.js';
import { judgeGate } from './gate/judge.js';
import { PrecheckWatcher } from './gate/precheck-watcher.js';
import { applyPrecheck, precheckFor, precheckStateOf } from './gate/prechecks.js';
import { soakMsOf } from './gate/soak.js';
import { trackStall } from './gate/stalls.js';
import { type Action, loopStateOf, nextAction } from './next-action.js';
import type { PlanRun } from './run.js';
import { backoffTimer } from './state/backoff.js';
import { isFinished, shouldYield, stepOf } from './state/derived.js';
import type { StepProgress } from './state/fields.js';
import { relistAtNextWindow } from './state/pin.js';
import { applyVerdict, setObstacles } from './state/reasons.js';
import { checkPlan, leaveStep, observeResult, pinStep, prepareNext } from './step-tasks.js';
import { ActiveUnits } from './units/active-units.js';

/** One step's control loop: have the gate judged, pick the next action, start it, and wait for a change. */
export class StepLoop {
  private readonly timer = new UpdatableTimer(() => this.wake());
  private readonly task = new BackgroundTask(() => this.wake());
  private readonly prechecks = new PrecheckWatcher(() => this.wake());
  private readonly units: ActiveUnits;

  constructor(
    private readonly run: PlanRun,
    private readonly progress: StepProgress,
  ) {
    this.units = new ActiveUnits(run, progress);
  }

  /** Returns, with nothing left running, once the step has ended or must yield. */
  async work(): Promise<void> {
    const { run, progress } = this;
    for (;;) {
      run.applyPatch();
      if (run.state.abort) this.cancel();
      if (run.mustThrottle) await run.throttle();
      const seen = run.changesFor(progress);
      if (run.state.abort) this.cancel();
      const step = stepOf(run.state, progress) ?? progress.pinned;
      if (step) applyPrecheck(run, progress, step, this.prechecks.takeResult(precheckFor(run, progress, step)));
      if (!step || (this.isIdle && (isFinished(run, progress) || shouldYield(run, progress)))) break;

      const { delay } = run.state;
      const verdict = await judgeGate(run, progress, step);
      redoSkips(run, progress);
      // A verdict on facts that have changed meanwhile is never acted on.
      if (run.changesFor(progress) !== seen || run.state.delay !== delay) continue;
      applyVerdict(run, progress, verdict);
      const stall = trackStall(run, progress, step, verdict.asleep);
      this.timer.set([
        verdict.recheck,
        stall,
        backoffTimer(progress),
        calendarRetry(progress),
        ...expiryTimers(run.state),
      ]);
      if (verdict.asleep) relistAtNextWindow(run, progress);
      this.act(step, verdict);
      run.publish();
      await condition(() => run.changesFor(progress) !== seen || (this.isIdle && shouldYield(run, progress)));
    }
    this.timer.set([]);
    this.prechecks.stop();
    run.mutex.release(progress);
    await leaveStep(run, progress);
  }

  /** Synchronous, so that no control can come between the verdict and what it allows. */
  private act(step: Step, verdict: Verdict): void {
    const { run, progress, prechecks } = this;
    const call = precheckFor(run, progress, step);
    const driverTasks = run.driverFor(progress).tasks?.(run, progress, step) ?? {};
    const isSoaking = soakMsOf(run, step) !== undefined;
    const { action, needsMutex } = nextAction(loopStateOf(run, progress), verdict, {
      driverTasks,
      precheck: precheckStateOf(run, progress, prechecks.resultFor(call)),
      isTaskRunning: this.task.isRunning,
      isIdle: this.isIdle,
      isMutexTaken: run.mutex.isHeldByAnother(progress),
      isBackingOff: backoffTimer(progress) !== undefined,
      watchesAsleep: isSoaking || call?.isRemote,
      lockKey: progress.setback?.lock?.key,
    });
    if (needsMutex) run.mutex.request(progress);
    else run.mutex.release(progress);

    const actions: Record<Action, () => void> = {
      queue: () => prechecks.stop(),
      wait: () => this.stopPrechecks(),
      'clean-up': () => this.runAlone(driverTasks.cleanUp),
      'observe-result': () => this.runAlone(() => observeResult(run, progress)),
      'check-plan': () => this.runAlone(() => checkPlan(run, progress)),
      'prepare-pin': () => this.runAlone(driverTasks.beforePin),
      pin: () => this.runAlone(() => pinStep(run, progress, step)),
      'prepare-next': () => this.runAlone(() => prepareNext(run, progress, step, driverTasks.beforeNext)),
      watch: () => prechecks.watch(call, !isSoaking && isShutForLong(verdict.reasons)),
      precheck: () => prechecks.refresh(call),
      'prepare-units': () => this.task.start(driverTasks.beforeUnits),
      'start-units': () =>
        this.units.start(step, verdict, prechecks.resultFor(call)) > 0 ? prechecks.stop() : prechecks.watch(call),
    };
    actions[action]();
  }

  private runAlone(work: (() => Promise<void>) | undefined): void {
    this.task.start(work);
    this.stopPrechecks();
  }

  /** Obstacles that nothing watches any more would go stale in the status, so they are dropped. */
  private stopPrechecks(): void {
    this.prechecks.stop();
    if (this.progress.obstacles.length === 0) return;
    setObstacles(this.progress, []);
    this.wake();
  }

  /** On abort. A task is cancelled only before the pin: later ones change the cluster, and must finish. */
  private cancel(): void {
    this.units.cancel();
    if (!this.progress.pin || this.progress.repin) this.task.cancel();
  }

  private get isIdle(): boolean {
    return this.progress.active.length === 0 && !this.task.isRunning;
  }

  private wake(): void {
    this.run.changed(this.progress);
  }
}
