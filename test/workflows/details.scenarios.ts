import { expect, test } from '@jest/globals';
import { eventually, eventuallyPasses } from '../support/eventually.js';
import { nodes, release } from './support/bench.js';
import { bench } from './support/shared-bench.js';

const APP = { name: 'app', release: release() };
const OS = { name: 'os', nodes: nodes() };

const shows = (trial, ...patterns) =>
  eventuallyPasses(async () => {
    const details = (await trial.details()).replaceAll('`', '');
    for (const pattern of patterns) expect(details).toMatch(pattern);
  });

test.concurrent(
  "a rejected control, a later step's suspension, an unused override and the versions to approve",
  async () => {
    const trial = bench.trial('detailed');
    await trial.start({ steps: [{ ...APP, approval: 'once' }, OS] });
    await trial.untilWaiting('approval');
    await trial.send('suspend', { step: 'os', message: 'not yet' });
    await trial.send('suspend', { message: 'lunch' });
    await trial.untilWaiting('suspension', 'approval');
    await trial.send('override', { past: ['suspension'], message: 'CVE' });
    await trial.send('retry');
    await shows(
      trial,
      'Task queue tidegate, cluster ',
      /retry by ops was rejected at .*: nothing has failed/,
      /suspended ahead: .*not yet/,
      /override by ops past suspension \(CVE\), unused/,
      /versions: +1\.0\.0 → 1\.3\.0/,
      /as a signal: +approve \{.*"by":"YOU"\}/,
      /app *: Waiting/,
    );
  },
);

test.concurrent('the end of a log, and a skipped unit in the first line', async () => {
  const trial = bench.trial('logged');
  const log = Array.from({ length: 60 }, (_, index) => `line ${index} ${'.'.repeat(30)}`);
  trial.script.set('node/b', { result: 'failed', message: ['it broke. Last lines:', ...log].join('\n') });
  await trial.start({ steps: [OS] });
  await trial.untilPhase('Halted');
  await shows(trial, 'it broke', 'line 59', /as a signal: +skip/);
  expect(await trial.details()).not.toContain('line 1 ');

  await trial.send('skip');
  await trial.untilPhase('Succeeded');
  await shows(trial, /^## Succeeded, but +1 node was skipped: b/, '1 skipped (node/b)');
});

test.concurrent('a unit has details of its own, and an abort that waits for it shows', async () => {
  const trial = bench.trial('winding');
  let [hasBegun, mayEnd] = [false, false];
  trial.script.set('hop/app@1.1.0', () => ((hasBegun = true), eventually(() => mayEnd)));
  await trial.start({ steps: [APP] });
  await eventually(() => hasBegun);
  const [{ workflowId }] = (await trial.handle.describe()).raw.pendingChildren;
  expect(await trial.details(bench.tidegate.temporal.workflow.getHandle(workflowId))).toMatch(
    /Stand-in[^]*1\.0\.0 → 1\.1\.0[^]*plan\/winding/,
  );
  await trial.send('abort', { message: 'enough' });
  await shows(trial, '(aborting)', 'aborted by ops: enough').finally(() => (mayEnd = true));
  await trial.untilPhase('Aborted');
});
