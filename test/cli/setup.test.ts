import { expect, test } from '@jest/globals';
import { execa } from 'execa';
import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { completionScript } from '../../src/cli/completion.js';
import { createProgram } from '../../src/cli/program.js';
import { starterFor } from '../../src/setup/starter.js';
import { runCli } from '../support/tidegate.js';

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

test('the starter plan for k3s has a step for each role and each release that Flux does not own, all held for approval', () => {
  const kubeletVersion = 'v1.33.4+k3s1';
  const release = { chart: 'app', version: '1.10.2', isFluxOwned: false };
  const { plan, warnings } = starterFor('2027', {
    context: 'arn:aws:eks:eu # "prod"',
    serverVersion: 'v1.34.3+k3s1',
    nodes: [
      { labels: { 'node-role.kubernetes.io/master': 'true' }, kubeletVersion },
      { labels: {}, kubeletVersion },
    ],
    releases: [
      { ...release, namespace: 'a', name: 'no' },
      { ...release, namespace: 'b', name: 'no', version: '2.0.0-rc.1' },
      { ...release, namespace: '123', name: 'workers' },
      { ...release, namespace: 'c', name: 'podinfo', isFluxOwned: true },
    ],
    warnings: [],
  });

  expect(plan).toMatchObject({ name: '2027', context: 'arn:aws:eks:eu # "prod"' });
  expect(plan.steps.map(({ name, release, nodes }) => [name, release?.version ?? nodes.selector])).toEqual([
    ['no', '1.10.*'],
    ['no_2', '2.0.0-rc.1'],
    ['workers_3', '1.10.*'],
    ['control-plane', 'node-role.kubernetes.io/master'],
    ['workers', '!node-role.kubernetes.io/master'],
  ]);
  expect(plan.steps.at(-1).nodes).toMatchObject({
    version: 'v1.34.3+k3s1',
    upgrade: { job: { image: 'rancher/k3s-upgrade' } },
  });
  expect(new Set(plan.steps.map(({ approval }) => approval))).toEqual(new Set(['once']));
  expect(warnings).toEqual([expect.stringContaining('Flux manages c/podinfo')]);
});
