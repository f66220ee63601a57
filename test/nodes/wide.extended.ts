import { expect, test } from '@jest/globals';
import { deployment, pdb } from '../support/sandbox.js';
import { preferring, scene } from './fixture.js';
import { stack } from './stack.js';

test('twenty nodes go at once, and none is requeued for want of an answer from its plan', async () => {
  const it = await scene(stack, 'wide', { count: 20 });
  await it.start({ concurrency: '100%' });
  await it.succeeds();

  const { entries } = await stack.tidegate.history('wide');
  const results = entries.filter(({ event }) => event === 'unit-ended').map(({ detail }) => detail);
  expect(results).toEqual(Array(20).fill('done'));
  expect(it.attempts().sort()).toEqual(it.nodes.toSorted());
});

test('in a wide rollout, status tells the stage of every node, and the budget that holds one', async () => {
  const it = await scene(stack, 'told', { count: 12 });
  const { namespace, nodes } = it;
  // Not the first node, whose unit reports by itself.
  const guarded = deployment({ name: 'web', ...it.here, podSpec: preferring(nodes[11]) });
  const [pod] = await it.deploy(1, guarded, pdb({ name: 'keep', app: 'web', namespace, minAvailable: 1 }));
  const latch = it.latch(stack.sandbox.command());
  await it.start({ concurrency: '100%', command: latch.command });

  const stagesIn = ({ active }) => active.map(({ stage }) => stage).join();
  const told = await stack.until(
    'told',
    (status) => stagesIn(status) === `${'upgrade,'.repeat(11)}drain` && status.waitingFor.length > 0,
  );
  expect(told.waitingFor).toMatchObject([{ unit: `node/${nodes[11]}`, key: `drain:Pod/told/${pod.metadata.name}` }]);
  expect(it.cordons).toHaveLength(12);

  await stack.sandbox.delete('PodDisruptionBudget', `${namespace}/keep`);
  await stack.until('told', ({ waitingFor, active }) => active[11].stage === 'upgrade' && waitingFor.length === 0);
  latch.open();
  await it.succeeds();
  await it.expectClean();
});
