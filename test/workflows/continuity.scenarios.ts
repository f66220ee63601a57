import { expect, test } from '@jest/globals';
import { setTimeout as sleep } from 'node:timers/promises';
import { unitEnds } from '../../src/activities/unit-ending.js';
import { statusQuery } from '../../src/protocol/messages.js';
import { eventually, eventuallyPasses } from '../support/eventually.js';
import { nodes, release } from './support/bench.js';
import { expectReplay, historiesOf } from './support/histories.js';
import { bench } from './support/shared-bench.js';

const AWAITING = { steps: [{ name: 'app', approval: 'once', release: release() }] };

test.concurrent('no signal is lost or reordered across continue-as-new, also while the plan only waits', async () => {
  const trial = bench.trial('chatty');
  await trial.start(AWAITING);
  await trial.untilWaiting('approval');
  const sent = [];
  for (let round = 0; (await historiesOf('chatty')).length < 4; round += 1) {
    for (const verb of ['suspend', 'resume', 'suspend', 'resume', 'suspend', 'resume']) {
      sent.push([verb, `${sent.length}`, true]);
      await trial.handle.signal(verb, sent.at(-1)[1]);
    }
    // Back-pressure: a query is answered after the signals before it. Temporal refuses a continue-as-new while a signal
    // is unhandled, so a sender that outruns a busy worker would keep this loop from ending.
    await trial.handle.query(statusQuery);
  }
  await trial.send('suspend', { message: 'last' });
  expect((await trial.untilWaiting('suspension', 'approval')).suspensions).toMatchObject([{ message: 'last' }]);
  const heard = await trial.history('suspend', 'resume');
  expect(heard.map(({ event, message, accepted }) => [event, message, accepted])).toEqual([
    ...sent,
    ['suspend', 'last', true],
  ]);
});

test.concurrent('with no worker, suspensions are accepted in order, and status shows them and says so', async () => {
  const trial = bench.trial('unattended');
  await trial.start({ steps: [{ name: 'app', release: release() }] }, { taskQueue: 'unattended' });
  for (const [verb, message] of [['suspend', 'one'], ['resume'], ['suspend', 'two'], ['approve']]) {
    expect(await bench.tidegate.control('unattended', verb, { by: 'ops', message })).toMatchObject({
      outcome: 'queued',
    });
  }
  const waitingFor = [
    { kind: 'suspension', message: 'two', clear: 'tidegate resume unattended --id s2' },
    { kind: 'worker' },
  ];
  expect(await bench.tidegate.status('unattended')).toMatchObject({ phase: 'Suspended', waitingFor });

  const stop = await bench.startWorker('unattended');
  expect((await trial.untilWaiting('suspension')).waitingFor).toMatchObject([waitingFor[0]]);
  expect((await trial.history('approve'))[0].accepted).toBe(false);
  await stop();
  await bench.tidegate.control('unattended', 'abort', { by: 'ops' });
  await eventuallyPasses(async () =>
    expect(await bench.tidegate.status('unattended')).toMatchObject({
      phase: 'Suspended',
      waitingFor,
      steps: [{ name: 'app' }],
      queued: [{ control: 'abort', by: 'ops' }],
    }),
  );
  expect(trial.worked).toEqual([]);
});

test.concurrent('a history replays although a local activity outlasted its workflow task', async () => {
  const trial = Object.assign(bench.trial('slow-gate'), { hops: ['1.1.0'] });
  // The fourth back-off is 2 s. It is over by the time of the slow verdict, unless a replay dates it later.
  let requeues = 0;
  trial.script.set('hop/app@1.1.0', async function requeue({ unit }) {
    if (++requeues < 4) trial.script.set(unit, requeue);
    else await eventually(() => trial.isVerdictHeld);
    throw unitEnds({ result: 'gave-back', message: 'not now' });
  });
  await trial.start({ steps: [{ name: 'app', release: release() }] });
  await trial.until(({ active }) => requeues === 4 && active[0]?.stage === 'cordon');
  // The SDK merges tasks only after one without commands, such as this signal's.
  await trial.handle.signal('unheard-of');
  await trial.handle.query(statusQuery);
  trial.isVerdictHeld = true;
  // The task's heartbeat comes after 8 s.
  await sleep(9500);
  trial.isVerdictHeld = false;
  await trial.untilPhase('Succeeded');
  await expectReplay('slow-gate');
});

test.concurrent("a control waits for a busy worker's verdict, and is not called queued", async () => {
  const trial = bench.trial('busy');
  await trial.start(AWAITING);
  await trial.untilWaiting('approval');
  // A local activity keeps the workflow task open, for longer than one query may take.
  trial.isVerdictHeld = true;
  await trial.handle.signal('suspend', 'to have the gate judged');
  const answer = bench.tidegate.control('busy', 'retry', { by: 'ops' });
  await sleep(6000);
  trial.isVerdictHeld = false;
  expect(await answer).toMatchObject({ outcome: 'rejected' });
});

test.concurrent('a worker that is slow to answer is not shown as no worker', async () => {
  const trial = bench.trial('sluggish');
  await trial.start(AWAITING);
  await trial.untilWaiting('approval');
  expect(await bench.tidegate.status('sluggish', 1)).toMatchObject({
    stored: true,
    waitingFor: [{ kind: 'approval' }],
    notes: [expect.stringContaining('did not answer in time')],
  });
});

test.concurrent('a node that was skipped stays skipped after a Reset to before its failure', async () => {
  const trial = bench.trial('rewound');
  trial.script.set('node/a', { result: 'failed', message: 'it broke' });
  await trial.start({ steps: [{ name: 'os', delay: '1h', nodes: nodes() }] });
  await trial.untilPhase('Halted');
  await trial.send('skip');
  await trial.untilWaiting('delay');
  await bench.tidegate.temporal.workflowService.resetWorkflowExecution({
    namespace: 'default',
    workflowExecution: {
      workflowId: 'plan/rewound',
      runId: (await historiesOf('rewound'))[0].events[0].workflowExecutionStartedEventAttributes.originalExecutionRunId,
    },
    workflowTaskFinishEventId: 4,
    requestId: 'reset',
  });
  await trial.edit({ steps: [{ name: 'os', nodes: nodes() }] });
  expect((await trial.untilPhase('Succeeded')).caveats).toEqual(['1 node was skipped: a (step os)']);
  expect(trial.worked).toEqual(['os:node/b', 'os:node/c']);
});

test.concurrent('the phase can be filtered by, and the memo holds the first reason', async () => {
  const trial = bench.trial('findable');
  await trial.start(AWAITING);
  await trial.send('suspend', { message: 'look here' });
  await eventuallyPasses(async () => {
    const { count } = await bench.tidegate.temporal.workflow.count(
      "TidegatePhase = 'Suspended' AND WorkflowId = 'plan/findable'",
    );
    expect(count).toBe(1);
  });
  expect((await trial.handle.describe()).memo).toMatchObject({
    phase: 'Suspended',
    reason: 'suspension by ops: look here',
  });
});

test.concurrent('starting a finished plan begins a new run', async () => {
  const trial = Object.assign(bench.trial('again'), { hops: ['1.1.0'] });
  const spec = { steps: [{ name: 'app', release: release() }] };
  await trial.start(spec);
  await trial.untilPhase('Succeeded');
  trial.hops.push('1.2.0');
  expect(await trial.edit(spec)).toMatchObject({ outcome: 'started' });
  await trial.untilPhase('Succeeded');
  expect((await trial.history('started', 'unit-started')).map(({ by, unit }) => by ?? unit)).toEqual([
    'editor',
    'hop/app@1.2.0',
  ]);
});

test.concurrent('a precheck heartbeats slowly only while its plan waits for people', async () => {
  const trial = bench.trial('idle');
  trial.obstacles = [{ kind: 'health', key: 'health:db', message: 'db is down' }];
  const untilTimeout = (seconds) =>
    eventuallyPasses(async () => {
      const { pendingActivities } = (await trial.handle.describe()).raw;
      expect(pendingActivities.map((it) => Number(it.activityOptions.heartbeatTimeout.seconds))).toEqual([seconds]);
    });
  await trial.start(AWAITING);
  await untilTimeout(60);
  await trial.send('approve');
  await untilTimeout(10);
  await trial.send('suspend');
  await untilTimeout(60);
  await trial.send('resume');
  trial.obstacles = [];
  await trial.untilPhase('Succeeded');
  await expectReplay('idle');
});
