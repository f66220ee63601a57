import { expect, test } from '@jest/globals';
import { eventually } from '../support/eventually.js';
import { deployment } from '../support/sandbox.js';
import { pool } from './fixture.js';
import { stack } from './stack.js';

/** A worker with a home of its own stands for another host, which has no record of the command. */
test.concurrent.each([
  ['add', 'here'],
  ['add', 'elsewhere'],
  ['remove', 'elsewhere'],
])('a worker that is killed during %s is followed by one %s that does not ask twice', async (action, where) => {
  const it = await pool(stack, `${action}-${where}`);
  const taskQueue = it.name;
  const worker = await stack.startWorker({ taskQueue });
  const latch = it.latch(it.surge[action].command);
  await it.start({ replace: { ...it.surge, [action]: { command: latch.command } } }, { taskQueue });
  await latch.reached();
  await worker.kill();
  latch.open();

  const env = where === 'here' ? {} : { TIDEGATE_HOME: `${stack.home}/${it.name}` };
  const successor = await stack.startWorker({ taskQueue, env });
  await it.succeeds();
  await successor.kill();
  expect([it.added(), it.removed()]).toEqual([[`${it.name}-2`], it.nodes]);
  await it.expectReplaced();
});

test.concurrent('a run command that another host has begun is not run again until a retry', async () => {
  const it = await pool(stack, 'begun', { count: 0 });
  const worker = await stack.startWorker({ taskQueue: 'begun' });
  const latch = it.latch(it.noting('ran'));
  await stack.start('begun', { steps: [{ name: 'backup', run: { command: latch.command } }] }, { taskQueue: 'begun' });
  await latch.reached();
  await worker.kill();
  latch.open();

  const successor = await stack.startWorker({ taskQueue: 'begun', env: { TIDEGATE_HOME: `${stack.home}/begun` } });
  expect(await it.halts()).toMatch('may have been started by a worker that is gone');
  expect(it.notes()).toEqual(['ran']);
  await it.control('retry');
  await it.succeeds();
  await successor.kill();
  expect(it.notes()).toEqual(['ran', 'ran']);
});

test.concurrent.each([
  ['replaced', (it) => ({ replace: { remove: it.surge.remove } }), (it) => `${it.name}-new`],
  ['returned', () => ({ replace: undefined, command: ['kubectl', 'delete', 'node', '{{node}}'] }), (it) => it.nodes[0]],
])('a Reset of a unit whose node has gone and %s takes up the new Node', async (how, settingsOf, nameOf) => {
  const it = await pool(stack, `reset-${how}`);
  await it.deploy(1, deployment({ name: 'web', ...it.here }));
  await it.start(settingsOf(it));
  await eventually(async () => !(await it.node()));
  await it.join({ names: [nameOf(it)], taints: [{ key: 'booting', effect: 'NoSchedule' }] });
  await it.waitsFor('health', /^Deployment .*0 of 1 Ready/);

  const { cluster } = await stack.tidegate.status(it.name);
  const workflowId = `node/${cluster.uid}/${it.nodes[0]}`;
  await stack.tidegate.temporal.workflowService.resetWorkflowExecution({
    namespace: 'default',
    workflowExecution: { workflowId },
    workflowTaskFinishEventId: 4,
    requestId: it.name,
  });
  await eventually(async () => {
    const { raw } = await stack.tidegate.temporal.workflow.getHandle(workflowId).describe();
    return raw.pendingActivities.some(({ activityType }) => activityType.name === 'recoverNode');
  });
  await stack.sandbox.patch('Node', nameOf(it), { spec: { taints: null } });
  await it.succeeds();
  await it.expectReplaced();
});
