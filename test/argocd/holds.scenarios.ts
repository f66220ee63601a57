import { expect, test } from '@jest/globals';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { having, object } from '../releases/fixture.js';
import { eventually } from '../support/eventually.js';
import { env, FILE, isReal, Managed, managed, project, stack } from './fixture.js';

test.concurrent('without auto-sync, only what the hop needs is synced, once, and not while others wait', async () => {
  const it = managed('manual', ['1.0.0', '1.1.0', '1.2.0']);
  const application = (size) =>
    it.application({ source: it.chart('1.0.0', { helm: { valuesObject: { size } } }), syncPolicy: undefined });
  await it.deploy({ [FILE]: application('small') }, { root: { syncPolicy: undefined } });
  await it.repository.push({ [FILE]: stringify(application('large')) }, 'Grow');
  await it.annotate('refresh', 'normal', 'manual-root');
  await it.until(({ status }) => status.sync.status === 'OutOfSync', 'manual-root');
  await it.start(it.via());
  await stack.untilReason('manual', 'health', /argocd\/manual-root is OutOfSync.*Application argocd\/manual/);
  await it.annotate('skip-reconcile', 'true');
  await it.sync('manual-root');
  const { clear } = await stack.untilReason(
    'manual',
    'suspension',
    /argocd\/manual has the annotation .*skip-reconcile/,
  );
  await stack.sandbox.kubectl(clear.split(' ').slice(1));
  await stack.untilReason('manual', 'health', /argocd\/manual is OutOfSync.*ConfigMap manual\/manual/);
  await it.repository.push({ 'apps/other.yaml': stringify(object('ConfigMap', 'other')) }, 'Add another');
  expect(await it.committed()).toEqual([]);

  await it.sync();
  await it.succeeded();
  expect(await it.syncs()).toEqual(['1.0.0 person', '1.0.0 person', '1.1.0 tidegate', '1.2.0 tidegate']);
  expect(await it.configMap()).toMatchObject({ version: '1.2.0', values: { size: 'large' } });
  expect(await it.get('ConfigMap', 'other')).toBeUndefined();
});

test.concurrent(
  "a sync window holds the commit, a failed sync halts in Argo CD's words, and retry syncs again",
  async () => {
    const password = 'correct-horse-battery';
    const it = managed('failing', ['1.0.0']);
    const late = { ...object('ConfigMap', 'late'), metadata: { name: 'late', namespace: '{{ .Values.password }}' } };
    it.publish('1.1.0', having('templates', late));
    const helm = { parameters: [{ name: 'password', value: password }] };
    await it.deploy({ [FILE]: it.application({ source: it.chart('1.0.0', { helm }) }) });
    const window = { kind: 'deny', schedule: '* * * * *', duration: '1h', applications: ['failing-root'] };
    await stack.sandbox.apply(project('failing', [window]));
    await it.start(it.via());
    await stack.untilReason('failing', 'suspension', /failing-root is in a deny window of AppProject failing/);
    expect(await it.committed()).toEqual([]);

    await stack.sandbox.apply(project('failing'));
    const message = await it.halted();
    expect(message).toMatch(/Argo CD failed to upgrade from 1\.0\.0 to 1\.1\.0: .*unsuccessfully.*not found.*retry/);
    expect(message).not.toContain(password);
    expect((await stack.tidegate.status('failing')).steps[0].after.version).toBe('1.0.0');

    await it.control('retry');
    const isOurs = ({ status }) => status.operationState?.operation.initiatedBy.username === 'tidegate';
    await it.until((application) => isOurs(application) && !application.operation);
    expect(await it.halted()).toMatch(/Argo CD failed to upgrade/);

    await stack.sandbox.apply(object('Namespace', password));
    await it.control('retry');
    await it.succeeded();
    expect(await it.committed()).toEqual(['1.1.0']);
    expect(await it.syncs()).toEqual(['1.0.0 automated', '1.1.0 tidegate']);
    expect(await stack.sandbox.get('ConfigMap', `${password}/late`)).toBeDefined();
  },
);

test.concurrent('old health never counts, and a hop is not done before its pods are', async () => {
  const it = managed('stale', ['1.0.0'], {}).publish('1.1.0', { values: { ready: false } });
  await it.deploy({ [FILE]: it.application({ source: it.chart() }) });
  await it.annotate('skip-reconcile', 'true');
  await it.start(it.via());
  await stack.untilReason('stale', 'suspension');
  await it.control('override', { past: ['suspension'], message: 'test' });
  await it.until(({ spec }) => spec.source.targetRevision === '1.1.0');
  await stack.untilStage('stale', 'upgrade');
  expect((await it.app()).status).toMatchObject({ sync: { status: 'Synced' }, health: { status: 'Healthy' } });

  await it.annotate('skip-reconcile', null);
  await stack.untilReason('stale', 'health', /Application argocd\/stale is Progressing/);
  await it.letPodStart('1.1.0');
  await it.succeeded();
  expect((await it.configMap()).version).toBe('1.1.0');
});

// It waits out a heartbeat, so it is left to the longer run.
(isReal ? test.concurrent : test.skip)('a sync is not started again, not even by the next worker', async () => {
  const it = new Managed(stack, 'once', 'once').publish('1.0.0').publish('1.1.0', { values: { ready: false } });
  const [worker] = await Promise.all([
    stack.startWorker({ taskQueue: 'once', env }),
    it.deploy({ [FILE]: it.application({ source: it.chart(), syncPolicy: undefined }) }),
  ]);
  await it.start(it.via());
  await stack.untilReason('once', 'health', /is Progressing/);
  await worker.kill();
  await stack.sandbox.delete('ConfigMap', 'once/once');
  await stack.startWorker({ taskQueue: 'once', env });
  await stack.untilReason('once', 'health', /is not Synced: ConfigMap once\/once/);
  await it.letPodStart('1.1.0');
  await it.sync();
  await it.succeeded();
  expect(await it.syncs()).toEqual(['1.0.0 person', '1.1.0 tidegate', '1.1.0 person']);
});

test.concurrent('a direct hop is refused, with or without an old Helm record', async () => {
  const [fresh, adopted] = [managed('direct'), managed('adopted')];
  await adopted.install();
  const [refused, refusedToo] = await Promise.all(
    [fresh, adopted].map(async (it) => {
      await it.deploy({ [FILE]: it.application({ source: it.chart() }) });
      return it.refusal(it.name);
    }),
  );
  expect(refused).toMatch(/belongs to Argo CD's Application argocd\/direct, which would undo.*via\.argocd/);
  expect(refusedToo).toMatch(/belongs to Argo CD's Application (argocd\/)?adopted, which would undo/);
  expect(await adopted.history()).toEqual(['1.0.0 deployed']);
});

test.concurrent('a suspension that comes after the commit holds the sync', async () => {
  const it = managed('late');
  await it.deploy({ [FILE]: it.application({ source: it.chart(), syncPolicy: undefined }) });
  await it.repository.hook('post-receive', 'until [ -e go ] || [ ! -e HEAD ]; do sleep 0.1; done');
  await it.start(it.via());
  await eventually(async () => (await it.committed()).length === 1);
  await it.control('suspend');
  await writeFile(join(it.repository.url, 'go'), '');
  await stack.until('late', ({ phase, active }) => phase === 'Suspended' && active.length === 0);
  expect([await it.syncs(), (await it.app()).operation]).toEqual([['1.0.0 person'], undefined]);

  await it.control('resume');
  await it.succeeded();
  expect([await it.syncs(), await it.committed()]).toEqual([['1.0.0 person', '1.1.0 tidegate'], ['1.1.0']]);
});
