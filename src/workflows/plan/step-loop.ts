import { condition } from '@temporalio/workflow';
import type { Step } from '../../plan/model.js';
import type { Verdict } from '../../protocol/gate.js';
import { UpdatableTimer } from '../updatable-timer.js';
import { unclaimNodes, windDown } from '../steps/nodes/clean-up.js';
import { adoptVerdict, judgeGate, expiryTimers } from './gate/judge.js';
import { WatchSession, offersWork, type PrecheckRequest } from './gate/precheck-watcher.js';
import { checkPlan, pinStep, setTaint } from './step-tasks.js';
import { redoSkips } from './controls/retry-skip.js';
import { dropRemovedStep } from './state/step-list.js';
import { observeResult } from './status/caveats.js';
import type { PlanRun } from './run.js';
import { hasHalted, hasNoWorkLeft, mayWork, needsResult, stepOf, unitsToCome } from './state/derived.js';
import type { StepProgress } from './state/fields.js';
import { clearStall, trackStall } from './gate/stalls.js';
import { unitCounts } from './status/status.js';
import { adoptSurvey, surveyRequest } from './gate/prechecks.js';
import { BackgroundTask } from '../background-task.js';
import { Units } from './units/active-units.js';

/** Takes one step's units through the gate. */
export class StepLoop {
  private readonly alarm: UpdatableTimer;
  private readonly task: BackgroundTask;
  private readonly watchSession: WatchSession;
  private readonly units: Units;

  constructor(
    private readonly run: PlanRun,
    private readonly progress: StepProgress,
  ) {
    this.alarm = new UpdatableTimer(() => run.changed(progress));
    this.task = new BackgroundTask(() => run.changed(progress));
    this.watchSession = new WatchSession(() => run.changed(progress));
    this.units = new Units(run, progress);
  }

  /** Returns, with nothing left running, once the step has ended or has to make way. */
  async work(): Promise<void> {
    const { run, progress } = this;
    for (;;) {
      run.applyPatch();
      if (run.state.abort) this.cancel();
      if (run.mustSpareHistory) await run.spareHistory();
      const seen = run.changesFor(progress);
      if (run.state.abort) this.cancel();
      const step = stepOf(run.state, progress) ?? progress.pinned;
      if (step) this.adoptNews(step);
      if (!step || (this.isIdle && (this.isFinished || this.mustMakeWay))) break;

      const { delay } = run.state;
      const verdict = await judgeGate(run, progress, step);
      redoSkips(run, progress);
      if (run.changesFor(progress) !== seen || run.state.delay !== delay) continue;
      adoptVerdict(run, progress, verdict);
      this.setAlarm(step, verdict);
      this.advance(step, verdict);
      run.publish();
      await condition(() => run.changesFor(progress) !== seen || (this.isIdle && this.mustMakeWay));
    }
    this.alarm.set([]);
    this.watchSession.stop();
    run.turns.claim(progress, false);
    await this.leave();
  }

  private adoptNews(step: Step): void {
    const content = this.watchSession.newsOf(surveyRequest(this.run, this.progress, step));
    if (content) adoptSurvey(this.progress, step, content);
  }

  private setAlarm(step: Step, verdict: Verdict): void {
    const { run, progress } = this;
    const stall = trackStall(run, progress, step, verdict.asleep);
    const setback = this.isSetBack ? { at: progress.setback?.until ?? 0, summary: 'Try the unit again' } : undefined;
    this.alarm.set([verdict.recheck, stall, setback, ...expiryTimers(run.state)]);
  }

  private get isIdle(): boolean {
    return this.progress.active.length === 0 && !this.task.isRunning;
  }

  private get isSetBack(): boolean {
    return (this.progress.setback?.until ?? 0) > Date.now();
  }

  private get isFinished(): boolean {
    const { state } = this.run;
    return hasNoWorkLeft(this.progress) && state.edits.length === 0 && !needsResult(state, this.progress);
  }

  private get isRemoved(): boolean {
    return stepOf(this.run.state, this.progress) === undefined;
  }

  private get mustMakeWay(): boolean {
    const { state, historyIsLong } = this.run;
    const isCurrent = mayWork(state, this.progress) && (!this.isRemoved || hasHalted(state, this.progress));
    return state.abort !== undefined || !isCurrent || (historyIsLong && state.edits.length === 0);
  }

  /** Starts whatever comes next: preparation, a look at the cluster, or units. */
  private advance(step: Step, verdict: Verdict): void {
    const { run, progress, watchSession } = this;
    // Nodes come and go while a step waits for its first window, so it begins in earnest when that opens.
    if (verdict.asleep && progress.pending && !progress.hasStarted) progress.repin ??= 'roster';
    const isHeld = this.mustMakeWay || this.isRemoved || progress.failures.length + run.state.edits.length > 0;
    const chore = this.nextChore(step, verdict, isHeld);
    const isOpen = verdict.reasons.every(({ key }) => key === progress.setback?.lock?.key) && !this.isSetBack;
    if (this.mustQueue(chore !== undefined, isOpen, isHeld)) return watchSession.stop();
    if (chore) this.task.start(chore);

    const wantsSurvey = !isHeld && !this.task.isRunning && this.wantsSurvey(verdict);
    const request = wantsSurvey ? surveyRequest(run, progress, step) : undefined;
    watchSession.ask(request);
    if (!request) this.forgetObstacles();
    else if (isOpen) this.startUnits(step, verdict, request);
    else watchSession.watch(request);
  }

  private mustQueue(hasChore: boolean, isOpen: boolean, isHeld: boolean): boolean {
    const wantsTurn = !this.isIdle || hasChore || (isOpen && !isHeld);
    return !this.run.turns.claim(this.progress, wantsTurn) && wantsTurn;
  }

  /** Units start only on a look that was taken since the gate opened. */
  private startUnits(step: Step, verdict: Verdict, request: PrecheckRequest): void {
    const { run, progress, watchSession } = this;
    const { sighting } = watchSession;
    if (!sighting || !offersWork(sighting)) return watchSession.watch(request);
    const { precheck, askedAt } = sighting;
    if (askedAt === undefined) return watchSession.look(request);
    const wantsTaint = step.kind === 'nodes' && step.nodes.taintPending && !progress.tainted;
    if (wantsTaint) this.task.start(() => setTaint(run, progress, true));
    else if (this.units.admit(step, verdict, { precheck, askedAt }) > 0) watchSession.stop();
    else watchSession.watch(request);
  }

  private nextChore(step: Step, verdict: Verdict, isHeld: boolean): (() => Promise<void>) | undefined {
    const { run, progress } = this;
    if (progress.toRelease.length > 0 && !run.state.abort) return () => unclaimNodes(run, progress, 'skip');
    if (!this.mustMakeWay && needsResult(run.state, progress)) return () => observeResult(run, progress);
    if (isHeld || progress.abandoned || progress.active.length > 0) return undefined;
    if (run.state.cluster === undefined) return () => checkPlan(run, progress);
    const needsPin = !progress.pin || progress.repin === 'all' || (progress.repin === 'roster' && !verdict.asleep);
    if (needsPin && progress.tainted) return () => setTaint(run, progress, false);
    return needsPin ? () => pinStep(run, progress, step) : undefined;
  }

  /** The cluster is left alone while the step sleeps or has no room for another unit. */
  private wantsSurvey({ asleep }: Verdict): boolean {
    const { repin, active, slots } = this.progress;
    const toCome = unitsToCome(this.progress);
    // A step's nodes are counted once even while it sleeps: if all are done it need not wait for a window.
    return toCome === undefined || (toCome > 0 && !asleep && !repin && active.length < slots);
  }

  /** What nobody is watching any longer would only go stale in the status. */
  private forgetObstacles(): void {
    if (this.progress.obstacles.length === 0) return;
    this.progress.obstacles = [];
    this.run.changed(this.progress);
  }

  private cancel(): void {
    this.units.cancel();
    if (!this.progress.pin || this.progress.repin) this.task.cancel();
  }

  private async leave(): Promise<void> {
    const { run, progress } = this;
    const isRemoved = this.isRemoved && (!hasHalted(run.state, progress) || run.state.abort !== undefined);
    if (!this.isFinished && !isRemoved && !run.state.abort) {
      if (!mayWork(run.state, progress)) progress.reasons = [];
      return;
    }
    const isFinished = this.isFinished && !run.state.abort;
    clearStall(run, progress);
    Object.assign(progress, { reasons: [], obstacles: [], held: undefined, auditedKinds: undefined });
    if (isFinished) {
      progress.ended = progress.abandoned ? 'Skipped' : 'Done';
      const { done, skipped, total } = unitCounts(progress);
      const counts = `${done} of ${total} done${skipped > 0 ? `, ${skipped} skipped` : ''}`;
      const detail = [counts, ...(progress.result?.caveats ?? [])].join('; ');
      run.record({ event: 'step-ended', step: progress.name, result: progress.ended, detail });
    }
    if (isRemoved) dropRemovedStep(run, progress);
    await windDown(run, progress);
  }
}
