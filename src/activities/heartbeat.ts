import type { Context } from '@temporalio/activity';

const details = new WeakMap<Context, unknown>();

/** Temporal keeps only the last heartbeat, so each repeats the latest details, an earlier attempt's included. */
export function heartbeat(context: Context, latest?: unknown): void {
  if (latest !== undefined) details.set(context, latest);
  context.heartbeat(details.get(context) ?? context.info.heartbeatDetails);
}
