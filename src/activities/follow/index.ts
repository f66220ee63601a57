import { Context } from '@temporalio/activity';
import { Outage } from '../../protocol/errors.js';
import type { Followed, FollowNews, FollowPulse, FollowRequest } from '../../protocol/follow.js';
import { planWorkflowId } from '../../protocol/ids.js';
import { FOLLOWED_QUERY } from '../../protocol/messages.js';
import { heartbeat } from '../heartbeat.js';
import type { ReleaseDependencies } from '../release/live-release.js';
import { type Observer, type Surroundings, untilNews } from './loop.js';
import { observeNodes } from './nodes.js';
import { Pass } from './cycle.js';
import { observeRelease } from './release.js';

const ANSWER_WITHIN_MS = 15_000;

/** One long activity, so that a pass that finds nothing new writes nothing to the plan's history. */
export async function followPlan(deps: ReleaseDependencies, request: FollowRequest): Promise<FollowNews> {
  const context = Context.current();
  const { client, info } = context;
  const followed = await client.withDeadline(Date.now() + ANSWER_WITHIN_MS, () =>
    client.workflow.getHandle(planWorkflowId(request.ref.plan)).query<Followed | undefined>(FOLLOWED_QUERY),
  );
  if (!followed) throw new Outage(`Plan ${request.ref.plan} no longer follows.`);
  const { driftIntervalMs } = followed.follow;
  const surroundings: Surroundings = {
    now: Date.now,
    sleep: (ms) => context.sleep(ms),
    beginPass: (now) => observerFor(new Pass(deps, request.ref, { now, driftIntervalMs }), context.cancellationSignal),
    pulse: (pulse) => heartbeat(context, pulse),
  };
  return untilNews(followed, request, surroundings, info.heartbeatDetails as FollowPulse | undefined);
}

function observerFor(pass: Pass, signal: AbortSignal): Observer {
  return async ({ step, ...rest }, { afresh }) => {
    signal.throwIfAborted();
    const sighting =
      step.kind === 'release'
        ? await observeRelease(pass, { ...rest, step }, afresh)
        : { observation: await observeNodes(pass, { ...rest, step }), events: [] };
    // What a worker that is stopping could not see is no news of the cluster.
    signal.throwIfAborted();
    return sighting;
  };
}
