import { ActivityCancellationType, condition, isCancellation, proxyActivities, sleep } from '@temporalio/workflow';
import type { Activities } from '../../../activities/index.js';
import { dueKey, type Followed, type FollowedStep, type FollowResult } from '../../../protocol/follow.js';
import { longRunning } from '../../activity-options.js';
import { rootFailure } from '../../failures.js';
import { UpdatableTimer } from '../../updatable-timer.js';
import { judgeIdleGate, expiryTimers } from '../gate/judge.js';
import { closeRound, takeUpDueWork } from './pending-work.js';
import type { PlanRun } from '../run.js';
import { mayWork, skippedNodes, stepOf } from '../state/derived.js';
import type { Following, StepProgress } from '../state/fields.js';
import { trackUnreadable } from '../gate/stalls.js';
import { StepLoop } from '../step-loop.js';
import { BackgroundTask } from '../../background-task.js';

const { followPlan } = proxyActivities<Activities>({
  ...longRunning('Following: observe each interval, and report what changes'),
  cancellationType: ActivityCancellationType.TRY_CANCEL,
});

/** Keeps the cluster at the plan. One activity observes; whatever it finds due goes through the same gate as ever. */
export async function follow(run: PlanRun): Promise<void> {
  const { state } = run;
  if (!state.following) run.record({ event: 'following', detail: 'every step has ended; the plan now follows' });
  const following = (state.following ??= { reasons: [], stale: [] });
  const working = new Set<StepProgress>();
  let ownChanges = 0;
  const observer = new BackgroundTask(() => (ownChanges += 1));
  const alarm = new UpdatableTimer(() => run.changed());
  const mustStop = (): boolean =>
    !!state.abort || !state.plan.follow || (run.historyIsLong && state.edits.length === 0);

  function work(progress: StepProgress): void {
    working.add(progress);
    void new StepLoop(run, progress).work().then(() => {
      working.delete(progress);
      if (progress.ended) closeRound(following, progress);
      if (progress.ended) observer.cancel();
      ownChanges += 1;
    });
  }

  function advance(): void {
    // A step that has ended may still be winding down, with the work that it has just done as due.
    for (const progress of state.steps) if (!(progress.ended && working.has(progress))) takeUpDueWork(run, progress);
    for (const progress of state.steps) if (!working.has(progress) && mayWork(state, progress)) work(progress);
    observer.start(() => observe(run, following));
  }

  let [judged, digest] = [-1, state.plan.digest];
  while (!mustStop() || working.size > 0 || observer.isRunning) {
    run.applyPatch();
    if (run.mustSpareHistory) await run.spareHistory();
    const [seen, seenOwn, wasStopping] = [run.changesFor(), ownChanges, mustStop()];
    if (judged !== seen) await judgeIdleGate(run, following);
    judged = seen;
    alarm.set([...expiryTimers(state), ...trackUnreadable(run, following.trouble)]);
    if (digest !== state.plan.digest) following.passedAt = undefined;
    if (mustStop() || digest !== state.plan.digest) observer.cancel();
    digest = state.plan.digest;
    if (!mustStop()) advance();
    run.publish();
    const isOver = (): boolean => mustStop() && working.size === 0 && !observer.isRunning;
    await condition(
      () => run.changesFor() !== seen || ownChanges !== seenOwn || mustStop() !== wasStopping || isOver(),
    );
  }
  alarm.set([]);
  if (state.plan.follow) return;
  state.following = undefined;
  for (const progress of state.steps)
    Object.assign(progress, { observed: undefined, ...(progress.ended && { stalled: undefined }) });
}

async function observe(run: PlanRun, following: Following): Promise<void> {
  const { passedAt } = following;
  const stale = [...following.stale];
  try {
    adoptNews(run, following, stale, await followPlan({ ref: run.ref, passedAt, stale }));
  } catch (error) {
    if (isCancellation(error)) throw error;
    following.trouble = rootFailure(error).message;
    run.note(`could not follow: ${following.trouble}`);
    run.publish();
    await sleep('1m', { summary: 'Follow again' });
  }
}

function adoptNews(run: PlanRun, following: Following, asked: string[], content: FollowResult): void {
  following.passedAt = content.passedAt;
  following.trouble = undefined;
  run.dropNotes((note) => note.startsWith('could not follow: '));
  following.stale = following.stale.filter((name) => !asked.includes(name));
  const observations = new Map(content.observations.map((observation) => [observation.step, observation]));
  const checks = new Map(Object.entries(content.lastDriftChecks));
  for (const progress of run.state.steps.filter(({ name }) => !following.stale.includes(name))) {
    const observed = observations.get(progress.name);
    if (observed) progress.observed = observed;
    else if (progress.observed?.lastDriftCheck) progress.observed.lastDriftCheck = checks.get(progress.name);
    // Drift that was skipped and has gone is new drift when it comes back.
    if (observed?.conditions?.some(({ type, status }) => type === 'Drifted' && status === 'False'))
      progress.declined = progress.declined?.filter((key) => !key.startsWith(dueKey('drift', '')));
  }
  for (const event of content.events) run.record(event);
}

export function followedBy(run: PlanRun): Followed | undefined {
  const { state } = run;
  const steps = state.steps.flatMap((progress) => followedStep(run, progress));
  return state.plan.follow && { follow: state.plan.follow, steps };
}

function followedStep(run: PlanRun, progress: StepProgress): FollowedStep[] {
  const step = stepOf(run.state, progress);
  if (!step) return [];
  const { observed: last, declined = [], corrections = [], ended, to } = progress;
  return [
    {
      step: run.withIgnoredNodes(step),
      last,
      declined,
      corrections,
      skippedNodes: skippedNodes(progress),
      reached: ended && to,
    },
  ];
}
