import { expect, test } from '@jest/globals';
import { createServer } from 'node:http';
import { freePort, listenOnLoopback } from '../../src/adapters/servers/ports.js';
import { eventually, eventuallyPasses } from '../support/eventually.js';
import { useStack } from '../support/tidegate.js';

const START_TIMER = 3;
const stack = useStack({ worker: false });

test('the worker reports waiting approvals, lost notifications and runs that it cannot replay or decrypt', async () => {
  // The first task is answered as another release might have: with a timer that this one does not start.
  const { workflow, workflowService } = stack.tidegate.temporal;
  const [namespace, name] = ['default', 'tidegate'];
  const args = [{ route: { plan: 'marker-payload' } }];
  const { firstExecutionRunId: runId } = await workflow.start('deliverNotices', {
    workflowId: 'foreign',
    taskQueue: name,
    args,
  });
  const { taskToken } = await stack.tidegate.temporal.withDeadline(Date.now() + 60_000, () =>
    workflowService.pollWorkflowTaskQueue({ namespace, taskQueue: { name } }),
  );
  const timer = { timerId: 'other', startToFireTimeout: { seconds: 1 } };
  const commands = [{ commandType: START_TIMER, startTimerCommandAttributes: timer }];
  await workflowService.respondWorkflowTaskCompleted({ namespace, taskToken, commands });

  const receiver = createServer(({ url }, response) => response.writeHead(url === '/open' ? 200 : 403).end('ok'));
  const url = `http://127.0.0.1:${await listenOnLoopback(receiver.unref())}`;
  const port = await freePort();
  const env = { TIDEGATE_NOTIFY_OPEN: `${url}/open`, TIDEGATE_NOTIFY_SHUT: `${url}/shut` };
  await stack.startWorker({ env, args: ['--listen', `${port}`, '--output', 'json'] });
  const valueOf = async (name, ...labels) => {
    const lines = (await (await fetch(`http://127.0.0.1:${port}/metrics`)).text()).split('\n');
    const line = lines.find((one) => one.startsWith(`tidegate_${name}{`) && labels.every((it) => one.includes(it)));
    return Number(line?.split(' ').at(-1));
  };

  const events = ['approval'];
  const notify = [
    { slack: { url: { env: 'TIDEGATE_NOTIFY_OPEN' } }, events },
    { mattermost: { url: { env: 'TIDEGATE_NOTIFY_SHUT' } }, events },
  ];
  await stack.start('asks', { notify, steps: [{ name: 'backup', approval: 'once', run: { command: ['true'] } }] });
  await eventuallyPasses(async () => {
    expect(await valueOf('plan_approvals_waiting', 'plan="asks"')).toBe(1);
    expect(await valueOf('plan_approval_wait_seconds', 'step="backup"')).toBeGreaterThan(0);
    expect(await valueOf('notifications_total', 'service="slack"', 'result="sent"')).toBe(1);
    expect(await valueOf('notifications_total', 'service="mattermost"', 'result="failed"')).toBe(1);
  });
  expect(await valueOf('notification_last_failure_timestamp_seconds', 'mattermost')).toBeGreaterThan(1e9);
  expect(await valueOf('notification_last_failure_timestamp_seconds', 'slack')).toBeNaN();
  receiver.close().closeAllConnections();
  await stack.tidegate.control('asks', 'approve', { by: 'test' });
  await eventuallyPasses(async () => expect(await valueOf('plan_approval_wait_seconds')).toBeNaN());

  const line = await eventually(() => stack.log.split('\n').find((one) => one.includes(runId) && one.endsWith('}')));
  expect(JSON.parse(line)).toMatchObject({
    level: 'ERROR',
    message: 'A workflow task failed',
    error: expect.stringMatching(/Nondeterminism/),
    detail: expect.stringContaining('cannot replay that run'),
  });
  expect(await valueOf('workflow_task_failures_total')).toBeGreaterThan(0);

  const metadata = { encoding: Buffer.from('binary/encrypted'), 'encryption-key-id': Buffer.from('lost') };
  const input = { payloads: [{ metadata, data: Buffer.from('marker-payload') }] };
  const start = { namespace, workflowId: 'unread', requestId: 'unread', taskQueue: { name }, input };
  const unread = await workflowService.startWorkflowExecution({ ...start, workflowType: { name: 'deliverNotices' } });
  await eventuallyPasses(() =>
    expect(stack.log).toMatch(new RegExp(`A workflow task failed.*${unread.runId}.*encrypted with key lost`)),
  );
  expect(stack.log).not.toContain('marker-payload');
});
