// Lists of hooks, their versions and variables, and `finally`.
import { expect, test } from '@jest/globals';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { scene } from '../nodes/fixture.js';
import { CONFIG_ONLY, hookLog, latch, Subject } from '../releases/fixture.js';
import { stack } from '../releases/stack.js';
import { eventually } from '../support/eventually.js';

const FAILS = { command: ['false'] };

async function installed(name, versions = ['1.0.0', '1.1.0']) {
  const app = new Subject(stack, name).publish(versions, CONFIG_ONLY);
  await app.install();
  return { app, ...(await hookLog(stack, name)) };
}

test.concurrent('hooks run in order, each for its versions', async () => {
  const { app, hook, lines } = await installed('listed', ['1.0.0', '1.1.0', '2.0.0']);
  const before = [hook('first'), { versions: '2.*', ...hook('from {{from}} to') }];
  await app.walk({}, { before, after: [hook('after')], finally: hook('finally') });
  expect(await lines()).toEqual([
    ...['first 1.1.0', 'after 1.1.0', 'finally 1.1.0'],
    ...['first 2.0.0', 'from 1.1.0 to 2.0.0', 'after 2.0.0', 'finally 2.0.0'],
  ]);
});

test.concurrent('a hook is told its plan, step and release', async () => {
  const { app } = await installed('told');
  const file = join(stack.home, 'told.env');
  await app.walk({}, { name: 'own-step', before: { command: ['sh', '-c', 'env > "$0"', file] } });
  const variables = ['PLAN=told', 'STEP=own-step', 'RELEASE=told', 'RELEASE_NAMESPACE=told', 'FROM=1.0.0'];
  expect((await readFile(file, 'utf8')).split('\n')).toEqual(
    expect.arrayContaining(variables.map((variable) => `TIDEGATE_${variable}`)),
  );
});

test.concurrent('`finally` runs after a failed `before`, which ends its list', async () => {
  const { app, hook, lines } = await installed('fails-early');
  await app.start({}, { before: [hook('silence'), FAILS, hook('never')], finally: [FAILS, hook('unsilence')] });
  expect(await app.halted()).toMatch(/before: false/);
  expect([await lines(), await app.history()]).toEqual([['silence 1.1.0', 'unsilence 1.1.0'], ['1.0.0 deployed']]);
});

test.concurrent('`finally` runs after a rollback', async () => {
  const { app, hook, lines } = await installed('fails-late');
  const deployed = ['sh', '-c', 'kubectl get cm fails-late -n fails-late -o yaml | grep -q "version: 1.0.0"'];
  await app.start({ onFailure: 'rollback' }, { after: FAILS, finally: [{ command: deployed }, hook('finally')] });
  expect(await app.halted()).not.toContain('finally');
  expect([await lines(), (await app.history()).at(-1)]).toEqual([['finally 1.1.0'], '1.0.0 deployed']);
});

test.concurrent('a failed `finally` halts, and rolls nothing back', async () => {
  const { app } = await installed('fails-last', ['1.0.0', '1.1.0', '1.2.0']);
  await app.start({ onFailure: 'rollback' }, { finally: FAILS });
  expect(await app.halted()).toMatch(/finally: false/);
  expect(await app.history()).toEqual(['1.0.0 superseded', '1.1.0 deployed']);
});

test.concurrent('after an abort, `finally` runs once the hook that was running has ended', async () => {
  const { app, hook, lines } = await installed('aborted');
  const held = latch(stack, 'aborted');
  await app.start({}, { before: [hook('silence'), held.hook], finally: hook('unsilence') });
  await eventually(async () => (await lines()).length === 1);
  await app.control('abort');
  await held.open();
  await stack.untilPhase('aborted', 'Aborted');
  expect([await lines(), await app.history()]).toEqual([['silence 1.1.0', 'unsilence 1.1.0'], ['1.0.0 deployed']]);
});

test.concurrent.each([
  ['before', { before: [{ command: ['true'] }, { versions: '9.*', command: ['./no-such-script'] }] }],
  ['finally', { finally: { command: ['no-such-program'] } }],
  ['check', { health: { checks: [{ command: ['no-such-program'] }] } }],
])("a later step's missing program (%s) halts the run at its start", async (label, step) => {
  const { app } = await installed(`missing-${label}`);
  await stack.start(app.name, { steps: [app.step(), app.step({}, { name: 'later', ...step })] });
  expect(await app.halted()).toMatch(/later.*no-such-/);
  expect(await app.history()).toEqual(['1.0.0 deployed']);
});

test.concurrent('nodes have lists, {{from}} and `finally` too, also when their upgrade fails', async () => {
  const it = await scene(stack, 'finally', { count: 2, version: 'v1.33.1' });
  await stack.sandbox.patch('Node', it.nodes[1], { metadata: { annotations: { 'sandbox/fault': 'fail' } } });
  const note = (...words) => ({ command: it.noting(...words, '{{node}}') });
  const before = [note('from', '{{from}}'), { versions: '1.20.*', ...note('never') }];
  await it.start({}, { before, after: note('after'), finally: note('finally') });
  await it.halts();
  await it.control('retry');
  await it.halts();
  await it.abort();
  expect(it.notes()).toEqual([
    ...['from v1.33.1 finally-1', 'after finally-1', 'finally finally-1'],
    ...['from v1.33.1 finally-2', 'finally finally-2'],
    ...['from v1.33.1 finally-2', 'finally finally-2'],
  ]);
});
