import type { Context } from '@temporalio/activity';
import { heartbeatIntervalMs, IDLE_HEARTBEAT_TIMEOUT_MS } from '../protocol/heartbeats.js';

const details = new WeakMap<Context, unknown>();

/** Sets what the next heartbeats carry. Temporal keeps only the last one, so each repeats the latest details. */
export function setHeartbeatDetails(context: Context, latest: unknown): void {
  details.set(context, latest);
}

export function isIdle({ info }: Context): boolean {
  return (info.heartbeatTimeoutMs ?? 0) >= IDLE_HEARTBEAT_TIMEOUT_MS;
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
    context.heartbeat(details.get(context) ?? context.info.heartbeatDetails);
    timer = schedule();
  }
  return () => {
    activities -= 1;
    clearTimeout(timer);
  };
}
