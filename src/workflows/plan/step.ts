import { condition } from '@temporalio/workflow';
import type { Step } from '../../plan/model.js';
import type { Verdict } from '../../protocol/gate.js';
import { Alarm, type WakeUp } from './alarm.js';
import { adoptVerdict, judgeGate, trackStall } from './gate.js';
import { Lookout, offersWork } from './lookout.js';
import { checkPlan, pinStep, releaseNodes, setTaint, windDown } from './preparation.js';
import type { PlanRun } from './run.js';
import { currentStep, stepOf, unitsToCome, type StepProgress } from './state.js';
import { unitCounts } from './status.js';
import { adoptSurvey, surveyRequest } from './surveys.js';
import { Task } from './task.js';
import { Units } from './units.js';

const LONGEST_MARKER_RECHECK_MS = 600_000;

/** Takes one step's units through the gate. */
export class StepLoop {
  private readonly alarm: Alarm;
  private readonly task: Task;
  private readonly lookout: Lookout;
  private readonly units: Units;

  constructor(
    private readonly run: PlanRun,
    private readonly progress: StepProgress,
  ) {
    this.alarm = new Alarm(() => run.changed());
    this.task = new Task(() => run.changed());
    this.lookout = new Lookout(() => run.changed());
    this.units = new Units(run, progress);
  }

  /** Returns, with nothing left running, once the step has ended or has to make way. */
  async work(): Promise<void> {
    const { run, progress } = this;
    for (;;) {
      const seen = run.changes;
      if (run.state.abort) this.cancel();
      const step = stepOf(run.state, progress) ?? progress.pinned;
      const news = step && this.lookout.newsOf(surveyRequest(run, progress, step));
      if (news) adoptSurvey(progress, step, news);
      if (!step || (this.isIdle && (this.isFinished || this.mustMakeWay))) break;

      const verdict = await judgeGate(run, progress, step);
      if (run.changes !== seen) continue;
      adoptVerdict(run, progress, verdict);
      const stall = trackStall(run, progress, step, verdict.asleep);
      this.alarm.set([verdict.recheck, stall, ...this.otherWakeUps()]);
      this.advance(step, verdict);
      run.publish();
      await condition(() => run.changes !== seen || (this.isIdle && this.mustMakeWay));
    }
    this.alarm.set([]);
    this.lookout.stop();
    await this.leave();
  }

  private get isIdle(): boolean {
    return this.progress.active.length === 0 && !this.task.isRunning;
  }

  private get isFinished(): boolean {
    const { progress } = this;
    const isOutstanding = progress.failures.length + progress.deferred.length + this.run.state.edits.length > 0;
    return unitsToCome(progress) === 0 && !isOutstanding && (progress.repin !== 'all' || progress.abandoned === true);
  }

  private get mustMakeWay(): boolean {
    const { state, historyIsLong } = this.run;
    const isCurrent = currentStep(state) === this.progress && stepOf(state, this.progress) !== undefined;
    return state.abort !== undefined || !isCurrent || (historyIsLong && state.edits.length === 0);
  }

  /** Starts whatever comes next: preparation, a look at the cluster, or units. */
  private advance(step: Step, verdict: Verdict): void {
    const { run, progress, lookout } = this;
    // Nodes come and go while a step waits for its first window, so it begins in earnest when that opens.
    if (verdict.asleep && progress.pending && progress.timing.units + progress.active.length === 0)
      progress.repin ??= 'roster';
    const isHeld = this.mustMakeWay || progress.failures.length + run.state.edits.length > 0;
    const chore = this.nextChore(step, verdict, isHeld);
    if (chore) this.task.start(chore);

    const request =
      isHeld || this.task.isRunning || !this.wantsSurvey(verdict) ? undefined : surveyRequest(run, progress, step);
    lookout.ask(request);
    if (!request) return this.forgetObstacles();
    const { sighting } = lookout;
    const isPaused = (progress.setback?.until ?? 0) > Date.now();
    const isOpen = verdict.reasons.every(({ key }) => key === progress.setback?.lock?.key);
    if (!sighting || !isOpen || isPaused || !offersWork(sighting)) return lookout.watch(request);
    if (sighting.askedAt === undefined) return lookout.look(request);
    if (step.kind === 'nodes' && step.nodes.taintPending && !progress.tainted)
      return this.task.start(() => setTaint(run, progress, true));
    if (this.units.admit(step, verdict, { ...sighting, askedAt: sighting.askedAt }) > 0) lookout.stop();
    else lookout.watch(request);
  }

  private nextChore(step: Step, verdict: Verdict, isHeld: boolean): (() => Promise<void>) | undefined {
    const { run, progress } = this;
    if (progress.toRelease.length > 0 && !run.state.abort) return () => releaseNodes(run, progress, 'skip');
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
    this.run.changed();
  }

  private otherWakeUps(): WakeUp[] {
    const { overrides, suspensions, allPlansSuspensions } = this.run.state;
    const { setback } = this.progress;
    const now = Date.now();
    return [
      ...overrides.map(({ until }) => ({ at: Date.parse(until), summary: 'Override lapses' })),
      ...suspensions.flatMap(({ until }) => (until ? [{ at: Date.parse(until), summary: 'Suspension expires' }] : [])),
      ...(setback && setback.until > now ? [{ at: setback.until, summary: 'Try the unit again' }] : []),
      // `resume --all` wakes the plans that it can list, but the list may lag and the web UI wakes none.
      ...allPlansSuspensions.slice(0, 1).map(({ since }) => ({
        at: now + Math.min(Math.max(2000, now - Date.parse(since)), LONGEST_MARKER_RECHECK_MS),
        summary: 'See whether all plans are still suspended',
      })),
    ];
  }

  private cancel(): void {
    this.units.cancel();
    if (!this.progress.pin || this.progress.repin) this.task.cancel();
  }

  private async leave(): Promise<void> {
    const { run, progress } = this;
    const isRemoved = stepOf(run.state, progress) === undefined;
    if (!this.isFinished && !isRemoved && !run.state.abort) {
      if (currentStep(run.state) !== progress) progress.reasons = [];
      return;
    }
    const isFinished = this.isFinished && !run.state.abort;
    Object.assign(progress, {
      reasons: [],
      obstacles: [],
      held: undefined,
      stalled: undefined,
      auditedKinds: undefined,
    });
    if (isFinished) {
      progress.ended = progress.abandoned ? 'Skipped' : 'Done';
      const { done, skipped, total } = unitCounts(progress);
      const detail = `${done} of ${total} done${skipped > 0 ? `, ${skipped} skipped` : ''}`;
      run.record({ event: 'step-ended', step: progress.name, result: progress.ended, detail });
    }
    if (isRemoved) run.state.steps = run.state.steps.filter((other) => other !== progress);
    await windDown(run, progress);
  }
}
