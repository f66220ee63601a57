import { expect, test } from '@jest/globals';
import { execa } from 'execa';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pinnedProgram } from '../../src/adapters/programs/index.js';
import { eventually, eventuallyPasses } from '../support/eventually.js';
import { type Sandbox, untilReady, useSandbox } from '../support/sandbox.js';
import { EVERYTHING, REQUIRED } from './values.js';

const CHART = 'deploy/chart';
const WORKERS = 'app.kubernetes.io/component=worker';
let sandbox: Sandbox;
useSandbox((started) => (sandbox = started), { nodes: 2 });

async function helmIn(namespace: string, version?: string) {
  const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
  await sandbox.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace, labels } });
  const program = await pinnedProgram('helm', version);
  return (args: string[], values = {}) =>
    execa(program, [...args, '--namespace', namespace, '--values', '-'], {
      env: sandbox.env,
      input: JSON.stringify(values),
    });
}

/** The chart with the values of 0.2.0, and like that release with no strategy. */
function earlierChart(name: string) {
  const chart = join(sandbox.folder, name);
  cpSync(CHART, chart, { recursive: true });
  cpSync('test/deploy/values-0.2.0.yaml', join(chart, 'values.yaml'));
  const worker = join(chart, 'templates', 'worker.yaml');
  writeFileSync(worker, readFileSync(worker, 'utf8').replace(/^ {2}(strategy|paused):.*\n/gm, ''));
  return chart;
}

test.concurrent.each([
  ['helm-3', '3.19.0', []],
  ['helm-4', undefined, []],
  ['helm-4-client-side', undefined, ['--server-side=false']],
])(
  'under %s, an upgrade from 0.2.0 starts no worker until the old ones have ended',
  async (namespace, version, flags) => {
    const helm = await helmIn(namespace, version);
    // They are slow to stop, as when they wait for helm.
    const worker = { podAnnotations: { 'sandbox/stop': '20m' } };
    await helm(['install', 'tidegate', earlierChart(namespace)], { ...REQUIRED, worker });
    const old = await untilReady(sandbox, namespace, 2, WORKERS);
    const deployment = () => sandbox.get('Deployment', `${namespace}/tidegate-worker`);
    const pods = () => sandbox.list('Pod', { namespace });
    expect((await deployment()).spec.strategy.type).toBe('RollingUpdate');

    await helm(['upgrade', 'tidegate', CHART, '--reuse-values', ...flags], { image: { tag: 'next' } });
    for (const { metadata } of old) {
      await eventually(async () => {
        const {
          metadata: { generation },
          status,
        } = await deployment();
        return status.observedGeneration === generation && !status.replicas;
      });
      expect((await pods()).filter((pod) => !pod.metadata.deletionTimestamp)).toEqual([]);
      expect(await sandbox.list('ReplicaSet', { namespace })).toHaveLength(1);
      await sandbox.kubectl(['delete', 'pod', metadata.name, '--namespace', namespace, '--force']);
    }
    await eventuallyPasses(async () =>
      expect((await pods()).map(({ spec }) => spec.containers[0].image)).toEqual(
        Array(2).fill('sandbox/tidegate:next'),
      ),
    );

    await helm(['upgrade', 'tidegate', CHART, '--reuse-values'], { worker: { replicas: 1 } });
    const { spec } = await deployment();
    expect([spec.strategy, spec.replicas, spec.paused]).toEqual([{ type: 'Recreate' }, 1, undefined]);
  },
);

test.concurrent('every part is admitted, and a change replaces the pods that read it', async () => {
  const namespace = 'everything';
  const helm = await helmIn(namespace);
  const setKeys = (keys) =>
    sandbox.apply({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'keys', namespace }, stringData: { keys } });
  const templates = async () =>
    (await sandbox.list('Deployment', { namespace })).map(
      ({ metadata, spec }) => `${metadata.name} ${JSON.stringify(spec.template)}`,
    );
  async function replacedBy(values) {
    const before = await templates();
    await helm(['upgrade', 'tidegate', CHART, '--reuse-values'], values);
    return (await templates()).filter((it) => !before.includes(it)).map((it) => it.split(' ')[0]);
  }

  await setKeys('first');
  await helm(['install', 'tidegate', CHART], { ...EVERYTHING, podMonitor: {}, prometheusRule: {} });
  await untilReady(sandbox, namespace, 5);
  const network = await sandbox.kubectl(['get', 'ingress,networkpolicy', '--namespace', namespace, '--output', 'name']);
  expect(network.split('\n')).toHaveLength(5);
  expect(await replacedBy({ worker: { policy: 'another' } })).toEqual(['tidegate-worker']);
  expect(await replacedBy({ chatops: { plans: { spring: 'another' } } })).toEqual(['tidegate-chatops']);
  await setKeys('second');
  expect(await replacedBy({})).toEqual(['tidegate-chatops', 'tidegate-codec', 'tidegate-worker']);
});
