import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { whileWorking } from '../../src/activities/heartbeat.js';
import { HEARTBEAT_TIMEOUT_MS, heartbeatIntervalMs, IDLE_HEARTBEAT_TIMEOUT_MS } from '../../src/protocol/heartbeats.js';

const MONTH_MS = 30 * 86_400_000;

test('an idle activity heartbeats under 87,000 times a month', () => {
  let count = 0;
  for (let ageMs = 0; ageMs < MONTH_MS; count++) ageMs += heartbeatIntervalMs({ isIdle: true, ageMs, activities: 1 });
  expect(count).toBeLessThan(87_000);
});

test('a heartbeat leaves at least half of its timeout to spare', () => {
  const facts = fc.record({ isIdle: fc.boolean(), ageMs: fc.nat(), activities: fc.nat(3000) });
  const property = fc.property(facts, (it) => {
    expect(heartbeatIntervalMs(it)).toBeLessThanOrEqual(
      (it.isIdle ? IDLE_HEARTBEAT_TIMEOUT_MS : HEARTBEAT_TIMEOUT_MS) / 2,
    );
  });
  fc.assert(property, { seed: 1 });
});

test.each([
  ['running', { state: 2 }, {}, 1],
  ['asked to cancel', { state: 3 }, {}, 0],
  ['no longer pending', { activityId: 'another', state: 2 }, {}, 0],
  ['of a terminated workflow', { state: 2 }, { closeTime: {} }, 0],
])('an idle activity that is %s works only if Temporal still wants it', async (_, pending, workflow, times) => {
  const described = { workflowExecutionInfo: workflow, pendingActivities: [{ activityId: '1', ...pending }] };
  const context = {
    info: { activityId: '1' },
    client: { options: {}, workflowService: { describeWorkflowExecution: async () => described } },
    heartbeat: () => undefined,
    sleep: () => Promise.reject(new Error('cancelled')),
  };
  let worked = 0;
  const outcome = await whileWorking(context, async () => (worked += 1)).catch(({ message }) => message);
  expect([worked, outcome]).toEqual([times, times || 'cancelled']);
});
