import { expect, test } from '@jest/globals';
import { execa } from 'execa';
import { readFileSync } from 'node:fs';
import { builtFile } from '../../src/built-file.js';
import { BUNDLED_COMMANDS, bundleFor, filesOf, stampOf } from '../../src/cli/bundle.js';
import { createProgram } from '../../src/cli/program.js';
import { runCli } from '../support/tidegate.js';

test.each([
  [[], 'offline'],
  [['--help'], 'offline'],
  [['validate', 'run'], 'offline'],
  [['-o', 'json', 'status', 'worker'], 'client'],
  [['--output=json', 'abort', 'winter'], 'client'],
  [['--output', 'json', 'run', 'status'], undefined],
  [['flux', 'suspend'], undefined],
])('%j runs from the bundle %s', (args, bundle) => {
  expect(bundleFor(args)).toBe(bundle);
});

test('every bundled command exists', () => {
  const names = ['help', ...createProgram().commands.map((command) => command.name())];
  expect(names).toEqual(expect.arrayContaining(Object.values(BUNDLED_COMMANDS).flat()));
});

test.each(Object.keys(BUNDLED_COMMANDS))('the compiled code of the bundle %s is stamped as its script is', (bundle) => {
  const [script, compiled] = Object.values(filesOf(bundle)).map((file) => stampOf(readFileSync(file, 'latin1')));
  expect(compiled).toBe(script);
  expect(script).toMatch(/[0-9a-f]{64}/);
});

test('a Node that cannot use the compiled code still runs the command', async () => {
  const args = ['validate', 'examples/rook.yaml'];
  // V8 refuses code that was compiled under other flags, as it does that of another version.
  const other = await execa(process.execPath, ['--no-lazy-feedback-allocation', builtFile('cli/main.js'), ...args]);
  expect(other.stdout).toMatch(/^Plan rook is valid/);
  expect(other.stdout).toBe((await runCli(args)).stdout);
});
