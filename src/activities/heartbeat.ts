import type { Context } from '@temporalio/activity';

const details = new WeakMap<Context, unknown>();

/** Temporal keeps only the last heartbeat, so each repeats the latest details, an earlier attempt's included. */
export function heartbeat(context: Context, latest?: unknown): void {
  if (latest !== undefined) details.set(context, latest);
  context.heartbeat(details.get(context) ?? context.info.heartbeatDetails);
}

let alive = 0;

/** Heartbeats until the returned function is called. */
export function keepAlive(context: Context): () => void {
  alive += 1;
  let timer = setTimeout(beat, heartbeatMs(alive));
  function beat(): void {
    heartbeat(context);
    timer = setTimeout(beat, heartbeatMs(alive));
  }
  return () => {
    alive -= 1;
    clearTimeout(timer);
  };
}

/**
 * The heartbeat interval. Each is a write for Temporal, so it grows with the number of activities, well below the 10 s
 * timeout.
 */
function heartbeatMs(activities: number): number {
  return Math.min(Math.max(1000, 50 * activities), 4000);
}
