// This stops the API server, so it runs after the other scenarios.
import { expect, test } from '@jest/globals';
import { eventually } from '../support/eventually.js';
import { scene } from './fixture.js';
import { stack } from './stack.js';

test('an API server that goes away during an upgrade is waited for, and meanwhile shuts the gate of others', async () => {
  const it = await scene(stack, 'outage', { annotations: { 'sandbox/upgrade-takes': '2s' } });
  const other = await scene(stack, 'bystander');
  await stack.sandbox.node('bystander-1').powerOff();
  await other.start();
  await other.waitsFor('health', /not Ready/);
  await it.start();
  await eventually(() => it.attempts().length > 0);

  await stack.sandbox.stopApiServer();
  await other.waitsFor('health', /^Cannot reach the Kubernetes API/);
  await stack.sandbox.startApiServer();
  await it.succeeds();
  expect([it.attempts(), await it.versions()]).toEqual([it.nodes, [it.version]]);
  await it.expectClean();
  await other.waitsFor('health', /not Ready/);
});
