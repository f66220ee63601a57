import { Context } from '@temporalio/activity';
import { stepUses } from '../../plan/policy/uses.js';
import { TransientError } from '../../protocol/errors.js';
import type { FollowedStep, FollowHeartbeat, FollowRequest, FollowResult } from '../../protocol/follow.js';
import { planWorkflowId } from '../../protocol/ids.js';
import { followedQuery } from '../../protocol/messages.js';
import type { Dependencies } from '../dependencies.js';
import { isIdle, setHeartbeatDetails, whileWorking } from '../heartbeat.js';
import { ReconcileCycle } from './cycle.js';
import { type LoopDeps, type Observer, pollUntilChanged, type StepObservation } from './loop.js';
import { observeNodes } from './nodes.js';
import { observeRelease } from './release.js';

const ANSWER_WITHIN_MS = 15_000;

export interface FollowActivities {
  followPlan: (request: FollowRequest) => Promise<FollowResult>;
}

export function followActivities(deps: Dependencies): FollowActivities {
  return { followPlan: (request) => followPlan(deps, request) };
}

/** One long activity, so that a reconcile cycle that finds no change writes nothing to the plan's history. */
async function followPlan(deps: Dependencies, request: FollowRequest): Promise<FollowResult> {
  const context = Context.current();
  const { client, info } = context;
  const followed = await client.withDeadline(Date.now() + ANSWER_WITHIN_MS, () =>
    client.workflow.getHandle(planWorkflowId(request.ref.plan)).query(followedQuery),
  );
  if (!followed) throw new TransientError(`Plan ${request.ref.plan} no longer follows.`);
  // The steps come by query, so the policy's guard, which reads an activity's input, has not seen them.
  if (deps.policy.file) deps.policy.require(...followed.steps.flatMap(({ step }) => stepUses(step, deps.env)));
  const { driftIntervalMs } = followed.follow;
  const loopDeps: LoopDeps = {
    now: Date.now,
    sleep: (ms) => context.sleep(ms),
    beginCycle: (now) =>
      observerFor(new ReconcileCycle(deps, request.ref, { now, driftIntervalMs }), context.cancellationSignal),
    whileWorking: (work) => whileWorking(context, work),
    heartbeat: (details) => setHeartbeatDetails(context, details),
    // An earlier release scheduled it with a short heartbeat timeout, which only a new activity leaves behind.
    endsAfterOneCycle: !isIdle(context),
  };
  return pollUntilChanged(followed, request, loopDeps, info.heartbeatDetails as FollowHeartbeat | undefined);
}

function observerFor(cycle: ReconcileCycle, signal: AbortSignal): Observer {
  return async (followed, { afresh }) => {
    signal.throwIfAborted();
    const result = await observe(cycle, followed, afresh);
    // Errors from a worker that is stopping must not be reported as the state of the cluster.
    signal.throwIfAborted();
    return result;
  };
}

async function observe(
  cycle: ReconcileCycle,
  { step, ...rest }: FollowedStep,
  afresh: boolean,
): Promise<StepObservation> {
  switch (step.kind) {
    case 'release':
      return observeRelease(cycle, { ...rest, step }, afresh);
    case 'nodes':
      return { observation: await observeNodes(cycle, { ...rest, step }), events: [] };
    default:
      return { observation: { step: step.name }, events: [] };
  }
}
