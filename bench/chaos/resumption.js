import { setTimeout as sleep } from 'node:timers/promises';
import { IDLE_HEARTBEAT_TIMEOUT_MS } from '../../dist/protocol/heartbeats.js';

const GIVE_UP_MS = 60_000;
const millisecondsOf = (time) => Number(time?.seconds ?? 0) * 1000 + (time?.nanos ?? 0) / 1e6;

/**
 * Notes how long it takes from a worker's return until ALL the work that was waiting has been taken up again: every
 * activity and workflow task that Temporal had pending for a plan or a unit.
 */
export async function timeResumption({ tidegate, timeline }, plans, worker) {
  const returnedAt = Date.now();
  const describe = (id) =>
    tidegate.temporal.workflow
      .getHandle(id)
      .describe()
      .then(
        ({ status, raw }) => (status.name === 'RUNNING' ? [{ id, ...raw }] : []),
        () => [],
      );
  const describeAll = async (ids) => (await Promise.all(ids.map(describe))).flat();
  const parents = await describeAll(plans.map((name) => `plan/${name}`));
  const children = await describeAll(parents.flatMap((it) => it.pendingChildren.map((child) => child.workflowId)));
  const attempts = new Map(
    [...parents, ...children].flatMap((it) => it.pendingActivities.map((task) => [keyOf(it, task), task.attempt])),
  );

  function waits(workflow) {
    // An attempt that fails at once is never seen running, but the number of the next one shows it.
    // One that heartbeats is with a second worker.
    // An idle one, of a plan that waits for people or a window, holds up no work.
    const isStale = (task) =>
      millisecondsOf(task.activityOptions?.heartbeatTimeout) < IDLE_HEARTBEAT_TIMEOUT_MS &&
      task.attempt < attempts.get(keyOf(workflow, task)) + 2 &&
      millisecondsOf(task.lastStartedTime) < worker.startedAt &&
      millisecondsOf(task.lastHeartbeatTime) < returnedAt;
    const { pendingActivities, pendingWorkflowTask: task } = workflow;
    return pendingActivities.some(isStale) || (task && millisecondsOf(task.originalScheduledTime) < returnedAt);
  }
  let waiting = [...parents, ...children].filter(waits);
  if (waiting.length === 0) return;
  while (waiting.length > 0 && Date.now() - returnedAt < GIVE_UP_MS) {
    await sleep(300);
    waiting = (await describeAll(waiting.map(({ id }) => id))).filter(waits);
  }
  timeline.add('resumed', { ms: Date.now() - returnedAt });
}

function keyOf({ workflowExecutionInfo }, { activityId }) {
  return `${workflowExecutionInfo.execution.runId} ${activityId}`;
}
