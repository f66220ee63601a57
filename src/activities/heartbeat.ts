import type { Context } from '@temporalio/activity';
import proto from '@temporalio/proto';
import { TransientError } from '../protocol/errors.js';
import { heartbeatIntervalMs, IDLE_HEARTBEAT_TIMEOUT_MS } from '../protocol/heartbeats.js';

const { PENDING_ACTIVITY_STATE_STARTED } = proto.temporal.api.enums.v1.PendingActivityState;

const details = new WeakMap<Context, unknown>();

/** Sets what the next heartbeats carry. Temporal keeps only the last one, so each repeats the latest details. */
export function setHeartbeatDetails(context: Context, latest: unknown): void {
  details.set(context, latest);
}

export function isIdle({ info }: Context): boolean {
  return (info.heartbeatTimeoutMs ?? 0) >= IDLE_HEARTBEAT_TIMEOUT_MS;
}

function heartbeat(context: Context): void {
  context.heartbeat(details.get(context) ?? context.info.heartbeatDetails);
}

let activities = 0;

/** Heartbeats until the returned function is called. */
export function keepAlive(context: Context): () => void {
  const startedAt = Date.now();
  activities += 1;
  let timer = schedule();
  function schedule(): NodeJS.Timeout {
    const facts = { isIdle: isIdle(context), ageMs: Date.now() - startedAt, activities };
    return setTimeout(beat, heartbeatIntervalMs(facts));
  }
  function beat(): void {
    heartbeat(context);
    timer = schedule();
  }
  return () => {
    activities -= 1;
    clearTimeout(timer);
  };
}

/**
 * For the part of an idle activity that may run a plan's commands or Jobs. It does not begin once the activity has been
 * cancelled, and meanwhile hears of a cancellation as soon as any other activity does.
 */
export async function whileWorking<T>(context: Context, work: () => Promise<T>): Promise<T> {
  const timer = setInterval(heartbeat, heartbeatIntervalMs({ isIdle: false, ageMs: 0, activities }), context);
  try {
    if (await isWanted(context)) return await work();
    await context.sleep(IDLE_HEARTBEAT_TIMEOUT_MS);
    throw new TransientError(`Temporal no longer has ${context.info.activityType} as running.`);
  } finally {
    clearInterval(timer);
  }
}

/** By a description of its workflow, which Temporal Cloud does not bill. */
async function isWanted({ client, info }: Context): Promise<boolean> {
  const request = { namespace: client.options.namespace, execution: info.workflowExecution };
  const { workflowExecutionInfo, pendingActivities } = await client.workflowService.describeWorkflowExecution(request);
  const state = pendingActivities.find(({ activityId }) => activityId === info.activityId)?.state;
  return !workflowExecutionInfo?.closeTime && state === PENDING_ACTIVITY_STATE_STARTED;
}
