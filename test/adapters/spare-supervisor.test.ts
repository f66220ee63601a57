import { afterAll, expect, test } from '@jest/globals';
import { execa } from 'execa';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { identify } from '../../src/adapters/process/identity.js';
import { recordOf } from '../../src/adapters/process/state.js';
import { builtFile } from '../../src/built-file.js';
import { eventually } from '../support/eventually.js';

const home = mkdtempSync(join(tmpdir(), 'tidegate-spare-'));
afterAll(() => rmSync(home, { recursive: true, force: true }));

/** A worker that keeps a spare supervisor, and runs a program once its stdin has ended. */
async function workerWithSpare(key: string) {
  const from = (name) => JSON.stringify(builtFile(`adapters/process/${name}.js`));
  const request = { home, key, argv: ['/bin/sh', '-c', 'exit 3'], env: {}, timeoutMs: 100_000 };
  const code = `
    import { subscribe } from 'node:diagnostics_channel';
    import { text } from 'node:stream/consumers';
    import { runOnce } from ${from('run-once')};
    import { keepSpareSupervisor } from ${from('spare-supervisor')};
    subscribe('child_process', ({ process: child }) =>
      child.on('spawn', () => console.log(child.pid)).on('close', () => setImmediate(() => console.log('ended'))));
    keepSpareSupervisor();
    await text(process.stdin);
    await runOnce(${JSON.stringify(request)});`;
  const worker = execa(process.execPath, ['--input-type=module', '-e', code], { reject: false });
  let output = '';
  worker.stdout.on('data', (chunk) => (output += chunk));
  const spare = await eventually(() => parseInt(output) || undefined);
  return { worker, spare, record: recordOf(request), sawItEnd: () => output.includes('ended') };
}

test.concurrent('the spare supervisor runs the next program', async () => {
  const { worker, spare, record } = await workerWithSpare('used');
  worker.stdin.end();
  await worker;
  expect([record.read('claim').supervisor.pid, record.read('exit').exitCode]).toEqual([spare, 3]);
});

test.concurrent('one that has been killed is not used', async () => {
  const { worker, spare, record, sawItEnd } = await workerWithSpare('killed');
  process.kill(spare, 'SIGKILL');
  await eventually(sawItEnd);
  worker.stdin.end();
  await worker;
  expect(record.read('exit').exitCode).toBe(3);
});

test.concurrent('it ends with its worker, and has run nothing', async () => {
  const { worker, spare, record } = await workerWithSpare('orphaned');
  worker.kill('SIGKILL');
  await eventually(() => identify(spare) === undefined);
  expect(record.read('claim')).toBeUndefined();
});
