// docs/tutorial.md as it is written: each `sh` block is typed into the terminal that the page last named, and each `text`
// block must then be on its screen.
import { afterAll, expect, test } from '@jest/globals';
import { execa } from 'execa';
import { cpSync, existsSync, mkdtempSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { findProgram } from '../../src/adapters/programs/index.js';
import { sandboxDown } from '../../src/sandbox/control.js';
import { installComponents } from '../../src/sandbox/programs.js';
import { releaseOf } from '../../src/sandbox/versions.js';
import { eventuallyPasses } from '../support/eventually.js';
import { processesIn } from '../support/processes.js';
import { cleanEnv } from '../support/tidegate.js';
import { blocksOf } from './markdown.js';
import { Terminal } from './terminal.js';

const HOME = mkdtempSync(join(tmpdir(), 'tidegate-reader-'));
const clone = join(HOME, 'clone');
const folder = join(HOME, 'tidegate-tutorial');
const terminals = new Map<string, Terminal>();

afterAll(async () => {
  await Promise.all([...terminals.values()].map((terminal) => terminal.close()));
  await sandboxDown(folder);
  rmSync(HOME, { recursive: true, force: true, maxRetries: 5 });
});

/** The sources with nothing built. The packages and programs are this checkout's, since the reader's HOME is empty. */
async function prepareClone() {
  for (const name of ['package.json', 'package-lock.json', 'tsconfig.json', 'scripts', 'src', 'catalog'])
    cpSync(name, join(clone, name), { recursive: true });
  symlinkSync(resolve('node_modules'), join(clone, 'node_modules'));
  for (const minor of ['1.32', '1.33', '1.34']) await installComponents(process.env, releaseOf(minor));
  await findProgram('etcdctl');
}

function terminalAfter(text: string): Terminal {
  const name = text.match(/terminal \d/g).at(-1);
  const env = cleanEnv({ HOME, TIDEGATE_USER: 'you', TIDEGATE_TASK_QUEUE: undefined, npm_config_offline: 'true' });
  if (!terminals.has(name)) terminals.set(name, new Terminal(clone, env));
  return terminals.get(name);
}

async function kubectl(...args: string[]) {
  const env = { KUBECONFIG: join(folder, 'sandbox/cluster/kubeconfig'), HOME };
  return JSON.parse((await execa(await findProgram('kubectl'), [...args, '-o', 'json'], { env })).stdout);
}

async function nodes(): Promise<string[]> {
  const { items } = await kubectl('get', 'nodes');
  return items.map(({ spec, status }) => status.nodeInfo.kubeletVersion + (spec.unschedulable ? ' cordoned' : ''));
}

async function versions(): Promise<string[]> {
  const [{ serverVersion }, { data }] = await Promise.all([
    kubectl('version'),
    kubectl('get', 'configmap', 'shop', '-n', 'shop'),
  ]);
  return [serverVersion.gitVersion, data.version];
}

/** What must be true of the cluster just before the first line that begins so. */
const checks = new Map(
  Object.entries({
    'tidegate run': async () => expect(await versions()).toEqual(['v1.32.3', '1.7.5']),
    'tidegate approve': async () => {
      expect(await versions()).toEqual(['v1.34.3', '1.9.0']);
      expect(await nodes()).toEqual(['v1.32.3', 'v1.32.3', 'v1.32.3']);
    },
    'tidegate retry': async () => expect(await nodes()).toEqual(['v1.34.3', 'v1.32.3 cordoned', 'v1.32.3']),
    'tidegate sandbox down': async () => {
      expect(await nodes()).toEqual(['v1.34.3', 'v1.34.3', 'v1.34.3']);
      expect((await kubectl('get', 'statefulset', 'db', '-n', 'db')).status.readyReplicas).toBe(3);
      expect(readFileSync(join(folder, 'report.html'), 'utf8')).toContain('INC-42: database failover');
      expect(readFileSync(join(folder, 'route.html'), 'utf8')).toContain('1.8.3');
    },
  }),
);

async function enter(terminal: Terminal, commands: string) {
  terminal.screen = '';
  for (const line of commands.trim().split('\n')) {
    for (const [start, check] of checks) if (line.startsWith(start) && checks.delete(start)) await check();
    terminal.type(line);
    if (!line.startsWith('tidegate run')) await terminal.untilIdle();
  }
}

test('the tutorial works as it is written', async () => {
  await prepareClone();
  const blocks = blocksOf('docs/tutorial.md');
  for (const [index, { language, text, before }] of blocks.entries()) {
    const terminal = terminalAfter(before);
    expect(['sh', 'text']).toContain(language);
    await terminal.untilIdle();
    if (language === 'text') terminal.expectToShow(text);
    else if (/Repeat the command.*\n\n$/.test(before)) await terminal.repeatUntil(text, blocks[index + 1].text);
    else await enter(terminal, text);
  }
  expect([...checks.keys()]).toEqual([]);
  await eventuallyPasses(() => expect(processesIn(folder)).toEqual([]));
  expect(existsSync(folder)).toBe(false);
}, 900_000);
