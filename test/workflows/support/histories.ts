import { bench } from './shared-bench.js';

export async function historiesOf(name) {
  const histories = [];
  for (
    let runId;
    runId !== '';
    runId = histories[0].events[0].workflowExecutionStartedEventAttributes.continuedExecutionRunId
  ) {
    histories.unshift(await bench.tidegate.temporal.workflow.getHandle(`plan/${name}`, runId).fetchHistory());
  }
  return histories;
}
