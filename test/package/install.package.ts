// Installs the work tree, committed or not, as users would, outside the checkout.
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { execa } from 'execa';
import { existsSync } from 'node:fs';
import { cp, mkdir, symlink, writeFile } from 'node:fs/promises';
import { delimiter, dirname, join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { findConda } from '../../src/adapters/programs/conda.js';
import { cacheFolder } from '../../src/adapters/programs/index.js';
import { scratchFolder } from '../../src/adapters/servers/scratch-folder.js';
import { withoutUserTargets } from '../../src/sandbox/client-tools.js';
import { planOf } from '../plan/plans.js';
import { eventually } from '../support/eventually.js';
import { processesIn } from '../support/processes.js';
import { isolate, useSandbox } from '../support/sandbox.js';

const LIMIT_MS = 1_200_000;
const CONSUMER = `
import { Tidegate, type PlanStatus } from 'tidegate';
import { loadPlanFile, type Plan } from 'tidegate/plan';

const plan: Plan = (await loadPlanFile('plan.json')).plan;
// @ts-expect-error: the types are real ones, and not \`any\`.
const phase: Awaited<ReturnType<Tidegate['status']>>['phase'] = 'Asleep';
const kinds: PlanStatus['steps'][number]['kind'][] = plan.steps.map(({ kind }) => kind);
console.log(typeof Tidegate, kinds.join());
`;

let scratch, sandbox, source;

useSandbox((started) => (sandbox = started));
beforeAll(async () => {
  scratch = await scratchFolder('package');
  source = join(scratch.path, 'source');
  const files = (await execa('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard'])).stdout.split(
    '\0',
  );
  for (const file of files.filter(existsSync)) await cp(file, join(source, file));
  const settings = ['-c', 'user.name=test', '-c', 'user.email=test@example.com', '-c', 'commit.gpgSign=false'];
  for (const args of [['init'], ['add', '.'], ['commit', '-m', 'Snapshot']])
    await execa('git', [...settings, ...args], { cwd: source });
  sandbox.charts.publish('app', ['1.0.0', '1.0.1', '1.1.0']);
}, LIMIT_MS);

afterAll(async () => {
  // The embedded Temporals stop soon after their last user.
  await eventually(() => processesIn(scratch.path).length === 0);
  await scratch?.remove();
});

/** The folder with this major version of Node: ours, or else conda-forge's. */
async function nodeFolder(major: number) {
  if (process.versions.node.startsWith(`${major}.`)) return dirname(process.execPath);
  const prefix = join(cacheFolder(), 'programs', `nodejs-${major}`);
  if (!existsSync(join(prefix, 'bin', 'node'))) {
    const conda = findConda(process.env);
    if (!conda) throw new Error(`This test installs Node ${major} from conda-forge. Put micromamba on PATH.`);
    await execa(conda, [
      'create',
      '--yes',
      '--prefix',
      prefix,
      '--override-channels',
      '-c',
      'conda-forge',
      `nodejs=${major}`,
    ]);
  }
  return join(prefix, 'bin');
}

/** Runs programs in a new folder, on that Node, with nothing of the checkout on PATH. */
async function userOf(name: string, major: number) {
  const cwd = join(scratch.path, name);
  await mkdir(cwd);
  const own = Object.entries(withoutUserTargets(process.env)).filter(([key]) => !/^npm_/.test(key));
  const folders = sandbox.env.PATH.split(delimiter).filter((folder) => !folder.includes('node_modules'));
  const PATH = [await nodeFolder(major), ...folders].join(delimiter);
  const env = {
    ...Object.fromEntries(own),
    ...sandbox.env,
    PATH,
    TEMPORAL_CONFIG_FILE: '/dev/null',
    TIDEGATE_HOME: join(cwd, 'home'),
  };
  const run = execa({ cwd, env, extendEnv: false });
  expect((await run('node', ['--version'])).stdout).toMatch(`v${major}.`);
  return { name, cwd, run };
}

async function doesTheMainJob({ name, cwd, run }, tidegate: string) {
  const { namespace, nodes, nodeSelector, selector } = await isolate(sandbox, name, { count: 2 });
  await sandbox.install({ name: 'app', namespace, version: '1.0.0', values: { nodeSelector } });
  const version = sandbox.versions.server;
  const steps = [
    { name: 'app', release: { name: 'app', namespace, repository: sandbox.charts.url, chart: 'app', version: '1.*' } },
    { name: 'nodes', nodes: { selector, version, maxUnavailable: 2, job: { image: 'sandbox/upgrade' } } },
  ];
  await writeFile(join(cwd, 'plan.json'), JSON.stringify(planOf(name, { steps })));

  await run(tidegate, ['validate', 'plan.json']);
  await run(tidegate, ['run', 'plan.json']);

  const history = JSON.parse(await sandbox.helm(['history', 'app', '--namespace', namespace, '--output', 'json']));
  expect(history.map(({ chart }) => chart)).toEqual(['app-1.0.0', 'app-1.0.1', 'app-1.1.0']);
  for (const node of nodes) expect((await sandbox.get('Node', node)).status.nodeInfo.kubeletVersion).toBe(version);
  expect(JSON.parse((await run(tidegate, ['status', name, '-o', 'json'])).stdout).phase).toBe('Succeeded');
}

test.concurrent(
  "`npm pack`'s tarball, installed globally on Node 24, upgrades a release and nodes",
  async () => {
    const user = await userOf('tarball', 24);
    await symlink(resolve('node_modules'), join(source, 'node_modules'));
    const [{ filename }] = JSON.parse(
      (await execa('npm', ['pack', '--json', '--pack-destination', user.cwd], { cwd: source })).stdout,
    );
    await user.run('npm', ['install', '--global', '--prefix', user.cwd, '--prefer-offline', `./${filename}`]);
    await doesTheMainJob(user, join(user.cwd, 'bin', 'tidegate'));
  },
  LIMIT_MS,
);

test.concurrent(
  'a git URL, installed into a project on Node 20, does the same, and gives it the typed client',
  async () => {
    const user = await userOf('git', 20);
    await writeFile(join(user.cwd, 'package.json'), JSON.stringify({ private: true, type: 'module' }));
    await user.run('npm', ['install', '--prefer-offline', '--no-audit', `git+${pathToFileURL(source)}`]);
    await doesTheMainJob(user, join(user.cwd, 'node_modules', '.bin', 'tidegate'));

    await writeFile(join(user.cwd, 'consumer.ts'), CONSUMER);
    const options = ['--strict', '--module', 'nodenext', '--target', 'es2023', '--skipLibCheck'];
    await user.run(resolve('node_modules/.bin/tsc'), [...options, 'consumer.ts']);
    expect((await user.run('node', ['consumer.js'])).stdout).toBe('function release,nodes');
  },
  LIMIT_MS,
);
