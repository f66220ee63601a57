import { expect, test } from '@jest/globals';
import { freePort } from '../../src/adapters/servers/ports.js';
import { scene } from '../nodes/fixture.js';
import { useAlertmanager } from '../support/alertmanager.js';
import { eventually } from '../support/eventually.js';
import { stack } from './stack.js';

const alertmanager = useAlertmanager();
const statesOf = async (plan) => (await alertmanager.silences(plan)).map(({ status }) => status.state);

test.concurrent("a node's alerts are silenced before its first hook and until it halts, and no other's", async () => {
  const it = await scene(stack, 'quiet', { names: ['quiet.1'] });
  const latch = it.latch(['false']);
  const silence = { url: alertmanager.url, matchers: ['instance=~"{{node}}:.*"', 'severity!=page'], lease: '30s' };
  const steps = [{ name: 'first', run: { command: ['true'] } }, it.step({}, { before: { command: latch.command } })];
  await stack.start('quiet', { silence, steps });
  await stack.untilStage('quiet', 'before');
  await latch.reached();
  const alerts = [
    { instance: 'quiet.1:9100' },
    { instance: 'quietx1:9100' },
    { instance: 'quiet.1:80', severity: 'page' },
  ];
  expect(await Promise.all(alerts.map(alertmanager.stateOf))).toEqual(['suppressed', 'active', 'active']);

  const [first] = await alertmanager.silences('quiet');
  await eventually(
    async () => Date.parse((await alertmanager.silences('quiet'))[0].endsAt) > Date.parse(first.endsAt) + 5000,
  );
  expect(await alertmanager.silences('quiet')).toMatchObject([{ id: first.id, createdBy: 'tidegate' }]);
  latch.open();
  await it.halts();
  expect(await statesOf('quiet')).toEqual(['expired']);
  await eventually(async () => (await alertmanager.stateOf(alerts[0])) === 'active');
});

test.concurrent('a silence ends with its worker, and is made anew by the next', async () => {
  const it = await scene(stack, 'lease', { count: 0 });
  const worker = await stack.startWorker({ taskQueue: 'lease' });
  const latch = it.latch();
  const silence = { url: alertmanager.url, matchers: ['team=lease'], lease: '5s' };
  await stack.start(
    'lease',
    { steps: [{ name: 'long', silence, run: { command: latch.command } }] },
    { taskQueue: 'lease' },
  );
  await latch.reached();
  await worker.kill();
  await eventually(async () => !(await statesOf('lease')).includes('active'));

  const successor = await stack.startWorker({ taskQueue: 'lease' });
  await eventually(async () => (await statesOf('lease')).includes('active'));
  latch.open();
  await it.succeeds();
  await successor.kill();
  expect(await statesOf('lease')).not.toContain('active');
});

test.concurrent('an Alertmanager that is down, or refuses, is a note and holds nothing', async () => {
  const it = await scene(stack, 'deaf', { count: 0 });
  const silence = [
    { url: `http://127.0.0.1:${await freePort()}`, matchers: ['team=deaf'] },
    { url: alertmanager.url, matchers: ['team=~"(deaf"'] },
  ];
  await stack.start('deaf', { silence, steps: [{ name: 'work', run: { command: it.noting('ran') } }] });
  const { notes } = await it.succeeds();
  expect(it.notes()).toEqual(['ran']);
  expect(notes).toEqual([
    expect.stringMatching(/^work: alerts were not silenced \(Alertmanager at http:.*refused/i),
    expect.stringMatching(/^work: alerts were not silenced .*400.*regular expression/),
  ]);
});
