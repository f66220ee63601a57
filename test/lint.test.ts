import { expect, test } from '@jest/globals';
import { execa } from 'execa';

// The rules need no types, and are tried without them because that is much faster.
const SCRIPT = `
  import { ESLint } from 'eslint';
  import tseslint from 'typescript-eslint';
  const eslint = new ESLint({ overrideConfig: tseslint.configs.disableTypeChecked });
  for (const [filePath, code] of JSON.parse(process.argv[1])) {
    const [{ messages }] = await eslint.lintText(code, { filePath });
    console.log(messages.filter(({ ruleId }) => /no-restricted/.test(ruleId)).length > 0);
  }`;

const ENGINE = 'src/workflows/plan/step-loop.ts';
const CASES = [
  [ENGINE, "step.kind === 'nodes';", true],
  [ENGINE, "step.kind === 'wait';", true],
  [ENGINE, 'step.release.name;', true],
  [ENGINE, 'progress.pin.hops;', true],
  [ENGINE, 'unit.startsWith(`node/`);', true],
  [ENGINE, "import type { X } from '../steps/release/driver.js';", true],
  [ENGINE, "import type { X } from '../../protocol/steps/release.js';", true],
  [ENGINE, 'Object.assign(progress, {});', true],
  [ENGINE, "pin.kind === step.kind && reason.kind === 'lock';", false],
  ['src/workflows/steps/nodes/driver.ts', "import { x } from '../../plan/state/fields.js';", false],
  ['src/workflows/steps/nodes/driver.ts', "import { x } from '../../../plan/read.js';", true],
  ['src/workflows/steps/nodes/driver.ts', "import type { X } from '../release/driver.js';", true],
  ['src/activities/gitops/index.ts', "import type { X } from '../release/live-release.js';", true],
  ['src/activities/release/pin.ts', "import { x } from '../gitops/flux/owner.js';", true],
  ['src/activities/gitops/git/publisher.ts', "import { x } from '../flux/chain.js';", true],
  ['src/protocol/ids.ts', "import type { Client } from '@temporalio/client';", true],
  ['src/client/status.ts', 'new Client({});', true],
  ['src/worker/worker.ts', 'Worker.create({});', true],
  ['src/temporal/client.ts', 'new Client({});', false],
];

test('the linter holds the boundaries', async () => {
  const { stdout } = await execa(process.execPath, ['--input-type=module', '--eval', SCRIPT, JSON.stringify(CASES)]);
  const refused = stdout.split('\n');
  expect(CASES.map(([file, code], index) => [file, code, refused[index] === 'true'])).toEqual(CASES);
});
