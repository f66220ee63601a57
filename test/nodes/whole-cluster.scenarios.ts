// These judge or count every node of the cluster, so they run before the other scenarios add theirs.
import { expect, test } from '@jest/globals';
import { deployment, pod } from '../support/sandbox.js';
import { pinnedTo, scene } from './fixture.js';
import { stack } from './stack.js';

/** The `cluster` strategy sees every other scene, so this runs before them. */
test('a one-node cluster is only cordoned, and strategy cluster waits for workloads on no node of the step', async () => {
  const it = await scene(stack, 'solo');
  await it.deploy(
    1,
    pod({ name: 'pet', ...it.here }),
    deployment({ name: 'lost', namespace: 'solo', ...pinnedTo('nowhere') }),
  );
  await it.start({}, { health: { strategy: 'cluster' } });
  await it.waitsFor('health', /^Deployment solo\/lost: 0 of 1 Ready \(lost-\S+ Pending/);
  expect(it.cordons).toEqual([]);

  await stack.sandbox.delete('Deployment', 'solo/lost');
  await it.succeeds();
  expect([it.cordons.length, await it.versions()]).toEqual([1, [it.version]]);
  expect(await stack.sandbox.readyPods('solo')).toHaveLength(1);
});

/** These need the budget to themselves. */
test('nothing starts while a node that someone else has cordoned uses up the budget', async () => {
  const it = await scene(stack, 'spent', { count: 2 });
  await stack.sandbox.node(it.nodes[1]).upgrade(it.version);
  await stack.sandbox.patch('Node', it.nodes[1], { spec: { unschedulable: true } });
  await it.start({ maxUnavailable: 1 });
  await it.waitsFor('budget', /^Node spent-2 is cordoned, and maxUnavailable is 1$/);
  expect(it.attempts()).toEqual([]);

  await stack.sandbox.patch('Node', it.nodes[1], { spec: { unschedulable: null } });
  await it.succeeds();
  expect(it.attempts()).toEqual([it.nodes[0]]);
});

test('two plans at once share one budget, and never one node', async () => {
  const it = await scene(stack, 'rivals', { count: 3 });
  const steps = [it.step({ maxUnavailable: 1, command: stack.sandbox.command() })];
  // The second goes in another order, so that the two do not simply meet at the same node.
  const fromTheEnd = [
    { ...steps[0], name: 'last', nodes: { ...steps[0].nodes, selector: 'kubernetes.io/hostname=rivals-3' } },
  ];
  await Promise.all([stack.start('rival-a', { steps }), stack.start('rival-b', { steps: [...fromTheEnd, ...steps] })]);
  await Promise.all(['rival-a', 'rival-b'].map((name) => stack.untilPhase(name, 'Succeeded')));

  expect(it.attempts().sort()).toEqual(it.nodes);
  expect(it.cordons.map(({ together }) => together.length)).toEqual([1, 1, 1]);
  await it.expectClean();
});

test('a dead node blocks only steps that select it, and those until it is overridden or ignored', async () => {
  const it = await scene(stack, 'dead', { count: 4 });
  const [first, second, third, dead] = it.nodes;
  await stack.sandbox.node(dead).powerOff();
  await it.start({ maxUnavailable: 1, selector: `kubernetes.io/hostname=${first}` });
  await it.succeeds();

  await it.start({ maxUnavailable: 1 }, { health: { timeout: '1s' } });
  await it.waitsFor('budget', /Node dead-4 is not Ready/);
  await stack.until('dead', ({ stalled }) => stalled);
  await it.control('override', { past: ['budget'], message: 'known to be dead' });
  await stack.until('dead', ({ steps, waitingFor }) => steps[0].units.done === 2 && waitingFor[0]?.kind);
  expect(it.attempts()).toEqual([first, second]);

  await it.start({ maxUnavailable: 1 }, { health: { ignore: [`node/${dead}`] } });
  expect((await it.succeeds()).steps[0].units).toMatchObject({ done: 3, skipped: 1 });
  expect(it.attempts()).toEqual([first, second, third]);
});
