import { expect, test } from '@jest/globals';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { readFileSync } from 'node:fs';
import { builtFile } from '../../src/built-file.js';
import { readSet, RELEASE, releases, requireUncommitted, writeSet } from './archive.js';

Runtime.install({ logger: new DefaultLogger('ERROR'), telemetryOptions: { logging: { filter: { core: 'ERROR' } } } });

async function failuresOf(runs) {
  const failures = [];
  const workflowBundle = { codePath: builtFile('workflow-bundle.js') };
  for await (const { workflowId, error } of Worker.runReplayHistories({ workflowBundle }, runs)) {
    if (error) failures.push(`${workflowId}: ${error.message}`);
  }
  return failures;
}

function activitiesIn({ history }) {
  return history.events.flatMap((event) => event.activityTaskScheduledEventAttributes?.activityType ?? []);
}

test.each(releases())('the histories of release %s replay', async (release) => {
  expect(await failuresOf(readSet(release))).toEqual([]);
});

test('this release has histories of every workflow type: `npm run histories` records them', () => {
  const types = readFileSync('src/workflows/index.ts', 'utf8').match(/(?<=export (?:\{|const) )\w+/g);
  const sets = releases().filter((name) => name === RELEASE || name.startsWith(`${RELEASE}-`));
  expect(new Set(sets.flatMap(readSet).map(({ type }) => type))).toEqual(new Set(types));
});

test('a history that took another course does not replay', async () => {
  const run = readSet(RELEASE).find(({ type }) => type === 'upgradeNode');
  activitiesIn(run)[0].name = 'somethingElse';
  expect(await failuresOf([run])).toEqual([expect.stringMatching(/nondeterminism/i)]);
});

test('a committed set is never recorded again', () => {
  expect(() => writeSet('0.1.0', [])).toThrow(/0\.1\.0 are committed.*Raise the version/);
  expect(() => writeSet('../histories', [])).toThrow(/cannot name a set/);
  expect(readSet('0.1.0')).not.toEqual([]);
  expect(() => requireUncommitted('99.0.0')).not.toThrow();
});
