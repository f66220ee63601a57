import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { execa } from 'execa';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse, stringify } from 'yaml';
import { scratchFolder } from '../../src/adapters/servers/scratch-folder.js';
import { completionScript } from '../../src/cli/completion.js';
import { createProgram } from '../../src/cli/program.js';
import { loadPlanFile } from '../../src/plan/file.js';
import { chartLister } from '../../src/setup/chart-lister.js';
import { fluxObject } from '../flux/objects.js';
import { installCrds } from '../flux/stand-in.js';
import { useSandbox } from '../support/sandbox.js';
import { runCli } from '../support/tidegate.js';
import { WebServers } from '../support/web-server.js';

test.concurrent('the CLI reference is in step with the CLI', async () => {
  const { exitCode, stderr } = await execa('node', ['scripts/cli-reference.js', '--check'], { reject: false });
  expect({ exitCode, stderr }).toEqual({ exitCode: 0, stderr: '' });
});

test("the chart deploys this package's version", () => {
  const { version } = JSON.parse(readFileSync('package.json', 'utf8'));
  expect(parse(readFileSync('deploy/chart/Chart.yaml', 'utf8')).appVersion).toBe(version);
});

test.concurrent('schema prints the JSON Schema that the docs hold', async () => {
  expect(JSON.parse((await runCli(['schema'])).stdout)).toEqual(
    JSON.parse(readFileSync('docs/plan.schema.json', 'utf8')),
  );
});

test.each([
  ['su', ['suspend']],
  ['-o json sandbox ', ['up', 'control-plane', 'add-machine', 'remove-machine', 'down', 'help']],
  ['suspend winter --u', ['--until']],
  ['status -o ', ['text', 'json']],
  ['worker --log-level w', ['warn']],
  ['completion f', ['fish']],
  ['validate ', []],
])('bash completes `tidegate %s`', async (typed, offers) => {
  const tab = 'COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _tidegate; echo "${COMPREPLY[*]}"';
  const script = `${completionScript(createProgram(), 'bash')}\n${tab}`;
  const { stdout } = await execa('bash', ['-c', script, 'bash', 'tidegate', ...typed.split(' ')]);
  expect(stdout).toBe(offers.join(' '));
});

test.concurrent('with nothing set up, doctor names each lack and its remedy', async () => {
  const { exitCode, stdout } = await runCli(['doctor'], { PATH: '', KUBECONFIG: '/nowhere/config' });
  expect(exitCode).toBe(1);
  expect(stdout).toMatch(/^ok +temporal +none is configured/);
  expect(stdout).toMatch(/^failed +cluster +There is no kubeconfig at \/nowhere\/config\n +Set KUBECONFIG/m);
  expect(stdout).toMatch(/^failed +helm +there is no helm on the worker's PATH\n +install Helm/m);
});

describe('init', () => {
  const servers = new WebServers();
  let sandbox, scratch;
  useSandbox((started) => (sandbox = started), { nodes: 1 });
  beforeAll(async () => void (scratch = await scratchFolder('init')));
  afterAll(() => (servers.stop(), scratch?.remove()));

  function written(name: string, content: object) {
    writeFileSync(join(scratch.path, name), stringify(content));
    return join(scratch.path, name);
  }

  function indexOf(chart: string, appVersion: string) {
    const entries = ['1.0.0', '1.1.0'].map((version) => ({ name: chart, version, appVersion, urls: ['a.tgz'] }));
    return stringify({ apiVersion: 'v1', entries: { [chart]: entries } });
  }

  test("writes a goal with the repositories of Helm's list, of Flux and of the catalog", async () => {
    const names = ['shop', 'blog', 'wiki', 'stray'];
    for (const name of names) sandbox.charts.publish(name, '1.0.0', { appVersion: '7.0', templates: {} });
    const login = `Basic ${btoa('me:hunter2')}`;
    const [namesake, own, ofFlux, makers, closed] = await Promise.all([
      servers.start(() => indexOf('shop', '3.0')),
      servers.start(({ headers }) => (headers.authorization === login ? indexOf('shop', '7.0') : { status: 401 })),
      servers.start(({ headers }) => (headers.authorization === login ? indexOf('blog', '7.0') : { status: 401 })),
      servers.start(() => indexOf('wiki', '7.0')),
      servers.start(() => ({ status: 403 })),
      installCrds(sandbox),
      ...names.map((name) => sandbox.install({ name, version: '1.0.0' })),
    ]);
    const chart = { spec: { chart: 'blog', version: '1.0.0', sourceRef: { kind: 'HelmRepository', name: 'blog' } } };
    const helmRelease = fluxObject('HelmRelease', 'default', 'blog', { chart });
    Object.assign(helmRelease.metadata, {
      labels: { 'kustomize.toolkit.fluxcd.io/name': 'apps', 'kustomize.toolkit.fluxcd.io/namespace': 'default' },
      annotations: { 'config.kubernetes.io/origin': 'path: ../base/blog.yaml\n' },
    });
    const sourceRef = { kind: 'GitRepository', name: 'fleet' };
    for (const object of [
      helmRelease,
      {
        apiVersion: 'v1',
        kind: 'Secret',
        metadata: { name: 'login', namespace: 'default' },
        stringData: { username: 'me', password: 'hunter2' },
      },
      fluxObject('HelmRepository', 'default', 'blog', { url: ofFlux.url, secretRef: { name: 'login' } }),
      fluxObject('Kustomization', 'default', 'apps', { path: './apps/prod', sourceRef }),
      fluxObject('GitRepository', 'default', 'fleet', { url: 'ssh://git@127.0.0.1/fleet', ref: { branch: 'live' } }),
    ])
      await sandbox.apply(object);
    const repositories = [namesake.url, `http://me:hunter2@${own.host}/`, closed.url].map((url) => ({ url }));
    const addons = [{ chart: 'wiki', repository: makers.url, supports: [{ app: '7.*', kubernetes: '1.20 - 1.25' }] }];
    const catalog = written('catalog.yaml', { apiVersion: 'tidegate/v1', kind: 'Catalog', spec: { addons } });
    const env = {
      KUBECONFIG: sandbox.kubeconfig,
      HELM_REPOSITORY_CONFIG: written('repositories.yaml', { repositories }),
      TIDEGATE_HOME: scratch.path,
    };
    const file = join(scratch.path, 'goal.yaml');

    const [goal, starter, behind] = await Promise.all([
      runCli(['init', '--to', '1.40', '--catalog', catalog, file], env),
      runCli(['init', '-o', 'json'], env),
      runCli(['init', '--to', '1.20'], env),
    ]);

    expect(goal).toMatchObject({ exitCode: 0, stderr: expect.stringContaining(`${closed.url} could not be read`) });
    expect(goal.stdout).toMatch(/^default\/wiki +1.0.0 +1.1.0 \(\+1\) +not fit for 1.40: .* \(the catalog\)$/m);
    expect(goal.stdout).toMatch(/^default\/stray .* not found$/m);
    expect(readFileSync(file, 'utf8') + goal.stdout + goal.stderr + starter.stdout).not.toContain('hunter2');
    const { document } = await loadPlanFile(file);
    const git = { url: 'ssh://git@127.0.0.1/fleet', branch: 'live', file: 'apps/base/blog.yaml' };
    expect(document.spec.steps).toMatchObject([
      { release: { repository: ofFlux.url, credentials: { secret: 'default/login' }, via: { git } } },
      { release: { repository: own.url, version: '>=1.0.0' } },
      { release: { repository: makers.url } },
      { controlPlane: { version: '1.40' } },
      { nodes: { version: '1.40' } },
    ]);
    expect(JSON.parse(starter.stdout).spec.steps[0].release).toMatchObject({ repository: own.url, version: '1.0.*' });
    expect(namesake.requests).toHaveLength(2);
    expect(behind).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('beyond 1.20') });
  });

  test('gives up on a silent repository at the deadline, and hangs up', async () => {
    let hangUp;
    const hungUp = new Promise((resolve) => (hangUp = resolve));
    const { url } = await servers.start((_request, response) => void response.on('close', hangUp));
    const list = chartLister({ HOME: scratch.path }, undefined, 500);
    await expect(list({ url }, { chart: 'shop', version: '1.0.0' })).rejects.toThrow('not answered within 0.5 s');
    await hungUp;
  });
});
