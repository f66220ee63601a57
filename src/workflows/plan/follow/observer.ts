import { isCancellation, proxyActivities, sleep } from '@temporalio/workflow';
import type { Activities } from '../../../activities/index.js';
import type { Followed, FollowedStep, FollowResult } from '../../../protocol/follow.js';
import { idle } from '../../activity-options.js';
import { rootFailure } from '../../failures.js';
import type { PlanRun } from '../run.js';
import { stepOf, targetVersion } from '../state/derived.js';
import type { ObserverFields, StepProgress } from '../state/fields.js';
import type { PlanStore } from '../state/store.js';
import { applyObservation } from './pending-work.js';

const { followPlan } = proxyActivities<Activities>(idle('Following: observe each interval, and report what changes'));

/** Runs the following activity until it finds a change, and applies its result. */
export async function observe(run: PlanRun, following: ObserverFields): Promise<void> {
  const { passedAt } = following;
  const stale = [...following.stale];
  try {
    applyResult(run, following, stale, await followPlan({ ref: run.ref, passedAt, stale }));
  } catch (error) {
    if (isCancellation(error)) throw error;
    following.trouble = rootFailure(error).message;
    run.note(`could not follow: ${following.trouble}`);
    run.publish();
    await sleep('1m', { summary: 'Follow again' });
  }
}

/** Has a step observed at once, and ignores what was observed of it before. */
export function markStale(following: ObserverFields, { name }: StepProgress): void {
  if (!following.stale.includes(name)) following.stale = [...following.stale, name];
}

export function requestFullCycle(following: ObserverFields): void {
  following.passedAt = undefined;
}

function applyResult(run: PlanStore, following: ObserverFields, asked: string[], result: FollowResult): void {
  following.passedAt = result.passedAt;
  following.trouble = undefined;
  run.dropNotes((note) => note.startsWith('could not follow: '));
  following.stale = following.stale.filter((name) => !asked.includes(name));
  const observations = new Map(result.observations.map((observation) => [observation.step, observation]));
  const checks = new Map(Object.entries(result.lastDriftChecks));
  for (const progress of run.state.steps.filter(({ name }) => !following.stale.includes(name))) {
    applyObservation(progress, observations.get(progress.name), checks.get(progress.name));
  }
  for (const event of result.events) run.record(event);
}

/** The answer to the `followed` query. */
export function followedBy(run: PlanStore): Followed | undefined {
  const { state } = run;
  const steps = state.steps.flatMap((progress): FollowedStep[] => {
    const step = stepOf(state, progress);
    if (!step) return [];
    const { observed: last, declined = [], corrections = [], ended } = progress;
    const known = { last, declined: [...declined], corrections: [...corrections] };
    const reached = ended && targetVersion(run, progress);
    return [{ step: run.withIgnored(step), ...known, ...run.driverOf(step).followed?.(progress), reached }];
  });
  return state.plan.follow && { follow: state.plan.follow, steps };
}
