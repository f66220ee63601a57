// nodes.when, alone and as a replacement for kured. The sentinel file is a setting of the simulated kubelets.
import { expect, test } from '@jest/globals';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { CANNOT_START, scene, shutWindow } from '../nodes/fixture.js';
import { eventually } from '../support/eventually.js';
import { useStack } from '../support/tidegate.js';

const stack = useStack();
const ways = {
  job: (it) => ({ job: it.job('sandbox/reboot-required') }),
  command: () => ({ command: stack.sandbox.command('reboot-required') }),
};
const rebooting = (it, when = ways.job(it)) => ({
  version: undefined,
  job: it.job('sandbox/reboot'),
  verify: 'reboot',
  when,
});
const needsReboot = (it, node, value = 'yes') => it.annotate(node, { 'sandbox/reboot-required': value });
const reboots = (it) => stack.sandbox.nodeEvents('reboot', it.nodes).map(({ node }) => node);
const follow = (it, more = {}) =>
  stack.start(it.name, { follow: { interval: '2s' }, steps: [it.step(rebooting(it))], ...more });

test.concurrent.each(Object.keys(ways))(
  'a %s says which nodes are due, and the others are never touched',
  async (way) => {
    const it = await scene(stack, way, { count: 3 });
    await needsReboot(it, it.nodes[1]);
    await it.start(rebooting(it, ways[way](it)));
    const { caveats, notes, steps } = await it.succeeds();

    expect([reboots(it), it.cordons.map(({ node }) => node)]).toEqual([[it.nodes[1]], [it.nodes[1]]]);
    expect([caveats, steps[0].units.done]).toEqual([undefined, 3]);
    expect(notes).toEqual([`pool: not due (nodes.when): 2 nodes (${way}-1, ${way}-3)`]);
    expect(await stack.sandbox.list('Job', { namespace: way, labels: 'tidegate/job=when' })).toEqual([]);
    await it.expectClean();
  },
);

test.concurrent('with a version, a node is upgraded if it is behind and due', async () => {
  const it = await scene(stack, 'both', { count: 2 });
  await needsReboot(it, it.nodes[1]);
  await it.start({ when: ways.job(it) });
  await it.succeeds();
  expect(await it.versions()).toEqual([stack.sandbox.versions.nodes, it.version]);
});

test.concurrent('a node is asked again at its turn, before any hook or cordon', async () => {
  const it = await scene(stack, 'meanwhile', { count: 2 });
  for (const node of it.nodes) await needsReboot(it, node);
  await it.start(rebooting(it), { approval: 'once', before: { command: it.noting('{{node}}') } });
  await stack.until('meanwhile', ({ steps }) => steps[0].next);
  await needsReboot(it, it.nodes[0], null);
  await it.control('approve');

  expect((await it.succeeds()).caveats).toBeUndefined();
  expect([reboots(it), it.notes(), it.cordons.length]).toEqual([[it.nodes[1]], [it.nodes[1]], 1]);
});

test.concurrent('a run that waits for its window takes the nodes that are due by then', async () => {
  const it = await scene(stack, 'early', { count: 2 });
  await it.start(rebooting(it), { windows: [shutWindow()] });
  await stack.until('early', ({ steps, waitingFor }) => steps[0].next && waitingFor[0]?.kind === 'window');
  await needsReboot(it, it.nodes[1]);
  await it.start(rebooting(it));
  await it.succeeds();
  expect(reboots(it)).toEqual([it.nodes[1]]);
});

test.concurrent.each([
  [
    'exit',
    { command: ['sh', '-c', 'echo no route to host; exit 255'] },
    /sh exited with code 255.*\n.*no route to host/,
  ],
  ['missing', { command: [CANNOT_START] }, /no-interpreter could not start/],
  ['slow', { job: { image: 'sandbox/hang', namespace: 'slow' }, timeout: '2s' }, /did not end within 2s/],
])('no answer is neither yes nor no: %s', async (name, when, cause) => {
  const it = await scene(stack, name);
  await it.start(rebooting(it, when));
  const message = await it.halts();
  expect(message).toMatch('nodes.when must exit 0 for a node that is due and 1 for one that is not');
  expect(message).toMatch(cause);
  expect([it.cordons, reboots(it)]).toEqual([[], []]);
  await it.abort();
});

test.concurrent('a plan that follows reboots a node each time it is due, inside its windows', async () => {
  const it = await scene(stack, 'kured', { count: 2 });
  const [first, second] = it.nodes;
  await follow(it);
  await stack.untilPhase('kured', 'Following');
  const isSettled = async (node) =>
    !Object.keys((await it.node(node)).metadata.annotations).some((key) => /^when\.|claim$/.test(key));
  for (const [round, node] of [second, second, first].entries()) {
    await needsReboot(it, node);
    await eventually(() => reboots(it).length > round);
    await eventually(() => isSettled(node));
  }
  expect(reboots(it)).toEqual([second, second, first]);

  await follow(it, { windows: [shutWindow()] });
  await needsReboot(it, first);
  await stack.until('kured', ({ steps, waitingFor }) => steps[0].next && waitingFor[0]?.kind === 'window');
  await sleep(3000);
  expect(it.cordons).toHaveLength(3);
  await follow(it);
  await eventually(() => reboots(it).length === 4);
  await it.abort();
});

test.concurrent('a node that is down keeps no round open, and is asked once it is back', async () => {
  const it = await scene(stack, 'down', { count: 2 });
  for (const node of it.nodes) await needsReboot(it, node);
  await stack.sandbox.node(it.nodes[0]).powerOff();
  await follow(it);
  await stack.untilPhase('down', 'Following');
  expect(it.attempts()).toEqual([it.nodes[1]]);
  await stack.sandbox.node(it.nodes[0]).powerOn();
  await eventually(() => it.attempts().includes(it.nodes[0]));
  await it.abort();
});

test.concurrent('a node that a reboot leaves due is named, and not rebooted over and over', async () => {
  const it = await scene(stack, 'loop', { count: 2 });
  await needsReboot(it, it.nodes[0], 'always');
  await follow(it);
  const remark = /the upgrade has left 1 node \(loop-1\) due, and is not repeated before/;
  await stack.until('loop', (status) => remark.test(JSON.stringify(status)));
  await needsReboot(it, it.nodes[1]);
  await eventually(() => reboots(it).includes(it.nodes[1]));
  await sleep(6000);
  expect(reboots(it)).toEqual(it.nodes);
  await it.abort();
});

test("a command's answers leave no records on the worker", async () => {
  const it = await scene(stack, 'records', { count: 2 });
  const folder = join(stack.home, 'processes');
  const records = () => (existsSync(folder) ? readdirSync(folder) : []);
  const before = records();
  await it.start(rebooting(it, ways.command()));
  await it.succeeds();
  expect(before).toEqual(expect.arrayContaining(records()));
});
