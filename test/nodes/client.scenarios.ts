import { expect, test } from '@jest/globals';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { Clusters } from '../../src/adapters/kubernetes/clusters.js';
import { CONFIG_MAPS, NODES, PODS } from '../../src/adapters/kubernetes/resources.js';
import { TransientError } from '../../src/protocol/errors.js';
import { eventually } from '../support/eventually.js';
import { configMap, namespace, pod, secret } from '../support/sandbox.js';
import { scene } from './fixture.js';
import { stack } from './stack.js';

async function withCluster(work, env = stack.env) {
  const clusters = new Clusters(env);
  await work(clusters.get(), clusters).finally(() => clusters.close());
}

test.concurrent('the client finds kinds by discovery, applies for real or dry, and reads Secrets', () =>
  withCluster(async (cluster) => {
    const address = { namespace: 'client', name: 'settings' };
    await stack.sandbox.apply(namespace('client'), secret({ ...address, data: { token: 'sésame' } }));
    const manifest = configMap({ ...address, data: { level: 'info' } });
    expect((await cluster.apply(manifest, { dryRun: true })).data).toEqual({ level: 'info' });
    expect(await cluster.get(CONFIG_MAPS, address)).toBeUndefined();

    await cluster.apply(manifest);
    expect(await cluster.readConfigMap(address)).toEqual({ level: 'info' });
    expect(await cluster.readSecret(address)).toEqual({ token: 'sésame' });
    const [listed] = await cluster.list(
      { apiVersion: 'v1', kind: 'Secret' },
      { namespace: 'client', metadataOnly: true },
    );
    expect([listed.metadata.name, listed.data]).toEqual(['settings', undefined]);
    await expect(cluster.list({ apiVersion: 'nope.io/v1', kind: 'Nope' })).rejects.toThrow(
      'serves no Nope in nope.io/v1',
    );
  }),
);

test.concurrent('an eviction spares a later pod of the same name', () =>
  withCluster(async (cluster) => {
    const address = { namespace: 'reborn', name: 'db-0' };
    const it = await scene(stack, 'reborn');
    await it.deploy(1, pod({ ...address, ...it.here }));
    await cluster.evict({ ...address, uid: 'of-its-predecessor' }, {});
    const { metadata } = await cluster.get(PODS, address);
    expect(metadata.deletionTimestamp).toBeUndefined();

    await cluster.evict(metadata, {});
    await eventually(async () => !(await cluster.get(PODS, address)));
  }),
);

test.concurrent('a run refuses another cluster than its own', () =>
  withCluster(async (cluster, clusters) => {
    expect(await clusters.forRun({ plan: 'p', cluster: await cluster.uid() })).toBe(cluster);
    await expect(clusters.forRun({ plan: 'p', cluster: 'other' })).rejects.toThrow('kube-system UID is other, but');
  }),
);

test.concurrent('a missing permission is named by verb and resource', async () => {
  const config = parse(readFileSync(stack.sandbox.kubeconfig, 'utf8'));
  config.users[0].user.as = 'nobody';
  const KUBECONFIG = join(stack.home, 'nobody.kubeconfig');
  writeFileSync(KUBECONFIG, JSON.stringify(config));
  await withCluster(
    async (cluster) => {
      const error = await cluster.list(NODES).catch((thrown) => thrown);
      expect(error.message).toMatch(
        /^Cannot list nodes: .*"nobody" cannot list .* Grant that to the worker's account\.$/,
      );
      expect(error).not.toBeInstanceOf(TransientError);
    },
    { KUBECONFIG },
  );
});
