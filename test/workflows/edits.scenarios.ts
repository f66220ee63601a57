import { expect, test } from '@jest/globals';
import { unitEnds } from '../../src/activities/unit-ending.js';
import { eventually } from '../support/eventually.js';
import { nodes, release } from './support/bench.js';
import { bench } from './support/shared-bench.js';

const FAILED = { result: 'failed', message: 'it broke' };
const APP = { name: 'app', release: release() };
const OS = { name: 'os', nodes: nodes() };
const OTHER = { name: 'other', nodes: nodes({ selector: 'pool=other' }) };

/** By name: the plan's step, its unit that fails, and the steps that an edit puts in its place. */
const EDITS = [
  ['rename', APP, 'hop/app@1.2.0', [{ ...APP, name: 'renamed' }]],
  ['reorder', APP, 'hop/app@1.2.0', [OTHER, APP]],
  ['retarget', APP, 'hop/app@1.2.0', [{ ...APP, release: release({ version: '1.1.0' }) }]],
  ['remove-hop', APP, 'hop/app@1.2.0', [OTHER]],
  ['remove-node', OS, 'node/b', [APP]],
];

async function editAround(name, [step, unit, steps], when) {
  const trial = bench.trial(name);
  let [hasBegun, mayFail] = [false, when === 'after'];
  trial.script.set(unit, async () => {
    hasBegun = true;
    await eventually(() => mayFail);
    throw unitEnds(FAILED);
  });
  await trial.start({ steps: [step] });
  await (when === 'after' ? trial.untilPhase('Halted') : eventually(() => hasBegun));
  expect(await trial.edit({ steps })).toMatchObject({ outcome: 'accepted' });
  mayFail = true;
  const status = await trial.until(({ phase, active, checking }) => phase === 'Halted' && !active[0] && !checking);
  return { trial, status };
}

test.concurrent.each(EDITS.flatMap((edit) => ['after', 'before'].map((when) => [edit[0], when, edit.slice(1)])))(
  'a failure outlives an edit (%s) that comes %s it',
  async (kind, when, edit) => {
    const { trial, status } = await editAround(`${kind}-${when}`, edit, when);
    expect(status.waitingFor).toMatchObject([{ kind: 'failure', unit: edit[1], message: 'it broke' }]);
    expect(trial.worked).toHaveLength(1);

    await trial.send('skip');
    expect((await trial.untilPhase('Succeeded')).caveats.join()).toMatch(/skipped/);
  },
);

test.concurrent('the retry of a renamed step takes the failed hop again, under the new name', async () => {
  const { trial } = await editAround('renamed-retry', EDITS[0].slice(1), 'after');
  await trial.send('retry');
  const { steps, caveats } = await trial.untilPhase('Succeeded');
  expect(trial.worked).toEqual(['app:hop/app@1.1.0', 'renamed:hop/app@1.2.0', 'renamed:hop/app@1.3.0']);
  expect([steps.map(({ name }) => name), caveats]).toEqual([['renamed'], undefined]);
});

test.concurrent('the retry of a removed step lets the run go on, and the failed node is a caveat', async () => {
  const { trial, status } = await editAround('removed-retry', EDITS[4].slice(1), 'after');
  expect(status.steps[0]).toMatchObject({ name: 'os', state: 'Halted', removed: true });
  await trial.send('retry');
  expect((await trial.untilPhase('Succeeded')).caveats).toEqual([
    'node/b failed, and was not tried again (step os, which an edit removed)',
  ]);
  expect(trial.released).toEqual([['b', 'abort', false]]);
});

test.concurrent('an edit that removes a freeze and an approval is recorded as that', async () => {
  const trial = bench.trial('loosened');
  const freezes = [{ from: '2020-01-01', to: '2120-01-01', reason: 'audit' }];
  await trial.start({ freezes, steps: [{ ...APP, approval: 'once' }] });
  await trial.untilWaiting('freeze', 'approval');
  await trial.edit({ steps: [APP] });
  await trial.untilPhase('Succeeded');
  expect(await trial.history('edit')).toMatchObject([
    {
      by: 'editor',
      detail: expect.stringMatching(/removed the freeze .*\(audit\); changed app \(approval: once → never\)$/),
    },
  ]);
});
