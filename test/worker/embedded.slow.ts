import { afterAll, expect, test } from '@jest/globals';
import { execa } from 'execa';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { builtFile } from '../../src/built-file.js';
import { createClient } from '../../src/temporal/client.js';
import { useEmbeddedTemporal } from '../../src/worker/embedded/index.js';
import { eventually, eventuallyPasses } from '../support/eventually.js';
import { processesIn } from '../support/processes.js';

const root = mkdtempSync(join(tmpdir(), 'tidegate-embedded-'));
afterAll(() => rmSync(root, { recursive: true, force: true }));

const use = (home, env = process.env) => useEmbeddedTemporal({ home, env, create: true });

/** Another process that uses the server until it is killed. */
function otherUser(home) {
  const script = `
    const { useEmbeddedTemporal } = await import(process.argv[1]);
    console.log((await useEmbeddedTemporal({ home: process.argv[2], env: process.env, create: true })).address);
    process.stdin.resume();`;
  const module = pathToFileURL(builtFile('worker/embedded/index.js')).href;
  const child = execa('node', ['--input-type=module', '-e', script, module, home], { reject: false, detached: true });
  return { child, address: once(child.stdout, 'data').then(([line]) => String(line).trim()) };
}

const serversOf = (home) => processesIn(home).flatMap(({ pid, argv }) => (argv[2] === 'start-dev' ? [pid] : []));
const daemonOf = (home) => processesIn(home).find(({ argv }) => argv[1].endsWith('daemon.js')).pid;
const untilStopped = (home) => eventuallyPasses(() => expect(processesIn(home)).toEqual([]));

async function withClient(address, work) {
  const client = createClient({ namespace: 'default', connection: { address } });
  return work(client).finally(() => client.connection.close());
}

test.concurrent('a command that only reads starts nothing where nothing has run', async () => {
  const home = join(root, 'unused');
  expect(await useEmbeddedTemporal({ home, env: process.env, create: false })).toBeUndefined();
  expect(existsSync(home)).toBe(false);
});

test.concurrent('users that start together share one server, which stops once they are all killed', async () => {
  const home = join(root, `a deep home? #1 ${'x'.repeat(150)}`);
  const others = [otherUser(home), otherUser(home)];
  const embedded = await use(home);
  expect(await Promise.all(others.map((it) => it.address))).toEqual([embedded.address, embedded.address]);
  expect(statSync(home).mode & 0o777).toBe(0o700);
  const servers = serversOf(home);
  expect(servers).toHaveLength(1);

  expect((await fetch(embedded.uiUrl)).status).toBe(200);
  await withClient(embedded.address, async ({ connection }) => {
    const { config } = await connection.workflowService.describeNamespace({ namespace: 'default' });
    expect(Number(config.workflowExecutionRetentionTtl.seconds)).toBe(3650 * 86_400);
    const { customAttributes } = await connection.operatorService.listSearchAttributes({ namespace: 'default' });
    expect(customAttributes).toHaveProperty('TidegatePhase');
  });

  embedded.release();
  process.kill(-others[0].child.pid, 'SIGINT');
  await others[0].child;
  expect(serversOf(home)).toEqual(servers);
  others[1].child.kill('SIGKILL');
  await untilStopped(home);
});

test.concurrent('a run outlasts a killed daemon at its address, and a stop at another if that is taken', async () => {
  const home = join(root, 'lasting');
  const first = await use(home);
  const run = { workflowId: 'kept', taskQueue: 'nobody' };
  await withClient(first.address, (client) => client.workflow.start('anything', run));
  const statusAt = (address) =>
    withClient(address, async (client) => (await client.workflow.getHandle('kept').describe()).status.name);

  const [killedServer] = serversOf(home);
  process.kill(daemonOf(home), 'SIGKILL');
  let mostServers = 0;
  await eventually(
    () => {
      const servers = serversOf(home);
      mostServers = Math.max(mostServers, servers.length);
      return servers.some((pid) => pid !== killedServer);
    },
    { intervalMs: 10 },
  );
  expect(mostServers).toBe(1);
  expect(await eventually(() => statusAt(first.address))).toBe('RUNNING');
  first.release();
  await untilStopped(home);

  const squatter = createServer().listen(Number(first.address.split(':')[1]), '127.0.0.1');
  const second = await useEmbeddedTemporal({ home, env: process.env, create: false }).finally(() => squatter.close());
  expect(second.address).not.toBe(first.address);
  expect(second.uiUrl).toBe(first.uiUrl);
  expect(await statusAt(second.address)).toBe('RUNNING');
  second.release();
  await untilStopped(home);
});

test.concurrent('a server that cannot start is named in one line, and its half-made database is redone', async () => {
  const home = join(root, 'broken');
  const bin = join(root, 'bin');
  mkdirSync(bin);
  const script = '#!/bin/sh\necho half > temporal.db\necho "Error: disk full" >&2\nexit 1\n';
  writeFileSync(join(bin, 'temporal'), script, { mode: 0o755 });
  await expect(use(home, { PATH: bin })).rejects.toThrow(/^The embedded Temporal cannot start: .*disk full.*$/);

  const embedded = await use(home);
  expect(await withClient(embedded.address, (client) => client.workflow.count())).toMatchObject({ count: 0 });
  embedded.release();
  await untilStopped(home);
});
