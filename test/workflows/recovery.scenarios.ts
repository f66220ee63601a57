import { expect, test } from '@jest/globals';
import { planOf } from '../plan/plans.js';
import { eventuallyPasses } from '../support/eventually.js';
import { nodes, release } from './support/bench.js';
import { bench } from './support/shared-bench.js';

const BROKEN = { result: 'failed', message: 'the kubelet did not come back', leftCordoned: true };
const ROLLOUT = { steps: [{ name: 'os', nodes: nodes() }] };

async function halted(name, spec = ROLLOUT, unit = 'node/b', outcome = BROKEN) {
  const trial = bench.trial(name);
  trial.script.set(unit, outcome);
  await trial.start(spec);
  return { trial, status: await trial.untilPhase('Halted') };
}

test.concurrent('a failure halts the run until retry, which takes the same unit again', async () => {
  const { trial, status } = await halted('retried');
  expect(status.waitingFor).toMatchObject([
    { kind: 'failure', unit: 'node/b', message: expect.stringContaining('left cordoned') },
  ]);
  expect(status.steps[0]).toMatchObject({ state: 'Halted', units: { done: 1, failed: 1, total: 3 } });
  expect(await trial.send('resume')).toMatchObject({ accepted: false });
  expect(await trial.send('retry', { unit: 'node/c' })).toMatchObject({ accepted: false });
  expect(await trial.send('retry')).toMatchObject({ accepted: true });
  await trial.untilPhase('Succeeded');
  expect(trial.worked).toEqual(['os:node/a', 'os:node/b', 'os:node/c']);
});

test.concurrent.each(['uncordon', 'ignore'])(
  'skipping a node that was left cordoned needs a choice: %s',
  async (choice) => {
    const { trial } = await halted(`skip-${choice}`);
    expect(await trial.send('skip')).toMatchObject({
      accepted: false,
      message: expect.stringContaining('--uncordon'),
    });
    expect(await trial.send('skip', { [choice]: true })).toMatchObject({ accepted: true });
    const { steps, notes } = await trial.untilPhase('Succeeded');
    expect(steps[0]).toMatchObject({ units: { done: 2, skipped: 1, failed: 0, total: 3 }, skipped: ['node/b'] });
    expect(trial.released).toEqual([['b', 'skip', choice === 'uncordon']]);
    expect(notes.join().includes('node/b is left cordoned')).toBe(choice === 'ignore');
  },
);

test.concurrent.each([
  ['retry', {}, 'failure'],
  ['skip', { uncordon: true }, 'failure'],
  ['override', { past: ['delay'], message: 'it has settled' }, 'delay'],
])('what %s clears leaves the status before the gate is judged again', async (verb, payload, kind) => {
  const trial = bench.trial(`cleared-by-${verb}`);
  if (kind === 'failure') trial.script.set('node/a', BROKEN);
  await trial.start({ steps: [{ name: 'os', delay: '1h', nodes: nodes() }] });
  await trial.untilWaiting(kind);
  trial.isVerdictHeld = true;
  await trial.handle.signal(verb, payload);
  const status = await trial.handle.query('status').finally(() => (trial.isVerdictHeld = false));
  expect(status).toMatchObject({ phase: 'Running', waitingFor: [] });
});

test.concurrent('abort names the node that it leaves cordoned', async () => {
  const { trial } = await halted('aborted');
  await trial.send('abort', { message: 'enough' });
  expect(await trial.untilPhase('Aborted')).toMatchObject({
    abort: { by: 'ops', message: 'enough' },
    notes: [expect.stringContaining('node/b is left cordoned')],
  });
});

test.concurrent('skip on a hop abandons its step, and never advances along the path', async () => {
  const spec = { steps: [{ name: 'app', release: release() }, ...ROLLOUT.steps] };
  const { trial } = await halted('skipped-hop', spec, 'hop/app@1.2.0', { result: 'failed', message: 'helm failed' });
  await trial.send('skip');
  const { steps } = await trial.untilPhase('Succeeded');
  expect(steps[0]).toMatchObject({ state: 'Skipped', units: { done: 1, skipped: 2, total: 3 } });
  expect(trial.worked).toEqual(['app:hop/app@1.1.0', 'os:node/a', 'os:node/b', 'os:node/c']);
});

test.concurrent('skip also abandons the steps that would jump the hop, or run without it', async () => {
  const of = (name) => ({ name, release: release({ name, version: '{{item}}.*' }) });
  const steps = [{ name: 'rook', for: ['1', '2'], steps: [of('app'), of('cluster')] }, ...ROLLOUT.steps];
  const { trial } = await halted('skipped-group', { steps }, 'hop/app@1.1.0', { result: 'failed', message: 'no' });
  expect((await trial.send('skip')).message).toContain(
    'rook/1/app, rook/1/cluster, rook/2/app, rook/2/cluster is abandoned',
  );
  await trial.untilPhase('Succeeded');
  expect(trial.worked).toEqual(['os:node/a', 'os:node/b', 'os:node/c']);
});

test.concurrent.each(['abort', 'skip'])(
  'a cordoned node that is retried behind a shut gate stays in sight, also for %s',
  async (verb) => {
    const { trial } = await halted(`leftover-${verb}`);
    await trial.send('suspend');
    await trial.send('retry');
    expect((await trial.untilWaiting('suspension')).notes).toEqual([
      expect.stringContaining('node/b is left cordoned'),
    ]);
    expect(await trial.send('skip', { unit: 'node/b' })).toMatchObject({ accepted: false });
    await trial.send(verb, verb === 'skip' ? { unit: 'node/b', uncordon: true } : {});
    await eventuallyPasses(() => expect(trial.released).toEqual([['b', verb, verb === 'skip']]));
  },
);

test.concurrent('an edit of a delay changes the wait that stands, in which a deferred node is named', async () => {
  const trial = bench.trial('impatient');
  trial.script.set('node/a', { result: 'deferred', message: 'its drain timed out' });
  await trial.start({ steps: [{ name: 'os', delay: '24h', nodes: nodes() }] });
  expect((await trial.untilWaiting('delay')).notes).toEqual([
    expect.stringMatching(/node\/a is deferred.*retry impatient --unit node\/a/),
  ]);
  await trial.edit(ROLLOUT);
  await trial.untilPhase('Halted');
  expect(trial.worked).toEqual(['os:node/b', 'os:node/c']);
});

test.concurrent('a deferred node waits its turn, and halts the run once only it remains', async () => {
  const { trial } = await halted('deferred', ROLLOUT, 'node/a', {
    result: 'deferred',
    message: 'its drain timed out',
  });
  expect(trial.worked).toEqual(['os:node/b', 'os:node/c']);
  await trial.send('retry');
  expect((await trial.untilPhase('Succeeded')).steps[0].units.done).toBe(3);
});

test.concurrent(
  'with nothing failed, retry and skip are rejected, but the waiting unit can be skipped by name',
  async () => {
    const trial = bench.trial('nothing-failed');
    await trial.start({ steps: [{ name: 'os', approval: 'each', nodes: nodes() }] });
    await trial.untilWaiting('approval');
    for (const verb of ['retry', 'skip'])
      expect(await trial.send(verb)).toMatchObject({ accepted: false, message: 'nothing has failed' });
    expect(await trial.send('skip', { unit: 'node/a' })).toMatchObject({ accepted: true });
    await trial.until(({ waitingFor }) => waitingFor[0]?.unit === 'node/b');
    expect((await trial.history('retry', 'skip')).map(({ accepted }) => accepted)).toEqual([false, false, true]);
  },
);

test.concurrent('a plan that fails its first check halts, and starting it again checks again', async () => {
  const trial = Object.assign(bench.trial('unchecked'), { checkFails: 'no such chart' });
  await trial.start(ROLLOUT);
  expect((await trial.untilPhase('Halted')).waitingFor[0].message).toBe('Step os: no such chart');
  expect(await trial.send('skip')).toMatchObject({ accepted: false });
  trial.checkFails = undefined;
  await trial.edit(ROLLOUT);
  await trial.untilPhase('Succeeded');
});

test.concurrent('an edit takes effect at the next gate, and voids only the approvals of changed targets', async () => {
  const trial = bench.trial('edited');
  const spec = (version, extra = {}) => ({
    steps: [{ name: 'app', approval: 'once', release: release({ version }), ...extra }],
  });
  await trial.start(spec('1.*'));
  await trial.untilWaiting('approval');
  await trial.send('suspend');
  await trial.send('approve');
  expect(await trial.edit(spec('1.*', { delay: '1ms' }))).toMatchObject({
    outcome: 'accepted',
    message: 'edited the plan: changed app (delay: 0s → 1ms)',
  });
  await trial.untilWaiting('suspension');
  trial.hops.push('2.0.0');
  expect((await trial.edit(spec('2.*'))).message).toBe(
    'edited the plan: changed the target of app (delay: 1ms → 0s, version: 1.* → 2.*)',
  );
  expect((await trial.untilWaiting('suspension', 'approval')).steps[0].to).toBe('2.0.0');
  await trial.send('resume');
  await trial.send('approve');
  expect((await trial.untilPhase('Succeeded')).steps[0].units.done).toBe(4);
  expect((await trial.history('edit')).map(({ by }) => by)).toEqual(['editor', 'editor']);
});

test.concurrent('an invalid edit is refused, and changes nothing', async () => {
  const trial = bench.trial('misedited');
  await trial.start({ steps: [{ name: 'app', approval: 'once', release: release() }] });
  await trial.untilWaiting('approval');
  expect(await trial.edit({ steps: [{ name: 'app', relase: {} }] })).toMatchObject({
    outcome: 'rejected',
    message: expect.stringContaining('relase'),
  });
  expect(await trial.send('edit', { document: planOf('other', ROLLOUT) })).toMatchObject({ accepted: false });
  trial.checkFails = 'no such chart';
  expect(await trial.edit({ steps: [{ name: 'app', release: release({ chart: 'typo' }) }] })).toMatchObject({
    outcome: 'rejected',
  });
  await trial.untilWaiting('approval');
  expect(trial.worked).toEqual([]);
});

test.concurrent('a bad document, or a wrong workflow id, fails at once with the cause', async () => {
  const { workflow } = bench.tidegate.temporal;
  const causeOf = (workflowId, document) =>
    workflow
      .execute('upgradePlan', { workflowId, taskQueue: 'tidegate', args: [document] })
      .catch((error) => error.cause.message);
  expect(
    await causeOf('plan/bad', planOf('bad', { windos: [], steps: [{ name: 'x', delay: 'soon', nodes: nodes() }] })),
  ).toMatch(/windos.*\n.*soon/);
  expect(await causeOf('some-uuid', planOf('fine', ROLLOUT))).toContain('must be plan/fine');
  expect(await causeOf('plan/forged', { continued: {} })).toContain('apiVersion');
  expect(await bench.tidegate.status('bad')).toMatchObject({
    phase: 'Aborted',
    notes: [expect.stringContaining('windos'), expect.anything()],
  });
});
