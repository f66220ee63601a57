import { expect, test } from '@jest/globals';
import { SharedSuspensions } from '../../src/client/stored-status.js';
import { FLEET_LABELS } from '../../src/protocol/fleet.js';

test("the status of a fleet's plan does not wait for a workflow task of the fleet's that never ends", async () => {
  const suspension = { id: 's1', since: '2027-01-01T00:00:00.000Z', message: 'incident' };
  const execution = {
    workflowId: 'fleet/spring',
    runId: 'run',
    status: { name: 'RUNNING' },
    memo: { status: { suspensions: [suspension] } },
    raw: { pendingWorkflowTask: { startedTime: { seconds: 1 } } },
  };
  const client = {
    options: { namespace: 'default', loadedDataConverter: { payloadCodecs: [] } },
    workflow: { getHandle: () => ({ describe: async () => execution }) },
    workflowService: { getWorkflowExecutionHistoryReverse: async () => ({ history: { events: [] } }) },
  };
  const labels = { [FLEET_LABELS.fleet]: 'spring', [FLEET_LABELS.wave]: 'only', [FLEET_LABELS.cluster]: 'one' };
  expect(await new SharedSuspensions(client).ofFleet(labels)).toMatchObject([{ message: 'incident', fleet: 'spring' }]);
});
