// Hops that would delete data.
import { expect, test } from '@jest/globals';
import { eventually } from '../support/eventually.js';
import { statefulSet } from '../support/sandbox.js';
import { CONFIG_ONLY, crdOf, having, object, Subject } from './fixture.js';
import { stack } from './stack.js';

const storage = { accessModes: ['ReadWriteOnce'], storageClassName: 'none' };
const claim = (name) => object('PersistentVolumeClaim', name, { ...storage, resources: { requests: { storage: 1 } } });
const database = (namespace) => statefulSet({ name: 'db', namespace, replicas: 0 });

async function addWidget(group) {
  const widget = JSON.stringify(object('Widget', 'precious', undefined, `${group}/v1`));
  await eventually(() => stack.sandbox.kubectl(['create', '-f', '-'], widget));
  return () => stack.sandbox.kubectl(['get', `widgets.${group}`, '-o', 'jsonpath={.items[*].metadata.name}']);
}

test.concurrent.each(['tidegate', 'helm3'])(
  'a CRD that moves to crds/ is kept, with its objects (%s)',
  async (queue) => {
    const crd = crdOf(`moved.${queue}.example`);
    const app = new Subject(stack, `moved-${queue}`, queue).publish('1.0.0', having('templates', crd));
    await app.publish(['1.1.0', '1.2.0'], having('crds', crd)).install();
    const widgets = await addWidget(crd.spec.group);
    const file = await stack.planFile(app.name, { steps: [app.step()] });
    const { warnings, steps } = JSON.parse((await stack.cli(['preview', file, '-o', 'json'])).stdout);
    expect([warnings, steps[0].hops[0].removed, steps[0].hops[0].kept]).toEqual([
      [],
      [],
      [`CustomResourceDefinition ${crd.metadata.name}`],
    ]);

    await app.start();
    await app.succeeded();
    expect([(await app.history()).at(-1), await widgets()]).toEqual(['1.2.0 deployed', 'precious']);
  },
);

test.concurrent('whatever the last hop deletes stops the step before its first, until each is accepted', async () => {
  const crd = crdOf('dropped.example');
  const volume = object('PersistentVolume', 'dropped', {
    ...storage,
    storageClassName: 'other',
    capacity: { storage: 1 },
    hostPath: { path: '/x' },
  });
  const objects = [crd, database('dropped'), claim('data'), volume, object('Namespace', 'dropped-tenant')];
  const app = new Subject(stack, 'dropped').publish(['1.0.0', '1.1.0'], having('templates', ...objects));
  await app.publish('1.2.0', CONFIG_ONLY).install();
  const widgets = await addWidget(crd.spec.group);
  await app.start();
  const accept = /accept: \[(.*)\]/.exec(await app.halted())[1].split(', ');
  expect(accept.map((entry) => entry.split('/')[0]).sort()).toEqual(objects.map(({ kind }) => kind).sort());

  const others = accept.filter((entry) => !entry.includes('widgets'));
  await app.start({ accept: others });
  expect(await app.halted()).toMatch(
    /^Version 1\.2\.0 of .* deletes CustomResourceDefinition widgets\.dropped\.example: every/,
  );
  expect([await app.history(), await widgets()]).toEqual([['1.0.0 deployed'], 'precious']);

  await stack.sandbox.kubectl(['annotate', 'crd', crd.metadata.name, 'helm.sh/resource-policy=keep']);
  await app.start({ accept: others, path: 'direct' });
  await app.succeeded();
  expect([await stack.sandbox.get('StatefulSet', 'dropped/db'), await widgets()]).toEqual([undefined, 'precious']);
});

test.concurrent('a deletion that only the cluster reveals stops its hop', async () => {
  const unlessFound = `{{ if not (lookup "v1" "ConfigMap" "looked-up" "looked-up") }}\n${JSON.stringify(database('looked-up'))}\n{{ end }}`;
  const app = new Subject(stack, 'looked-up').publish(['1.0.0', '1.1.0'], {
    ...CONFIG_ONLY,
    files: { 'templates/db.yaml': unlessFound },
  });
  await app.install();
  await app.start({ onFailure: 'rollback' });
  expect(await app.halted()).toMatch(/deletes StatefulSet db/);
  expect(await app.history()).toEqual(['1.0.0 deployed']);
});

test.concurrent('a plan that follows stops at a new version that deletes a StatefulSet', async () => {
  const app = new Subject(stack, 'trailing').publish('1.0.0', having('templates', database('trailing')));
  await app.install();
  await stack.start('trailing', { follow: { interval: '1s' }, steps: [app.step()] });
  await stack.untilPhase('trailing', 'Following');
  app.publish('1.1.0', CONFIG_ONLY);
  await stack.untilReason('trailing', 'failure', /deletes StatefulSet db/).finally(() => app.control('abort'));
  expect(await app.history()).toEqual(['1.0.0 deployed']);
});
