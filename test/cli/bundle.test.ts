import { expect, test } from '@jest/globals';
import { execa } from 'execa';
import { readFileSync } from 'node:fs';
import { builtFile } from '../../src/built-file.js';
import { BUNDLED_COMMANDS, bundleFor, codeCacheFileOf, codeCacheHeaderOf, fileOf } from '../../src/cli/bundle.js';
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

test('a bundled command prints what its modules print', async () => {
  const args = ['validate', 'examples/rook.yaml'];
  const script = `await (await import(${JSON.stringify(builtFile('cli/execute.js'))})).execute()`;
  const modules = await execa(process.execPath, ['--input-type=module', '-', ...args], { input: script });
  expect(modules.stdout).toMatch(/^Plan rook is valid/);
  expect((await runCli(args)).stdout).toBe(modules.stdout);
});

test("the build's code cache is one that a fresh Node takes, and only for its own bundle", async () => {
  const code = readFileSync(fileOf('client'), 'latin1');
  const header = codeCacheHeaderOf(code);
  expect(readFileSync(codeCacheFileOf('client')).subarray(0, header.length).toString()).toBe(header.toString());
  expect(codeCacheHeaderOf(readFileSync(fileOf('offline'), 'latin1'))).not.toEqual(header);

  const script = `import { readFileSync as read } from 'node:fs';
    import { codeCacheFileOf, compile, fileOf } from ${JSON.stringify(builtFile('cli/bundle.js'))};
    const cache = read(codeCacheFileOf('client')).subarray(${header.length});
    console.log(compile('client', read(fileOf('client'), 'latin1'), cache).cachedDataRejected);`;
  expect((await execa(process.execPath, ['--input-type=module'], { input: script })).stdout).toBe('false');
});
