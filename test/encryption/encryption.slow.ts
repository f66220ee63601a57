// One Temporal, taken from no keys to one and then to another. The tests depend on their order.
import { afterAll, expect, test } from '@jest/globals';
import { existsSync } from 'node:fs';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { configuredTarget, Tidegate } from '../../src/client/index.js';
import { fleetOf, planOf } from '../plan/plans.js';
import { CONFIG_ONLY, Subject } from '../releases/fixture.js';
import { eventually, eventuallyPasses } from '../support/eventually.js';
import { storedText } from '../support/temporal.js';
import { cleanEnv, useStack } from '../support/tidegate.js';
import { envWith, newKey, secretOf } from './keys.js';

const stack = useStack({ worker: false });
const [OLD, NEW] = [newKey('old'), newKey('new')];
const clients = [];
let worker;

afterAll(() => Promise.all(clients.map((client) => client.close())));

async function clientWith(...keys: string[]) {
  clients.push(new Tidegate(await configuredTarget(cleanEnv({ ...stack.env, ...envWith(...keys) }))));
  return clients.at(-1);
}

/** Replaces the worker and the stack's client. */
async function switchTo(...keys: string[]) {
  await worker?.kill();
  stack.tidegate = await clientWith(...keys);
  worker = await stack.startWorker({ env: envWith(...keys) });
}

const everythingStored = (idPart: string) => storedText(stack.tidegate.temporal, idPart);
const hasRun = (name: string) => existsSync(join(stack.home, name));
const touching = (name: string, step = {}) => ({
  steps: [{ name: 'touch', ...step, run: { command: ['touch', join(stack.home, name)] } }],
});
/** A signal as the web UI or another program sends it, past the checks of our client. */
const signal = ({ temporal }, id: string, verb: string, payload?) =>
  temporal.workflow.getHandle(id).signal(verb, payload);

test('a run that began in the clear goes on under a key, and neither side sends what the other cannot read', async () => {
  await stack.sandbox.addNodes({ count: 1 });
  await switchTo();
  const keyless = stack.tidegate;
  await stack.start('early', touching('early', { approval: 'once' }));
  await keyless.start({ ...planOf('invalid', {}), 'plain-field': 1 });
  await stack.untilReason('early', 'approval');
  await stack.untilPhase('invalid', 'Aborted');
  const { events } = await keyless.temporal.workflow.getHandle('plan/invalid').fetchHistory();
  expect(events.at(-1).workflowExecutionFailedEventAttributes.failure.message).toContain('plain-field');
  await expect((await clientWith(OLD)).start(planOf('unsent', touching('unsent')))).rejects.toThrow(
    /workers of task queue tidegate have no keys, but this encrypts with key old/,
  );

  await switchTo(OLD);
  await expect(keyless.start(planOf('unsent', touching('unsent')))).rejects.toThrow(
    /encrypt, with key old, but TIDEGATE_ENCRYPTION_KEYS is not set here/,
  );
  await signal(keyless, 'plan/early', 'approve', { by: 'web' });
  await stack.untilPhase('early', 'Succeeded');
  expect(hasRun('early')).toBe(true);
  const { entries } = await stack.tidegate.history('early');
  expect(entries).toMatchObject(
    expect.arrayContaining([
      expect.objectContaining({ event: 'started', by: 'test' }),
      expect.objectContaining({ event: 'approve', by: 'web' }),
    ]),
  );
  expect((await stack.tidegate.list()).plans.map(({ name }) => name)).toEqual(['early', 'invalid']);
});

test('values, messages and failures are in no history, description or list, and every command reads them', async () => {
  const app = new Subject(stack, 'shop').publish(['1.0.0', '1.1.0'], CONFIG_ONLY);
  await app.install();
  const [fixed, environment] = [join(stack.home, 'fixed'), join(stack.home, 'environment')];
  const before = { command: ['sh', '-c', 'env > "$1"; echo planted-output; test -e "$0"', fixed, environment] };
  const file = await stack.planFile('shop', { steps: [app.step({ values: { word: 'planted-value' } }, { before })] });
  // A file as Windows saves it.
  const keysFile = join(stack.home, 'keys');
  await writeFile(keysFile, `\uFEFF# since January\r\n${OLD}\r\n`);
  const cli = (...args: string[]) => stack.cli(args, { TIDEGATE_ENCRYPTION_KEYS_FILE: keysFile });

  await stack.tidegate.controlAll('suspend', { message: 'planted-incident' });
  expect(await cli('apply', file, '-m', 'planted-ticket')).toMatchObject({ exitCode: 0 });
  await stack.untilReason('shop', 'suspension', /planted-incident/);
  await stack.tidegate.controlAll('resume');
  expect(await app.halted()).toContain('planted-output');
  expect(await app.control('suspend', { message: 'planted-message' })).toMatchObject({ outcome: 'accepted' });
  // One fails in the workflow's own code, and one in an activity.
  await stack.tidegate.start({ ...planOf('shop-invalid', {}), 'planted-field': 1 });
  await stack.start('shop-lost', { steps: [app.step({ chart: 'planted-chart' })] });
  expect((await stack.untilPhase('shop-invalid', 'Aborted')).notes.join()).toContain('planted-field');
  expect((await stack.untilPhase('shop-lost', 'Halted')).waitingFor[0].message).toContain('planted-chart');
  expect(await everythingStored('shop')).not.toContain('planted');

  await writeFile(fixed, '');
  await app.control('retry');
  await app.control('resume');
  await app.succeeded();
  await stack.tidegate.control('shop-lost', 'abort');
  expect((await app.configMap()).values).toMatchObject({ word: 'planted-value' });
  for (const [args, text] of [
    [['history', 'shop'], /(?=[^]*planted-incident)(?=[^]*planted-ticket)[^]*planted-output[^]*planted-message/],
    [['report', 'shop'], /planted-message/],
    [['apply', file], /unchanged/],
  ])
    // They change nothing, and a stall may outlast a call's deadline.
    await eventuallyPasses(async () => {
      const { stdout, stderr } = await cli(...args);
      expect(stdout + stderr).toMatch(text);
    });

  const stored = await everythingStored('');
  expect(stored).toContain('Encoded failure');
  expect(stored).toContain('plain-field');
  expect(stored).not.toContain('planted');
  const programs = await readFile(environment, 'utf8');
  expect(programs).toContain('KUBECONFIG');
  expect([stored, programs, stack.log].join()).not.toContain(secretOf(OLD));
});

test('without the key, every reader names it, and a suspension still gets through', async () => {
  await stack.start('guarded', touching('guarded', { approval: 'once' }));
  await stack.untilReason('guarded', 'approval');
  const keyless = await clientWith();
  const missing = /cannot be read\. .* encrypted with key old, but TIDEGATE_ENCRYPTION_KEYS is not set/;
  for (const read of [
    () => keyless.status('guarded'),
    () => keyless.list(),
    () => keyless.history('shop'),
    () => keyless.historySince(new Date(0)),
    () => keyless.readRun('shop'),
    () => keyless.apply(planOf('guarded', touching('other'))),
    () => keyless.control('guarded', 'approve'),
    () => keyless.controlAll('resume'),
  ])
    await expect(read()).rejects.toThrow(missing);
  expect(await stack.cli(['status'])).toMatchObject({
    exitCode: 1,
    stdout: '',
    stderr: expect.stringMatching(missing),
  });
  await expect((await clientWith(newKey('old'))).status('guarded')).rejects.toThrow(/with another key old than/);

  for (const target of ['guarded', '--all']) {
    const { exitCode, stdout } = await stack.cli(['suspend', target, '-m', 'planted-late', '--by', 'oncall']);
    expect([exitCode, stdout]).toEqual([0, expect.stringMatching(/without its message.*key old[^]*It holds already/)]);
    expect(stdout).not.toContain('Nothing is running');
  }
  const { suspensions } = await stack.until('guarded', (status) => status.suspensions.length === 2);
  expect(suspensions.map(({ by }) => by)).toEqual(['oncall', 'oncall']);
  expect(await everythingStored('')).not.toContain('planted');
  await stack.tidegate.control('guarded', 'resume');
  await stack.tidegate.controlAll('resume');
});

test('a worker that cannot read a suspension does nothing, says why, and honours it once it has the key', async () => {
  const waves = [{ name: 'only', clusters: [{ name: 'one', taskQueue: 'tidegate' }] }];
  await stack.tidegate.start(
    fleetOf('spring', { plan: planOf('', touching('spring.one', { approval: 'once' })).spec, waves }),
  );
  await eventually(() => stack.tidegate.taskQueueOf('spring.one'));
  // From here on, only a suspension of their own holds these two.
  for (const name of ['guarded', 'spring.one']) {
    await stack.untilReason(name, 'approval');
    await stack.tidegate.control(name, 'suspend', { by: 'test' });
    await stack.tidegate.control(name, 'approve');
  }
  const ahead = await clientWith(NEW, OLD);
  await expect(ahead.control('guarded', 'approve')).rejects.toThrow(
    /have only key old, but this encrypts with key new/,
  );

  // What it sends to all plans shuts no gate beyond its resumption.
  for (const verb of ['suspend', 'resume'])
    expect(await ahead.controlAll(verb, { message: 'planted-late' })).toMatchObject({
      outcome: 'accepted',
      message: expect.stringMatching(/in the clear, and so without its message.*have only key old/),
    });
  expect((await stack.tidegate.list()).suspensions).toEqual([]);
  expect(await everythingStored('suspend/all')).not.toContain('planted');

  await signal(ahead, 'plan/guarded', 'suspend', { message: 'of the plan' });
  await signal(stack.tidegate, 'plan/guarded', 'resume', { by: 'test' });
  await signal(ahead, 'fleet/spring', 'suspend', { message: 'of the fleet' });
  await stack.tidegate.control('spring.one', 'resume', { by: 'test' });
  await eventuallyPasses(async () =>
    expect(JSON.stringify((await ahead.status('spring.one')).waitingFor)).toMatch(
      /fleet\/spring cannot be read.*key new/,
    ),
  );
  await signal(ahead, 'suspend/all', 'suspend', { message: 'of all' });
  await stack.start('bystander', touching('bystander'));
  await eventuallyPasses(async () => {
    const [own, other] = await Promise.all(['guarded', 'bystander'].map((name) => ahead.status(name)));
    expect(own.waitingFor.at(-1).message).toMatch(/workers of task queue tidegate cannot read the plan.*key new/);
    expect(JSON.stringify(other.waitingFor)).toMatch(/suspend\/all cannot be read.*key new/);
  });
  expect(stack.log).toMatch(/ERROR .*encrypted with key new, but TIDEGATE_ENCRYPTION_KEYS has only old/);
  expect(stack.log).toMatch(/suspend\/all cannot be read/);

  // Nor does a worker with no keys take what it cannot read for nothing.
  await worker.kill();
  worker = await stack.startWorker();
  await eventually(() => /key old, but TIDEGATE_ENCRYPTION_KEYS is not set/.test(stack.log));
  await eventuallyPasses(async () =>
    expect((await ahead.status('bystander')).waitingFor.at(-1).message).toMatch(/cannot read the plan.*key old/),
  );

  await switchTo(NEW, OLD);
  const names = ['guarded', 'spring.one', 'bystander'];
  await stack.untilReason('guarded', 'suspension', /of the plan/);
  await stack.untilReason('spring.one', 'suspension', /of the fleet/);
  await stack.untilReason('bystander', 'suspension', /of all/);
  expect(names.filter(hasRun)).toEqual([]);
  await stack.tidegate.controlAll('resume');
  for (const name of ['guarded', 'spring']) await stack.tidegate.control(name, 'resume');
  for (const name of [...names, 'spring']) await stack.untilPhase(name, 'Succeeded');
  expect(names.filter(hasRun)).toEqual(names);
});

test('after a control of all plans under the new key, new plans need no other', async () => {
  await switchTo(NEW);
  await stack.start('late', touching('late'));
  await stack.untilPhase('late', 'Succeeded');
  expect(hasRun('late')).toBe(true);
  expect((await stack.tidegate.history('late')).entries.at(-1)).toMatchObject({ event: 'ended' });
  await expect(stack.tidegate.history('shop')).rejects.toThrow(/plan\/shop cannot be read.*key old.*has only new/);
  expect(await stack.tidegate.controlAll('suspend')).toMatchObject({ outcome: 'accepted', missingKey: true });
});
