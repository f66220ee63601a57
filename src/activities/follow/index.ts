import { Context } from '@temporalio/activity';
import { TransientError } from '../../protocol/errors.js';
import type { Followed, FollowResult, FollowHeartbeat, FollowRequest } from '../../protocol/follow.js';
import { planWorkflowId } from '../../protocol/ids.js';
import { FOLLOWED_QUERY } from '../../protocol/messages.js';
import { heartbeat } from '../heartbeat.js';
import type { ReleaseDependencies } from '../release/live-release.js';
import { type Observer, type LoopDeps, pollUntilChanged } from './loop.js';
import { observeNodes } from './nodes.js';
import { ReconcileCycle } from './cycle.js';
import { observeRelease } from './release.js';

const ANSWER_WITHIN_MS = 15_000;

/** One long activity, so that a reconcile cycle that finds no change writes nothing to the plan's history. */
export async function followPlan(deps: ReleaseDependencies, request: FollowRequest): Promise<FollowResult> {
  const context = Context.current();
  const { client, info } = context;
  const followed = await client.withDeadline(Date.now() + ANSWER_WITHIN_MS, () =>
    client.workflow.getHandle(planWorkflowId(request.ref.plan)).query<Followed | undefined>(FOLLOWED_QUERY),
  );
  if (!followed) throw new TransientError(`Plan ${request.ref.plan} no longer follows.`);
  const { driftIntervalMs } = followed.follow;
  const loopDeps: LoopDeps = {
    now: Date.now,
    sleep: (ms) => context.sleep(ms),
    beginCycle: (now) =>
      observerFor(new ReconcileCycle(deps, request.ref, { now, driftIntervalMs }), context.cancellationSignal),
    heartbeat: (details) => heartbeat(context, details),
  };
  return pollUntilChanged(followed, request, loopDeps, info.heartbeatDetails as FollowHeartbeat | undefined);
}

function observerFor(cycle: ReconcileCycle, signal: AbortSignal): Observer {
  return async ({ step, ...rest }, { afresh }) => {
    signal.throwIfAborted();
    const result =
      step.kind === 'release'
        ? await observeRelease(cycle, { ...rest, step }, afresh)
        : { observation: await observeNodes(cycle, { ...rest, step }), events: [] };
    // Errors from a worker that is stopping must not be reported as the state of the cluster.
    signal.throwIfAborted();
    return result;
  };
}
