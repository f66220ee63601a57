// What Helm and Tidegate wait for.
import { describe, expect, test } from '@jest/globals';
import { having, object, Subject } from '../releases/fixture.js';
import { stack } from '../releases/stack.js';
import { eventually } from '../support/eventually.js';
import { daemonSet, deployment, isolate, job, untilReady } from '../support/sandbox.js';

describe.each(['tidegate', 'helm3'])('waits (%s)', (queue) => {
  const subject = (name) => new Subject(stack, `${name}-${queue}`, queue);

  test.concurrent('with `wait: false` a migration hook runs before its pods are ready, and the hop waits', async () => {
    const app = subject('migration');
    const migration = job({ name: 'migrate', namespace: app.name });
    migration.metadata.annotations = { 'helm.sh/hook': 'post-upgrade' };
    const files = { 'templates/migrate.yaml': JSON.stringify(migration) };
    await app
      .publish('1.0.0')
      .publish('1.1.0', { values: { ready: false }, files })
      .install();
    await app.start({ wait: false });
    await eventually(async () => (await app.get('Job', 'migrate'))?.status.succeeded === 1);
    await app.untilRevision('1.1.0 deployed');
    await stack.untilReason(app.name, 'health', /Deployment/);
    await app.letPodStart('1.1.0');
    await app.succeeded();
    expect((await app.get('Deployment')).status).toMatchObject({ updatedReplicas: 1, availableReplicas: 1 });
  });

  test.concurrent('nothing waits for a workload that `health.ignore` names, Helm included', async () => {
    const app = subject('ignored');
    const broken = deployment({ name: 'broken', namespace: app.name, ready: false });
    await app.publish(['1.0.0', '1.1.0'], having('templates', broken)).install();
    await app.walk({ timeout: '1m' }, { health: { ignore: [`deploy/${app.name}/broken`] } });
    expect(await app.history()).toEqual(['1.0.0 superseded', '1.1.0 deployed']);
  });
});

test.concurrent('`health.ignore` takes a cluster-scoped object', async () => {
  const names = { kind: 'Store', plural: 'stores' };
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const versions = [{ name: 'v1', served: true, storage: true, schema }];
  const spec = { group: 'ignored.example', scope: 'Cluster', names, versions };
  const crd = object('CustomResourceDefinition', 'stores.ignored.example', spec, 'apiextensions.k8s.io/v1');
  const status = { conditions: [{ type: 'Ready', status: 'False', message: 'no vault' }] };
  const { files, ...chart } = having('templates', { ...object('Store', 'vault', {}, 'ignored.example/v1'), status });
  const app = new Subject(stack, 'scopeless');
  await app
    .publish(['1.0.0', '1.1.0', '1.2.0'], { ...chart, files: { ...files, ...having('crds', crd).files } })
    .install();
  await app.start({ wait: false });
  await stack.untilReason(app.name, 'health', /vault/);
  await app.control('abort');
  await stack.untilPhase(app.name, 'Aborted');
  await app.walk({ timeout: '1m' }, { health: { ignore: ['Store/vault'] } });
  expect(await app.history()).toEqual(['1.0.0 superseded', '1.1.0 superseded', '1.2.0 deployed']);
});

test.concurrent("nothing waits for a DaemonSet's pod on an ignored node", async () => {
  const { nodes, namespace, nodeSelector } = await isolate(stack.sandbox, 'agents', { count: 2 });
  const app = new Subject(stack, namespace);
  await app
    .publish(['1.0.0', '1.1.0'], having('templates', daemonSet({ name: 'agent', namespace, nodeSelector })))
    .install();
  const pod = (await untilReady(stack.sandbox, namespace, 2)).find(({ spec }) => spec.nodeName === nodes[0]);
  await stack.sandbox.setPodReady(`agents/${pod.metadata.name}`, false);
  await eventually(async () => (await app.get('DaemonSet', 'agent')).status.numberReady === 1);
  await app.walk({ timeout: '1m' }, { health: { ignore: [`node/${nodes[0]}`] } });
  expect(await app.history()).toEqual(['1.0.0 superseded', '1.1.0 deployed']);
});
