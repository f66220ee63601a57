import { Context } from '@temporalio/activity';
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { type HookLock, hookLockSignal } from '../protocol/messages.js';
import { historyOf, signalIn } from '../temporal/history.js';
import { workerId } from './worker-id.js';

const TEMPORAL_DEADLINE_MS = 10_000;
const BUFFERED_MS = 50;

/**
 * Acquires the lock on a hook's command, by a signal to the unit's own workflow. The first such signal in the history
 * wins, so a hook without one has never begun, and two workers never both start it.
 */
export async function mayStartHook(home: string, hook: string): Promise<boolean> {
  const { client, info } = Context.current();
  const { workflowId = '', runId } = info.workflowExecution ?? {};
  const lock: HookLock = { hook, launcher: workerId(home) ?? randomUUID() };
  return client.withDeadline(Date.now() + TEMPORAL_DEADLINE_MS, async () => {
    await client.workflow.getHandle(workflowId, runId).signal(hookLockSignal, lock);
    // Temporal buffers a signal while a workflow task runs, and only then adds it to the history.
    for (;;) {
      const first = locksIn(await historyOf(client, workflowId, runId)).find((other) => other?.hook === hook);
      if (first) return first.launcher === lock.launcher;
      await sleep(BUFFERED_MS);
    }
  });
}

function locksIn(events: Awaited<ReturnType<typeof historyOf>>): (Partial<HookLock> | undefined)[] {
  return events
    .flatMap(signalIn)
    .flatMap(({ name, payload }) => (name === hookLockSignal.name ? [payload as Partial<HookLock> | undefined] : []));
}
