// The engine with a kind of step that it has never heard of.
import { expect, test } from '@jest/globals';
import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { release } from '../support/bench.js';
import { bench } from '../support/shared-bench.js';

function filesIn(name, ...files) {
  mkdirSync(join(bench.home.path, name));
  return files.map((file) => join(bench.home.path, name, file));
}

test.concurrent('a new kind of step gets the gate, hooks, controls and status', async () => {
  const trial = bench.trial('touched');
  const [log, ...files] = filesIn('touched', 'log', 'a', 'missing/b', 'c');
  const exist = () => files.map((file) => existsSync(file));
  const before = { command: [process.execPath, '-e', 'fs.appendFileSync(process.argv[1], "x")', log] };
  await trial.start({
    steps: [
      { name: 'files', approval: 'each', before, touch: { files } },
      { name: 'app', release: release() },
    ],
  });
  const waiting = await trial.untilWaiting('approval');
  expect(waiting.steps[0]).toMatchObject({ kind: 'touch', next: 'file/a', units: { done: 0, total: 3 } });

  await trial.send('suspend');
  expect(await trial.send('approve', { unit: 'file/a' })).toMatchObject({ accepted: true });
  await trial.untilWaiting('suspension');
  expect(exist()).toEqual([false, false, false]);
  await trial.send('resume');
  await trial.until(({ waitingFor }) => waitingFor[0]?.unit === 'file/b');
  expect(exist()).toEqual([true, false, false]);

  await trial.send('approve');
  expect((await trial.untilPhase('Halted')).waitingFor[0]).toMatchObject({ message: 'ENOENT; create its folder' });
  filesIn('touched/missing');
  await trial.send('retry');
  await trial.until(({ waitingFor }) => waitingFor[0]?.unit === 'file/c');
  await trial.send('override', { past: ['approval'], message: 'the last one' });

  const { steps, caveats } = await trial.untilPhase('Succeeded');
  expect(exist()).toEqual([true, true, true]);
  expect(readFileSync(log, 'utf8')).toBe('xxxx');
  expect(steps.map(({ units }) => units.done)).toEqual([3, 3]);
  expect(caveats).toBeUndefined();
});

test.concurrent('a skip abandons a new kind of step, whose units build on each other by default', async () => {
  const trial = bench.trial('untouched');
  const files = filesIn('untouched', 'missing/a', 'b');
  await trial.start({ steps: [{ name: 'files', touch: { files } }] });
  await trial.untilPhase('Halted');
  await trial.send('skip');
  expect((await trial.untilPhase('Succeeded')).caveats).toEqual(['the step was skipped (step files)']);
  expect(existsSync(files[1])).toBe(false);
});
