import { Context } from '@temporalio/activity';
import { randomUUID } from 'node:crypto';
import { historyOf, signalIn } from '../temporal/global-suspension.js';
import { workerId } from './worker-id.js';

const MARK_SIGNAL = 'hookStarting';
const TEMPORAL_DEADLINE_MS = 10_000;

interface Mark {
  hook: string;
  launcher: string;
}

/**
 * Acquires the lock on a hook's command, by a signal to the unit's own workflow. The first such signal in the history
 * wins, so a hook without one has never begun, and two workers never both start it.
 */
export async function mayStartHook(home: string, hook: string): Promise<boolean> {
  const { client, info } = Context.current();
  const { workflowId = '', runId } = info.workflowExecution ?? {};
  const mark: Mark = { hook, launcher: workerId(home) ?? randomUUID() };
  const events = await client.withDeadline(Date.now() + TEMPORAL_DEADLINE_MS, async () => {
    await client.workflow.getHandle(workflowId, runId).signal(MARK_SIGNAL, mark);
    return historyOf(client, workflowId, runId);
  });
  const marks = events
    .flatMap(signalIn)
    .flatMap(({ name, payload }) => (name === MARK_SIGNAL ? [payload as Partial<Mark> | undefined] : []));
  return marks.find((other) => other?.hook === hook)?.launcher === mark.launcher;
}
