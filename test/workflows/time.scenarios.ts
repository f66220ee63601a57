import { expect, test } from '@jest/globals';
import { eventuallyPasses } from '../support/eventually.js';
import { nodes, release } from './support/bench.js';
import { bench } from './support/shared-bench.js';

const SATURDAY_NIGHT = [{ days: ['sat'], from: '22:00', to: '04:00', timeZone: 'Europe/Berlin' }];
const MONDAY = '2027-03-15T09:00:00Z';
const SICK = { kind: 'health', key: 'health:db', message: 'StatefulSet db/pg: 2 of 3 Ready' };

test.concurrent(
  'a rollout that does not fit goes on in the next window, across a clock change and a freeze',
  async () => {
    const trial = bench.trial('weeks');
    const freezes = [{ from: '2027-04-03', to: '2027-04-04', timeZone: 'Europe/Berlin', reason: 'Inventory' }];
    await trial.start(
      { windows: SATURDAY_NIGHT, freezes, steps: [{ name: 'os', delay: '6h', nodes: nodes() }] },
      { now: MONDAY },
    );

    const { waitingFor } = await trial.untilWaiting('window');
    expect(waitingFor[0]).toMatchObject({
      message: 'opens Sat 22:00 Europe/Berlin',
      since: '2027-03-15T09:00:00.000Z',
      until: '2027-03-20T21:00:00.000Z',
      clear: 'tidegate override weeks --past window -m WHY',
    });
    expect(await trial.timers()).toEqual([['2027-03-20T21:00:00.000Z', 'Window opens Sat 22:00 Europe/Berlin']]);

    await trial.setClock('2027-03-20T21:00:00Z');
    await trial.untilWaiting('delay');
    await trial.setClock('2027-03-21T03:00:00Z');
    expect((await trial.untilWaiting('window')).waitingFor[0].until).toBe('2027-03-27T21:00:00.000Z');
    expect(trial.worked).toEqual(['os:node/a']);

    // That night is an hour short: 04:00 in Berlin is 02:00 UTC. 03:59 is allowed.
    await trial.setClock('2027-03-28T01:59:00Z');
    await trial.untilWaiting('delay');
    await trial.setClock('2027-04-03T20:30:00Z');
    expect((await trial.untilWaiting('freeze')).waitingFor[0]).toMatchObject({
      message: 'Inventory',
      until: '2027-04-04T22:00:00.000Z',
    });
    expect(trial.worked).toEqual(['os:node/a', 'os:node/b']);

    await trial.setClock('2027-04-10T20:00:00Z');
    await trial.untilPhase('Succeeded');
    expect((await trial.history('unit-started')).map(({ at, allowedBy }) => [at, allowedBy])).toEqual([
      ['2027-03-20T21:00:00.000Z', [expect.stringMatching(/^window Sat 22:00/)]],
      ['2027-03-28T01:59:00.000Z', [expect.stringMatching(/^window Sat 22:00/)]],
      ['2027-04-10T20:00:00.000Z', [expect.stringMatching(/^window Sat 22:00/)]],
    ]);
  },
);

test.concurrent('a timer that fires after the window has closed starts nothing', async () => {
  const trial = bench.trial('overslept');
  await trial.start({ windows: SATURDAY_NIGHT, steps: [{ name: 'app', release: release() }] }, { now: MONDAY });
  await trial.untilWaiting('window');
  await trial.setClock('2027-03-21T03:00:00Z');
  await trial.until(({ waitingFor }) => waitingFor[0]?.until === '2027-03-27T21:00:00.000Z');
  expect([trial.worked, trial.looks]).toEqual([[], 0]);
});

test.concurrent('minRemaining holds a unit that would start too near the close', async () => {
  const trial = bench.trial('too-late');
  const windows = [{ cron: '0 3 * * tue', duration: '2h', minRemaining: '20m' }];
  await trial.start({ windows, steps: [{ name: 'app', release: release() }] }, { now: '2027-03-16T04:41:00Z' });
  const { waitingFor } = await trial.untilWaiting('window');
  expect(waitingFor[0]).toMatchObject({
    message: expect.stringContaining('minRemaining'),
    until: '2027-03-23T03:00:00.000Z',
  });
  expect(trial.worked).toEqual([]);
});

test.concurrent("a step's delay holds the next step, and nothing after the last unit", async () => {
  const trial = Object.assign(bench.trial('soak'), { hops: ['1.1.0'], nodes: ['a'] });
  const steps = [
    { name: 'app', delay: '10m', release: release() },
    { name: 'os', delay: '30d', nodes: nodes() },
  ];
  await trial.start({ steps }, { now: MONDAY });
  expect((await trial.untilWaiting('delay')).waitingFor[0]).toMatchObject({
    message: '10m after hop/app@1.1.0',
    until: '2027-03-15T09:10:00.000Z',
  });
  await trial.setClock('2027-03-15T09:10:00Z');
  await trial.untilPhase('Succeeded');
  expect(trial.worked).toEqual(['app:hop/app@1.1.0', 'os:node/a']);
});

test.concurrent(
  'every reason is listed at once, and a suspension takes its message with it when it expires',
  async () => {
    const trial = bench.trial('all-at-once');
    const freezes = [{ from: '2027-03-15', to: '2027-03-16' }];
    await trial.start(
      { windows: SATURDAY_NIGHT, freezes, steps: [{ name: 'app', approval: 'once', release: release() }] },
      { now: MONDAY },
    );
    await trial.send('suspend', { message: 'INC-42', for: '2h' });
    await trial.send('suspend', { by: 'dba', for: '3h' });
    const { phase, waitingFor } = await trial.untilWaiting('suspension', 'suspension', 'freeze', 'window', 'approval');
    expect(phase).toBe('Suspended');
    expect(waitingFor[0]).toMatchObject({ message: 'INC-42', by: 'ops', until: '2027-03-15T11:00:00.000Z' });
    expect(waitingFor[1]).not.toHaveProperty('message');
    expect(waitingFor.every(({ since, clear }) => since && clear)).toBe(true);

    await trial.setClock('2027-03-15T11:00:00Z');
    expect(JSON.stringify(await trial.untilWaiting('suspension', 'freeze', 'window', 'approval'))).not.toContain(
      'INC-42',
    );
    await trial.setClock('2027-03-15T12:00:00Z');
    expect((await trial.untilWaiting('freeze', 'window', 'approval')).phase).toBe('Waiting');
  },
);

test.concurrent('an override lets one unit past, whatever the concurrency, and history says so', async () => {
  const trial = bench.trial('one-fix');
  await trial.start(
    { windows: SATURDAY_NIGHT, steps: [{ name: 'os', nodes: nodes({ concurrency: 3 }) }] },
    { now: MONDAY },
  );
  await trial.untilWaiting('window');
  expect(await trial.send('override', { past: ['window'] })).toMatchObject({
    accepted: false,
    message: expect.stringContaining('message'),
  });
  expect(await trial.send('override', { past: ['freeze'], message: 'CVE' })).toMatchObject({ accepted: false });
  expect(await trial.send('override', { past: ['failure'], message: 'CVE' })).toMatchObject({ accepted: false });
  expect(await trial.send('override', { past: ['window'], message: 'CVE' })).toMatchObject({ accepted: true });
  await trial.until(({ steps, waitingFor }) => steps[0].units.done > 0 && waitingFor.length > 0);
  await trial.untilWaiting('window');
  expect(trial.worked).toEqual(['os:node/a']);
  expect((await trial.history('unit-started'))[0].allowedBy).toEqual(['override by ops past window (CVE)']);
});

test.concurrent('an override passes reasons only as they stood, and lapses unused', async () => {
  const trial = bench.trial('lapsing');
  await trial.start({ windows: SATURDAY_NIGHT, steps: [{ name: 'app', release: release() }] }, { now: MONDAY });
  await trial.send('suspend', { message: 'first' });
  await trial.untilWaiting('suspension', 'window');
  await trial.send('override', { past: ['suspension'], message: 'fine by me', for: '2h' });
  await trial.send('suspend', { message: 'second' });
  await trial.send('override', { past: ['window'], message: 'now' });
  expect((await trial.untilWaiting('suspension')).waitingFor[0].message).toBe('second');

  await trial.setClock('2027-03-15T10:00:00Z');
  await trial.untilWaiting('suspension', 'window');
  await trial.setClock('2027-03-15T11:00:00Z');
  expect((await trial.untilWaiting('suspension', 'suspension', 'window')).overrides).toEqual([]);
  expect([trial.worked, (await trial.history('lapsed')).length]).toEqual([[], 2]);
});

test.concurrent('only open-window time counts towards stalled, and a stalled plan keeps waiting', async () => {
  const trial = Object.assign(bench.trial('stalling'), { obstacles: [SICK] });
  const spec = { windows: SATURDAY_NIGHT, health: { timeout: '30m' }, steps: [{ name: 'app', release: release() }] };
  await trial.start(spec, { now: '2027-03-21T02:40:00Z' });
  await trial.untilWaiting('health');
  await trial.setClock('2027-03-21T03:00:00Z');
  expect((await trial.untilWaiting('window')).stalled).toBe(false);
  await trial.setClock('2027-03-27T21:00:00Z');
  expect((await trial.untilWaiting('health')).stalled).toBe(false);
  await eventuallyPasses(async () =>
    expect(await trial.timers()).toEqual([['2027-03-27T21:10:00.000Z', 'Mark the plan stalled']]),
  );
  await trial.setClock('2027-03-27T21:10:00Z');
  expect(await trial.until(({ stalled }) => stalled)).toMatchObject({ phase: 'Waiting' });

  trial.obstacles = [];
  expect((await trial.untilPhase('Succeeded')).stalled).toBe(false);
  expect(await trial.history('stalled')).toHaveLength(1);
});

test.concurrent('nodes that join while a step waits for its first window are part of it', async () => {
  const trial = bench.trial('joiners');
  await trial.start({ windows: SATURDAY_NIGHT, steps: [{ name: 'os', nodes: nodes() }] }, { now: MONDAY });
  await trial.until(({ steps }) => steps[0].next === 'node/a');
  trial.nodes.push('d');
  await trial.setClock('2027-03-20T21:00:00Z');
  expect((await trial.untilPhase('Succeeded')).steps[0].units).toEqual({ done: 4, skipped: 0, failed: 0, total: 4 });
});

test.concurrent('a step with nothing to do does not wait for a window', async () => {
  const trial = Object.assign(bench.trial('nothing-to-do'), { hops: [], nodes: [] });
  const steps = [
    { name: 'app', approval: 'once', release: release() },
    { name: 'os', nodes: nodes() },
  ];
  await trial.start({ windows: SATURDAY_NIGHT, steps }, { now: MONDAY });
  expect((await trial.untilPhase('Succeeded')).steps.map(({ state }) => state)).toEqual(['Done', 'Done']);
});
