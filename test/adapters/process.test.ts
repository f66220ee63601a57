import { afterAll, expect, test } from '@jest/globals';
import { execa } from 'execa';
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { hostname, tmpdir } from 'node:os';
import { join } from 'node:path';
import { runCommand } from '../../src/activities/commands.js';
import { fillPlaceholders } from '../../src/activities/variables.js';
import { Policy, UNRESTRICTED } from '../../src/adapters/policy.js';
import { identify, isAlive } from '../../src/adapters/process/identity.js';
import { runOnce } from '../../src/adapters/process/run-once.js';
import { processState, pruneRecords, recordOf } from '../../src/adapters/process/state.js';
import { builtFile } from '../../src/built-file.js';
import { eventually } from '../support/eventually.js';

const root = mkdtempSync(join(tmpdir(), 'tidegate-process-'));
afterAll(() => rmSync(root, { recursive: true, force: true }));

/** Notes that it has run, and ends once the test has made the file `go`, or has cleaned up. */
const HELD = 'echo ran >> runs; echo working; while [ -e runs ] && [ ! -e go ]; do sleep 0.05; done';

function scene(script, more = {}) {
  const cwd = mkdtempSync(join(root, 'scene-'));
  const request = {
    home: join(cwd, 'home'),
    key: 'k',
    argv: ['sh', '-c', script],
    env: { PATH: process.env.PATH },
    cwd,
    timeoutMs: 100_000,
    ...more,
  };
  return {
    request,
    record: recordOf(request),
    read: (name) => readFileSync(join(cwd, name), 'utf8'),
    begun: () => eventually(() => existsSync(join(cwd, 'runs')) && recordOf(request).read('child') !== undefined),
    release: () => writeFileSync(join(cwd, 'go'), ''),
  };
}

async function kill(identity) {
  process.kill(identity.pid, 'SIGKILL');
  await eventually(() => !isAlive(identity));
}

test.concurrent('callers with one key share one run, and a later one gets its recorded exit', async () => {
  const { request, read } = scene('echo ran >> runs; cat; echo oops >&2; exit 3', { stdin: 'hello\n' });
  expect(processState(request)).toEqual({ state: 'never-started' });
  const ends = await Promise.all([runOnce(request), runOnce(request), runOnce(request)]);
  ends.push(await runOnce({ ...request, beforeStart: () => Promise.reject(new Error('asked again')) }));

  expect(read('runs')).toBe('ran\n');
  for (const end of ends) expect(end).toMatchObject({ state: 'exited', exitCode: 3, timedOut: false });
  expect(ends[3].output.split('\n').sort()).toEqual(['', 'hello', 'oops']);
});

test.concurrent.each(['SIGKILL', 'SIGINT'])(
  "a program outlives %s to its worker's group, and the next worker attaches",
  async (signal) => {
    const { request, read, begun, release } = scene(HELD);
    const code = `import { runOnce } from ${JSON.stringify(builtFile('adapters/process/run-once.js'))}; await runOnce(${JSON.stringify(request)});`;
    const worker = execa(process.execPath, ['--input-type=module', '-e', code], { detached: true, reject: false });
    await begun();
    process.kill(-worker.pid, signal);
    expect((await worker).signal).toBe(signal);

    expect(processState(request).state).toBe('running');
    const attached = runOnce(request);
    release();
    expect(await attached).toMatchObject({ exitCode: 0, output: 'working\n' });
    expect(read('runs')).toBe('ran\n');
  },
);

test.concurrent('at the deadline the whole group is ended, even what ignores SIGTERM', async () => {
  const { request, read } = scene('trap "" TERM; sleep 100 & echo $! > grandchild; wait', {
    timeoutMs: 2000,
    graceMs: 200,
  });
  expect(await runOnce(request)).toMatchObject({ timedOut: true, signal: 'SIGKILL' });
  await eventually(() => identify(Number(read('grandchild'))) === undefined);
});

test.concurrent('a program is asked to end before it is killed', async () => {
  const { request } = scene('trap "echo tidied; exit 0" TERM; sleep 100 & wait', { timeoutMs: 2000 });
  expect(await runOnce(request)).toMatchObject({ timedOut: true, exitCode: 0, output: 'tidied\n' });
});

test.concurrent('without its supervisor a program counts as running, then as lost, and is not run again', async () => {
  const { request, record, read, begun, release } = scene(HELD);
  const end = runOnce(request);
  await begun();
  await eventually(() => record.read('output') === 'working\n');
  await kill(record.read('claim').supervisor);
  expect(processState(request).state).toBe('running');
  // As if the supervisor had died before it could note the pid.
  rmSync(join(record.directory, 'child.json'));
  expect(processState(request).state).toBe('running');

  release();
  expect(await end).toEqual({ state: 'lost', output: 'working\n' });
  expect((await runOnce(request)).state).toBe('lost');
  expect(read('runs')).toBe('ran\n');
});

test.concurrent("whoever waits enforces an orphan's deadline", async () => {
  const { request, record, begun } = scene(HELD);
  const end = runOnce(request);
  await begun();
  await kill(record.read('claim').supervisor);
  record.write('claim', { ...record.read('claim'), terminateAt: Date.now() });
  expect((await end).state).toBe('lost');
  expect(isAlive(record.read('child'))).toBe(false);
});

test("a pid that has been reused is not ours, and another host's run is presumed alive until its deadline", () => {
  const { request, record } = scene('true');
  const reused = { pid: process.pid, start: 'earlier' };
  mkdirSync(record.directory, { recursive: true });
  record.write('child', reused);
  record.write('claim', { host: hostname(), supervisor: reused, killAt: Date.now() + 60_000 });
  expect(processState(request).state).toBe('lost');
  record.write('claim', { host: 'elsewhere', supervisor: reused, killAt: Date.now() + 60_000 });
  expect(processState(request).state).toBe('running');
  record.write('claim', { host: 'elsewhere', supervisor: reused, killAt: 0 });
  expect(processState(request).state).toBe('lost');
});

test.concurrent(
  'neither input nor a secret printed in pieces reaches the disk, which only its owner may read',
  async () => {
    const script = 'cat > /dev/null; printf marker-; echo noise >&2; sleep 1.2; echo 12345';
    const { request, record } = scene(script, { stdin: 'private-input', secrets: ['marker-12345'] });
    expect((await runOnce(request)).output).toBe('noise\n[redacted]\n');
    const files = readdirSync(record.directory).map((name) => readFileSync(join(record.directory, name), 'utf8'));
    expect(files.join()).not.toMatch(/marker|private-input/);
    expect(statSync(request.home).mode & 0o777).toBe(0o700);
  },
);

test.concurrent('of a flood only the end is kept, with no half of a secret at its cut', async () => {
  const { request } = scene('yes marker-12345 | head -n 200000; printf end', { secrets: ['marker-12345'] });
  const { output } = await runOnce(request);
  expect(output.length).toBeLessThan(70_000);
  expect(output).toMatch(/^\D*end$/);
});

test.concurrent('a daemon that is left behind does not hold up the end', async () => {
  const { request, release } = scene(`(${HELD}) & exit 0`);
  expect(await runOnce(request)).toMatchObject({ exitCode: 0, timedOut: false });
  release();
});

test.concurrent('old records are pruned, unless their program still runs', async () => {
  const { request, begun, release } = scene(HELD);
  const [old, recent] = ['old', 'recent'].map((key) => ({ ...request, key, argv: ['true'] }));
  const running = runOnce(request);
  await Promise.all([runOnce(old), runOnce(recent), begun()]);
  for (const each of [old, request]) utimesSync(recordOf(each).directory, 0, 0);
  await pruneRecords(request.home);
  expect([old, recent, request].map((each) => processState(each).state)).toEqual([
    'never-started',
    'exited',
    'running',
  ]);
  release();
  await running;
});

function command(argv, env = {}) {
  const deps = {
    home: mkdtempSync(join(root, 'home-')),
    env: { PATH: process.env.PATH, ...env },
    policy: UNRESTRICTED,
  };
  const unit = { ref: { plan: 'p', run: 'r' }, unit: 'node/w1', ticket: 't1' };
  const variables = { TIDEGATE_NODE: 'w1', TIDEGATE_VERSION: 'v1.2.3' };
  return { deps, request: { unit, purpose: 'upgrade', argv, timeoutMs: 100_000, variables } };
}

test.concurrent("a command gets its node and version, no shell, and none of the worker's own secrets", async () => {
  const script =
    'echo "$1|$TIDEGATE_NODE|$TIDEGATE_VERSION|$TEMPORAL_API_KEY$SLACK_BOT_TOKEN|$AWS_SECRET_ACCESS_KEY|$DB"';
  const { deps, request } = command(['sh', '-c', script, 'sh', '{{node}}; $(id) {{version}}'], {
    TEMPORAL_API_KEY: 'temporal-key',
    SLACK_BOT_TOKEN: 'slack-token',
    AWS_SECRET_ACCESS_KEY: 'cloud-key',
    DB: 'postgres://app:db-password@db',
  });
  expect(await runCommand(deps, request)).toMatchObject({
    outcome: 'succeeded',
    log: 'w1; $(id) v1.2.3|w1|v1.2.3||[redacted]|postgres://app:[redacted]@db',
  });
});

test.concurrent('a command runs once for each attempt id and purpose, and not when refused or in doubt', async () => {
  const runs = join(root, 'command-runs');
  const { deps, request } = command(['sh', '-c', 'echo ran >> "$0"; exit 4', runs]);
  await expect(runCommand({ ...deps, policy: new Policy({ commands: [] }) }, request)).rejects.toThrow(
    '--allow-commands',
  );
  await expect(runCommand(deps, { ...request, beforeStart: () => Promise.reject(new Error('shut')) })).rejects.toThrow(
    'shut',
  );
  expect((await runCommand(deps, { ...request, mayHaveBegun: true })).outcome).toBe('unknown');
  expect(existsSync(runs)).toBe(false);

  await runCommand(deps, request);
  expect(await runCommand(deps, { ...request, mayHaveBegun: true })).toMatchObject({ outcome: 'failed', exitCode: 4 });
  expect(readFileSync(runs, 'utf8')).toBe('ran\n');
  await runCommand(deps, { ...request, purpose: 'after' });
  await runCommand(deps, { ...request, unit: { ...request.unit, ticket: 't2' } });
  expect(readFileSync(runs, 'utf8')).toBe('ran\nran\nran\n');
});

test.concurrent.each([
  [['no-such-program'], 100_000, 'failed', /not found; check the worker's PATH/],
  [['sh', '-c', 'kill -9 $$'], 100_000, 'failed', /was ended by SIGKILL/],
  [['sleep', '100'], 100, 'timed-out', /did not end within 100ms/],
])('the command %j says what became of it', async (argv, timeoutMs, outcome, summary) => {
  const { deps, request } = command(argv);
  expect(await runCommand(deps, { ...request, timeoutMs })).toMatchObject({
    outcome,
    summary: expect.stringMatching(summary),
  });
});

test('placeholders are filled once, at any depth, and one without a value is refused', () => {
  const job = { args: ['{{node}}', '{{.Other}}'], env: [{ value: '{{version}}' }], limit: 2 };
  expect(fillPlaceholders(job, { TIDEGATE_NODE: '$&{{version}}', TIDEGATE_VERSION: '"1"' })).toEqual({
    args: ['$&{{version}}', '{{.Other}}'],
    env: [{ value: '"1"' }],
    limit: 2,
  });
  expect(() => fillPlaceholders(job, { TIDEGATE_NODE: 'w1' })).toThrow('this step has no version');
});
