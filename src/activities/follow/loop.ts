import { digestOf } from '../../plan/json.js';
import { isFollowed } from '../../protocol/follow.js';
import type { Followed, FollowedStep, FollowEvent, FollowNews } from '../../protocol/follow.js';
import type { FollowPulse, FollowRequest, Observation } from '../../protocol/follow.js';

const AT_ONCE = 8;

export interface Sighting {
  observation: Observation;
  events: FollowEvent[];
}

/** Looks at one step, and never throws for that step's trouble. With `afresh`, no earlier finding is relied on. */
export type Observer = (followed: FollowedStep, options: { afresh: boolean }) => Promise<Sighting>;

/** The clock and the cluster, which the loop knows only through this. */
export interface Surroundings {
  now(): number;
  sleep(ms: number): Promise<void>;
  beginPass(now: number): Observer;
  pulse(pulse: FollowPulse): void;
}

/** Makes a pass each interval, and returns only once one has found something that the plan does not know. */
export async function untilNews(
  { follow, steps }: Followed,
  request: Omit<FollowRequest, 'ref'>,
  surroundings: Surroundings,
  earlierAttempt?: FollowPulse,
): Promise<FollowNews> {
  const stored = lastDriftChecksIn(steps.flatMap(({ last }) => last ?? []));
  let pulse = earlierAttempt ?? { passedAt: request.passedAt, lastDriftChecks: stored };
  const all = steps.map(({ step }) => step);
  const followed = new Set(all.filter((step) => isFollowed(step, all)));
  const stale = new Set(request.stale);
  for (;;) {
    // Only what the plan knows already: after a crash, a check whose finding was lost must be made again.
    surroundings.pulse(pulse);
    const { passedAt, lastDriftChecks } = pulse;
    const waitMs = passedAt === undefined ? 0 : Date.parse(passedAt) + follow.intervalMs - surroundings.now();
    const isWhole = stale.size === 0 || waitMs <= 0;
    if (isWhole && waitMs > 0) await surroundings.sleep(Math.min(waitMs, follow.intervalMs));

    const now = surroundings.now();
    const observe = surroundings.beginPass(now);
    const looked = steps.filter(({ step }) => isWhole || stale.has(step.name));
    const sightings = await mapFew(looked, async (subject): Promise<Sighting & { isNews: boolean }> => {
      const { name } = subject.step;
      const last = subject.last && { ...subject.last, lastDriftCheck: lastDriftChecks[name] };
      const { observation, events } = followed.has(subject.step)
        ? await observe({ ...subject, last }, { afresh: passedAt === undefined || stale.has(name) })
        : { observation: { step: name }, events: [] };
      // What is due just after a step's units have ended waits for the next pass, so that no step can spin.
      if (stale.has(name)) observation.due = undefined;
      return { observation, events, isNews: gistOf(observation) !== gistOf(last ?? { step: name }) };
    });

    pulse = {
      passedAt: isWhole ? new Date(now).toISOString() : passedAt,
      lastDriftChecks: { ...lastDriftChecks, ...lastDriftChecksIn(sightings.map(({ observation }) => observation)) },
    };
    const observations = sightings.filter(({ isNews }) => isNews).map(({ observation }) => observation);
    if (observations.length > 0 || stale.size > 0)
      return { ...pulse, observations, events: sightings.flatMap(({ events }) => events) };
  }
}

function gistOf(observation: Observation): string {
  return digestOf({ ...observation, lastDriftCheck: undefined });
}

function lastDriftChecksIn(observations: Observation[]): Record<string, string> {
  return Object.fromEntries(
    observations.flatMap(({ step, lastDriftCheck }) => (lastDriftCheck ? [[step, lastDriftCheck]] : [])),
  );
}

async function mapFew<T, R>(items: T[], work: (item: T) => Promise<R>): Promise<R[]> {
  const results: R[] = [];
  const queue = items.entries();
  async function drain(): Promise<void> {
    for (const [index, item] of queue) results[index] = await work(item);
  }
  await Promise.all(Array.from({ length: AT_ONCE }, drain));
  return results;
}
