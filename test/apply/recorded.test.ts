import { expect, test } from '@jest/globals';
import { historyFromJSON } from '@temporalio/common/proto-utils';
import { documentsIn, readRunDocuments } from '../../src/apply/run-documents.js';
import { readPlan } from '../../src/plan/read.js';
import { readSet } from '../replay/archive.js';

const startOf = ([first]) => first.workflowExecutionStartedEventAttributes;
/** What the recorded edits change. Defaults differ between releases, so whole plans do not compare. */
const outline = ({ steps, schedule }) => [schedule, steps.map(({ name, kind, approval }) => [name, kind, approval])];

function recorded(release) {
  const histories = readSet(release)
    .filter(({ type }) => type === 'upgradePlan')
    .map(({ history }) => historyFromJSON(history).events);
  const byRun = new Map(histories.map((events) => [startOf(events).originalExecutionRunId, events]));
  const getHandle = (_, runId) => ({ fetchHistory: async () => ({ events: byRun.get(runId) }) });
  return {
    histories,
    byRun,
    client: { options: { loadedDataConverter: { payloadCodecs: [] } }, workflow: { getHandle } },
  };
}

test.each(['0.1.0-multi-step', '0.2.0'])(
  'the document read from a history of %s is what the run went on with',
  async (release) => {
    const { histories, client } = recorded(release);
    const continued = histories.filter((events) => startOf(events).continuedExecutionRunId);
    expect(continued.length).toBeGreaterThan(10);
    for (const events of continued) {
      const { accepted } = await readRunDocuments(client, { runId: startOf(events).continuedExecutionRunId }, {});
      expect(outline(readPlan(accepted.document))).toEqual(outline(documentsIn(events.slice(0, 1)).accepted.plan));
    }
  },
);

test("past retention, the run's own reading of its plan is what is left", async () => {
  const { histories, byRun, client } = recorded('0.2.0');
  const second = histories
    .map(startOf)
    .find(
      (start) =>
        start.continuedExecutionRunId === start.firstExecutionRunId &&
        !documentsIn(byRun.get(start.originalExecutionRunId)).accepted.document,
    );
  byRun.delete(second.firstExecutionRunId);
  const { accepted } = await readRunDocuments(client, { runId: second.originalExecutionRunId }, {});
  expect(accepted).toEqual({ plan: expect.objectContaining({ digest: expect.any(String) }) });
});
