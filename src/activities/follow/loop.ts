import pLimit from 'p-limit';
import { digestOf } from '../../plan/json.js';
import { isFollowed } from '../../protocol/follow.js';
import type { Followed, FollowedStep, FollowEvent, FollowResult } from '../../protocol/follow.js';
import type { FollowHeartbeat, FollowRequest, Observation } from '../../protocol/follow.js';

const CONCURRENCY = 8;

export interface StepObservation {
  observation: Observation;
  events: FollowEvent[];
}

/** Observes one step, and never throws for that step's errors. With `afresh`, no earlier result is reused. */
export type Observer = (followed: FollowedStep, options: { afresh: boolean }) => Promise<StepObservation>;

/** The clock and the cluster, injected so that the loop can be tested over simulated years. */
export interface LoopDeps {
  now(): number;
  sleep(ms: number): Promise<void>;
  beginCycle(now: number): Observer;
  /** Wraps the observations of a cycle. */
  whileWorking?<T>(work: () => Promise<T>): Promise<T>;
  heartbeat(details: FollowHeartbeat): void;
  endsAfterOneCycle?: boolean;
}

/** Runs a reconcile cycle each interval, and returns once one has found something that the plan does not know. */
export async function pollUntilChanged(
  { follow, steps }: Followed,
  request: Omit<FollowRequest, 'ref'>,
  loopDeps: LoopDeps,
  earlierAttempt?: FollowHeartbeat,
): Promise<FollowResult> {
  const stored = lastDriftChecksIn(steps.flatMap(({ last }) => last ?? []));
  let details = earlierAttempt ?? { passedAt: request.passedAt, lastDriftChecks: stored };
  const all = steps.map(({ step }) => step);
  const followed = new Set(all.filter((step) => isFollowed(step, all)));
  const stale = new Set(request.stale);
  for (;;) {
    // The heartbeat holds only what the plan knows already: after a crash, a check whose result was lost must run
    // again.
    loopDeps.heartbeat(details);
    const { passedAt, lastDriftChecks } = details;
    const waitMs = passedAt === undefined ? 0 : Date.parse(passedAt) + follow.intervalMs - loopDeps.now();
    const isWhole = stale.size === 0 || waitMs <= 0;
    if (isWhole && waitMs > 0) await loopDeps.sleep(Math.min(waitMs, follow.intervalMs));

    const now = loopDeps.now();
    const observe = loopDeps.beginCycle(now);
    const looked = steps.filter(({ step }) => isWhole || stale.has(step.name));
    const observeAll = (): Promise<(StepObservation & { hasChanged: boolean })[]> =>
      pLimit(CONCURRENCY).map(looked, async (subject) => {
        const { name } = subject.step;
        const last = subject.last && { ...subject.last, lastDriftCheck: lastDriftChecks[name] };
        const { observation, events } = followed.has(subject.step)
          ? await observe({ ...subject, last }, { afresh: passedAt === undefined || stale.has(name) })
          : { observation: { step: name }, events: [] };
        // Work that is due right after a step's units have ended waits for the next cycle, so that no step can loop.
        if (stale.has(name)) observation.due = undefined;
        return {
          observation,
          events,
          hasChanged: fingerprintOf(observation) !== fingerprintOf(last ?? { step: name }),
        };
      });
    const observed = await (loopDeps.whileWorking?.(observeAll) ?? observeAll());

    details = {
      passedAt: isWhole ? new Date(now).toISOString() : passedAt,
      lastDriftChecks: { ...lastDriftChecks, ...lastDriftChecksIn(observed.map(({ observation }) => observation)) },
    };
    const observations = observed.filter(({ hasChanged }) => hasChanged).map(({ observation }) => observation);
    if (observations.length > 0 || stale.size > 0 || loopDeps.endsAfterOneCycle)
      return { ...details, observations, events: observed.flatMap(({ events }) => events) };
  }
}

function fingerprintOf(observation: Observation): string {
  return digestOf({ ...observation, lastDriftCheck: undefined });
}

function lastDriftChecksIn(observations: Observation[]): Record<string, string> {
  return Object.fromEntries(
    observations.flatMap(({ step, lastDriftCheck }) => (lastDriftCheck ? [[step, lastDriftCheck]] : [])),
  );
}
