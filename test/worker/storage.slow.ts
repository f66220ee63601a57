import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { execa, execaSync } from 'execa';
import { randomBytes } from 'node:crypto';
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { listenOnLoopback } from '../../src/adapters/servers/ports.js';
import { builtFile } from '../../src/built-file.js';
import { planOf } from '../plan/plans.js';
import { eventuallyPasses } from '../support/eventually.js';
import { processesIn } from '../support/processes.js';
import { CLI, cleanEnv, runCli } from '../support/tidegate.js';

const root = mkdtempSync(join(tmpdir(), 'tidegate-storage-'));
const [good, plan] = [join(root, 'good'), join(root, 'plan.json')];
const databaseOf = (home) => join(home, 'temporal', 'temporal.db');
const cli = (home, ...args) => runCli(args, { TIDEGATE_HOME: home });
const untilStopped = (home) => eventuallyPasses(() => expect(processesIn(home)).toEqual([]));

beforeAll(async () => {
  writeFileSync(plan, JSON.stringify(planOf('kept', { steps: [{ name: 'soak', wait: '1h' }] })));
  expect(await cli(good, 'start', plan)).toMatchObject({ exitCode: 0 });
  await untilStopped(good);
  // Its copies would all want the same port.
  rmSync(join(good, 'temporal', 'ports.json'));
});
afterAll(async () => {
  await untilStopped(root);
  rmSync(root, { recursive: true, force: true });
});

function homeWith(name, damage) {
  const home = join(root, name);
  cpSync(good, home, { recursive: true });
  const bytes = damage(readFileSync(databaseOf(good)));
  writeFileSync(databaseOf(home), bytes);
  return { home, bytes };
}

/** Spoils the pages that hold the plan's rows, which the server does not need in order to start. */
function corruptPages(bytes: Buffer) {
  const size = bytes.readUInt16BE(16);
  for (let at = size; at < bytes.length; at += size) {
    if (bytes.subarray(at, at + size).includes('upgradePlan')) bytes.fill(0xff, at, at + size);
  }
  return bytes;
}

test.concurrent.each([
  ['garbage', () => randomBytes(100_000)],
  ['cut short', (bytes) => bytes.subarray(0, 300_000)],
  ['emptied', () => Buffer.alloc(0)],
])('a database that is %s is named with its remedy, and left as it is', async (name, damage) => {
  const { home, bytes } = homeWith(name, damage);
  const { exitCode, stderr } = await cli(home, 'status');
  expect([exitCode, stderr]).toEqual([
    1,
    expect.stringMatching(/^[^\n]*temporal.db is damaged .*restore a copy[^\n]*$/),
  ]);
  expect(readFileSync(databaseOf(home)).equals(bytes)).toBe(true);
});

test.concurrent('corrupt pages are named too, and a fresh start deletes no database', async () => {
  const { home } = homeWith('pages', corruptPages);
  const { exitCode, stderr } = await cli(home, 'status', 'kept');
  expect([exitCode, stderr]).toEqual([1, expect.stringMatching(/temporal.db is damaged/)]);
  await untilStopped(home);

  // A copy beside it, and one that was restored after a first start had failed.
  const folder = join(home, 'temporal');
  writeFileSync(`${databaseOf(home)}.damaged`, 'moved away');
  writeFileSync(databaseOf(home), 'restored');
  writeFileSync(join(folder, 'unfinished'), '');
  expect(await cli(home, 'start', plan)).toMatchObject({ exitCode: 0, stderr: expect.not.stringContaining('damaged') });
  const kept = readdirSync(folder).filter((name) => /damaged$|^set-aside.*db$/.test(name));
  expect(kept.map((name) => readFileSync(join(folder, name), 'utf8')).sort()).toEqual(['moved away', 'restored']);
});

test.concurrent('output to a full disk is an error in words', async () => {
  const command = ['-c', '"$@" > /dev/full', 'sh', process.execPath, CLI, 'schema'];
  expect(await execa('sh', command, { reject: false })).toMatchObject({
    exitCode: 1,
    stderr: expect.stringMatching(/^The disk that holds the output is full/),
  });
});

// A user namespace may mount a small disk without root, and takes it along when it ends. Some systems forbid them.
const UNSHARE = ['--user', '--map-root-user', '--mount'];
const canMount = !execaSync('unshare', [...UNSHARE, 'mount', '-t', 'tmpfs', 'probe', root], { reject: false }).failed;
const onSmallDisk = canMount ? test.concurrent : test.concurrent.skip;

/** Runs a shell script in a disk of 4 MB, with the functions `tidegate`, `fill` and `free`. */
async function inSmallDisk(name: string, script: string, env = {}) {
  const disk = join(root, name);
  mkdirSync(disk);
  const prelude = `mount -t tmpfs -o size=4m small "$DISK" && cd "$DISK" || exit
    tidegate() { "$NODE" "$CLI" "$@"; }
    fill() { cat /dev/zero >> filler 2> /dev/null; }
    free() { rm filler; }
    exec 2>&1`;
  const variables = { DISK: disk, NODE: process.execPath, CLI, TIDEGATE_HOME: join(disk, 'home'), ...env };
  const options = { env: cleanEnv(variables), extendEnv: false, reject: false };
  return (await execa('unshare', [...UNSHARE, 'sh', '-c', `${prelude}\n${script}`], options)).stdout.split('\n');
}

onSmallDisk('a full disk is named at the start and under a running server, and costs no data', async () => {
  const script = `cp -r "$GOOD" home; echo earlier > report.html
    fill; tidegate status; free
    mkfifo hold; exec 3<> hold
    "$NODE" --input-type=module -e "$HOLD" < hold 3>&- | { read -r _
      fill; tidegate suspend kept -m lost
      TIDEGATE_HOME="$ROOMY" tidegate report kept --file report.html; cat report.html
      free; tidegate status kept -o json | grep '"name": "kept"'
      echo > hold; }`;
  const HOLD = `const { useEmbeddedTemporal } = await import('${pathToFileURL(builtFile('worker/embedded/index.js'))}');
    console.log((await useEmbeddedTemporal({ home: 'home', env: process.env, create: true })).address);
    process.stdin.once('data', () => process.exit());`;
  expect(
    await inSmallDisk('server', script, { GOOD: good, HOLD, ROOMY: homeWith('roomy', (bytes) => bytes).home }),
  ).toEqual(
    expect.arrayContaining([
      expect.stringMatching(/^The embedded Temporal cannot start: the disk that holds \S+temporal is full/),
      expect.stringMatching(/^The disk that holds \S+temporal is full/),
      expect.stringMatching(/^The disk that holds report.html is full/),
      'earlier',
      expect.stringContaining('"name": "kept"'),
    ]),
  );
});

onSmallDisk('an installation and the sandbox name the full disk', async () => {
  const bin = join(root, 'bin');
  mkdirSync(bin);
  // As micromamba does, it fills the disk and gives no reason.
  writeFileSync(join(bin, 'micromamba'), '#!/bin/sh\n/bin/cat /dev/zero > "$5" 2> /dev/null\n', { mode: 0o755 });
  const script = `PATH="$BIN" TIDEGATE_CACHE=cache TIDEGATE_HOME="$GOOD" tidegate status; tidegate sandbox up`;
  // Should it go on to the makers' download, that ends here.
  const proxy = createServer((socket) => socket.destroy()).unref();
  const HTTPS_PROXY = `http://127.0.0.1:${await listenOnLoopback(proxy)}`;
  const lines = await inSmallDisk('cache', script, { BIN: bin, GOOD: good, HTTPS_PROXY, https_proxy: HTTPS_PROXY });
  expect(lines.join()).not.toContain('Downloading');
  expect(lines.slice(-2)).toEqual([
    expect.stringMatching(/^Cannot install temporal \S+ The disk that holds \S+ is full.*TIDEGATE_CACHE.$/),
    expect.stringMatching(/^The sandbox did not start: the disk that holds \S+ has \d MB free, and 200 are needed/),
  ]);
});

onSmallDisk(
  "a program that fills the disk keeps its exit code, the next is not started, and the log's loss is told once",
  async () => {
    const moduleAt = (path) => `await import('${pathToFileURL(builtFile(path))}')`;
    const SCRIPT = `const { runOnce } = ${moduleAt('adapters/process/run-once.js')};
    const run = (key, script) => runOnce({ home: 'home', key, argv: ['sh', '-c', script], env: process.env, timeoutMs: 200000 });
    console.log((await run('first', 'until ls home/*/*/child.json >/dev/null 2>&1; do sleep 0.1; done; cat /dev/zero > filler 2> /dev/null; exit 7')).exitCode);
    console.log(await run('second', 'true').catch((error) => error.message));
    const { appendFileSync } = await import('node:fs');
    const { installLogging } = ${moduleAt('worker/logging.js')};
    const log = installLogging({ level: 'INFO', format: 'text', write: (line) => appendFileSync('worker.log', line) });
    log.info('one');
    log.info('two');
    process.exit();`;
    expect(await inSmallDisk('records', '"$NODE" --input-type=module -e "$SCRIPT"', { SCRIPT })).toEqual([
      '7',
      expect.stringMatching(/^sh was not started. The disk that holds home is full/),
      expect.stringMatching(/^The worker goes on, but cannot write its log: its disk is full/),
    ]);
  },
);
