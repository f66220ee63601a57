import { ActivityCancellationType, condition, isCancellation, proxyActivities, sleep } from '@temporalio/workflow';
import type { Activities } from '../../activities/index.js';
import type { Followed, FollowNews } from '../../protocol/follow.js';
import { patient } from '../activity-options.js';
import { rootFailure } from '../failures.js';
import { Alarm } from './alarm.js';
import { judgeIdleGate, lapses } from './gate.js';
import type { PlanRun } from './run.js';
import { mayWork, stepOf, type Following, type PlanState, type StepProgress } from './state.js';
import { StepLoop } from './step.js';
import { Task } from './task.js';

const { followPlan } = proxyActivities<Activities>({
  ...patient('Following: observe each interval, and report what changes'),
  cancellationType: ActivityCancellationType.TRY_CANCEL,
});

/** Keeps the cluster at the plan. One activity observes; whatever it finds due goes through the same gate as ever. */
export async function follow(run: PlanRun): Promise<void> {
  const { state } = run;
  if (!state.following) run.record({ event: 'following', detail: 'every step has ended; the plan now follows' });
  const following = (state.following ??= { reasons: [], stale: [] });
  const working = new Set<StepProgress>();
  let ownChanges = 0;
  const observer = new Task(() => (ownChanges += 1));
  const alarm = new Alarm(() => run.changed());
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

  let [judged, digest] = [-1, state.plan.digest];
  while (!mustStop() || working.size > 0 || observer.isRunning) {
    const [seen, seenOwn, wasStopping] = [run.changesFor(), ownChanges, mustStop()];
    if (judged !== seen) await judgeIdleGate(run, following);
    judged = seen;
    alarm.set(lapses(state));
    if (digest !== state.plan.digest) following.passedAt = undefined;
    if (mustStop() || digest !== state.plan.digest) observer.cancel();
    digest = state.plan.digest;
    if (!mustStop()) {
      for (const progress of state.steps) takeUpDueWork(run, progress);
      for (const progress of state.steps) if (!working.has(progress) && mayWork(state, progress)) work(progress);
      observer.start(() => observe(run, following));
    }
    run.publish();
    const isOver = (): boolean => mustStop() && working.size === 0 && !observer.isRunning;
    await condition(
      () => run.changesFor() !== seen || ownChanges !== seenOwn || mustStop() !== wasStopping || isOver(),
    );
  }
  alarm.set([]);
  if (!state.plan.follow) state.following = undefined;
}

async function observe(run: PlanRun, following: Following): Promise<void> {
  const { passedAt } = following;
  const stale = [...following.stale];
  try {
    adoptNews(run, following, stale, await followPlan({ ref: run.ref, passedAt, stale }));
  } catch (error) {
    if (isCancellation(error)) throw error;
    run.note(`could not follow: ${rootFailure(error).message}`);
    run.publish();
    await sleep('1m', { summary: 'Follow again' });
  }
}

function adoptNews(run: PlanRun, following: Following, asked: string[], news: FollowNews): void {
  following.passedAt = news.passedAt;
  following.stale = following.stale.filter((name) => !asked.includes(name));
  for (const observation of news.observations) {
    const progress = run.state.steps.find(({ name }) => name === observation.step);
    if (progress && !following.stale.includes(progress.name)) progress.observed = observation;
  }
  for (const event of news.events) run.record(event);
}

function takeUpDueWork(run: PlanRun, progress: StepProgress): void {
  const due = progress.observed?.due;
  if (progress.ended) {
    if (!due || due.key === progress.declined) return;
    run.record({ event: 'due', step: progress.name, detail: due.summary });
    if (progress.abandoned) progress.skipped = { count: 0, names: [] };
    Object.assign(progress, { ended: undefined, abandoned: undefined, declined: undefined });
  } else {
    // Work that has not begun is pinned again when what is due changes, or goes away.
    if (!progress.round || progress.hasStarted || progress.round.key === due?.key) return;
    progress.failures = [];
  }
  Object.assign(progress, {
    round: { key: due?.key },
    repin: 'all',
    approvals: [],
    next: undefined,
    hasStarted: undefined,
  });
  progress.reasons = progress.reasons.filter(({ kind }) => kind !== 'approval');
  run.changed(progress);
}

function closeRound(following: Following, progress: StepProgress): void {
  if (progress.abandoned) progress.declined = progress.observed?.due?.key ?? progress.round?.key;
  progress.round = undefined;
  if (progress.observed) progress.observed.due = undefined;
  if (!following.stale.includes(progress.name)) following.stale.push(progress.name);
}

export function followedBy(run: PlanRun): Followed | undefined {
  const { state } = run;
  const steps = state.steps.flatMap((progress) => followedStep(run, state, progress));
  return state.plan.follow && { follow: state.plan.follow, steps };
}

function followedStep(run: PlanRun, state: PlanState, progress: StepProgress): Followed['steps'] {
  const step = stepOf(state, progress);
  const skippedNodes = step?.kind === 'nodes' ? progress.skipped.names.map((unit) => unit.slice('node/'.length)) : [];
  return step ? [{ step: run.withIgnoredNodes(step), last: progress.observed, skippedNodes }] : [];
}
