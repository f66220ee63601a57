// A soak's health check on a real cluster. test/workflows has the workflows around it.
import { afterAll, expect, jest, test } from '@jest/globals';
import { asyncLocalStorage } from '@temporalio/activity';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { precheckWave, startMonitor } from '../../src/activities/fleet/soak.js';
import { FRESH_MS } from '../../src/activities/health/cluster-view.js';
import { createDependencies } from '../../src/activities/index.js';
import { Informer } from '../../src/adapters/kubernetes/informer.js';
import { UNRESTRICTED } from '../../src/adapters/policy.js';
import { eventually } from '../support/eventually.js';
import { isolate, useSandbox } from '../support/sandbox.js';

let sandbox, deps;
useSandbox((started) => {
  sandbox = started;
  deps = createDependencies({ env: sandbox.env, home: join(sandbox.folder, 'home'), policy: UNRESTRICTED });
});
afterAll(() => deps?.clusters.close());

/** Returns the function that takes a fresh look, as for a `confirm`. */
async function watchOf(spec) {
  let request;
  const workflow = {
    getHandle: () => ({ describe: async () => ({ status: { name: 'RUNNING' } }) }),
    start: async (_, { args }) => void ([request] = args),
  };
  const order = { wave: 'first', cluster: { name: 'a', taskQueue: 'a' }, reached: [], soakMs: 60_000 };
  await startMonitor({ workflow }, { name: 'spring', spec }, { ...order, uid: await deps.clusters.get().uid() });
  const context = { client: { workflow }, cancellationSignal: new AbortController().signal };
  return () => asyncLocalStorage.run(context, () => precheckWave(deps, request));
}

test('a watch that has fallen silent does not confirm the health of a release', async () => {
  const { namespace } = await isolate(sandbox, 'silent');
  sandbox.charts.publish('shop', '1.0.0');
  await sandbox.install({ name: 'shop', namespace, version: '1.0.0' });
  const release = { name: 'shop', namespace, repository: sandbox.charts.url, chart: 'shop', version: '1.x' };
  const look = await watchOf({ health: { strategy: 'none' }, steps: [{ name: 'shop', release }] });
  await eventually(async () => (await look()).obstacles.length === 0);

  jest.spyOn(Informer.prototype, 'handleEvent').mockImplementation(() => undefined);
  const [{ metadata }] = await sandbox.list('Pod', { namespace });
  await sandbox.patch('Pod', `${namespace}/${metadata.name}`, {
    metadata: { annotations: { 'sandbox/ready': 'false' } },
  });
  await eventually(async () => !(await sandbox.get('Deployment', `${namespace}/shop`)).status.availableReplicas);
  await sleep(2 * FRESH_MS);
  expect((await look()).obstacles).toMatchObject([{ key: 'health:Deployment/silent/shop' }]);
});
