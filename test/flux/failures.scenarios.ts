// Upgrades that fail, under each of the ways in which a HelmRelease may ask Flux to deal with that.
import { expect, test } from '@jest/globals';
import { CONFIG_ONLY, having } from '../releases/fixture.js';
import { eventually, eventuallyPasses } from '../support/eventually.js';
import { ChartRepository, DEFAULT_TEMPLATES, namespace } from '../support/sandbox.js';
import { type Managed, managed, stack, yamlOf } from './fixture.js';
import { FILE, holds, REQUESTED } from './objects.js';

/** Helm fails on it while the namespace in the value `db.home` is missing. */
const NEEDS_HOME = `{{ if .Values.db.home }}
{apiVersion: v1, kind: ConfigMap, metadata: {name: db, namespace: {{ .Values.db.home }} }}
{{ end }}`;
/** It keeps an upgrade that would succeed from ending. */
const LONG_HOOK = `apiVersion: v1
kind: Pod
metadata: {name: hook, annotations: {helm.sh/hook: post-upgrade, sandbox/run: 1h}}
spec: {restartPolicy: Never, containers: [{name: hook, image: sandbox/test}]}`;

/** 1.1.0 fails until `cure`. */
function failing(name: string, ...templates: string[]) {
  const chart = having('templates', ...(templates.length > 0 ? templates : [NEEDS_HOME]));
  return managed(name, ['1.0.0']).publish('1.1.0', { ...chart, values: { db: { home: `${name}-db` } } });
}

const cure = ({ name }: Managed) => stack.sandbox.apply(namespace(`${name}-db`));
const remediation = (settings: object) => ({ upgrade: { remediation: settings } });
const statusOf = async (it: Managed) => (await it.flux.get('HelmRelease')).status;
const history = async (it: Managed) => (await it.history()).map((entry) => entry.replace(/\+\w+/, ''));

test.concurrent('Flux uses up its retries before the run halts, and a retry awaits its next attempt', async () => {
  const it = failing('remediated', NEEDS_HOME, LONG_HOOK);
  const home = 's3cr3t-from-a-secret';
  await it.apply({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'db' }, stringData: { home } });
  const valuesFrom = [{ kind: 'Secret', name: 'db', valuesKey: 'home', targetPath: 'db.home' }];
  const spec = { ...remediation({ retries: 1 }), maxHistory: 3, valuesFrom };
  await it.deploy(spec, '1.0.0', { kustomization: { wait: true } });
  await it.start(it.via());
  expect(await it.halted()).toMatch(
    /is stalled: Failed to upgrade after 2 attempt\(s\); Helm upgrade failed .*"\[redacted\]" not found.*; Helm rollback .* succeeded/,
  );
  expect((await history(it)).slice(-2)).toEqual(['1.1.0 failed', '1.0.0 deployed']);

  await stack.sandbox.apply(namespace(home));
  await it.control('retry');
  await eventually(() => it.get('Pod', 'hook'));
  await stack.untilReason('remediated', 'health', /Running 'upgrade' action/);
  expect(holds(await it.flux.get('HelmRelease'), 'Remediated')).toBe(true);
  await stack.sandbox.patch('Pod', 'remediated/hook', { metadata: { annotations: { 'sandbox/run': '0s' } } });
  await it.succeeded();
  expect((await it.revisions()).map(({ version }) => version)).toEqual([4, 5, 6]);
  expect([(await it.configMap()).version, await it.committed()]).toEqual(['1.1.0', ['1.1.0']]);
});

test.concurrent('a new run asks for one more attempt, and a retry first lets a fix in Git arrive', async () => {
  const it = await failing('stalled').deploy();
  await it.start(it.via());
  expect(await it.halted()).toMatch(/is stalled: Failed to upgrade after 1 attempt\(s\); .*"stalled-db" not found/);
  await it.control('abort');
  await eventually(async () => (await stack.tidegate.status('stalled')).phase === 'Aborted');
  await it.start(it.via());
  await it.halted();
  expect(await history(it)).toEqual(['1.0.0 deployed', '1.1.0 failed', '1.1.0 failed']);

  it.spec = { values: { db: { home: '' } } };
  await it.repository.push({ [FILE]: it.manifests('1.1.0') }, 'Do without');
  await it.control('retry');
  await it.succeeded();
  expect(await history(it)).toEqual(['1.0.0 superseded', '1.1.0 failed', '1.1.0 failed', '1.1.0 deployed']);
  expect(await it.committed()).toEqual(['1.1.0']);
});

test.concurrent('after a revert the walk goes round the version, and an older failure is no verdict', async () => {
  const it = failing('reverted').publish('1.2.0', CONFIG_ONLY);
  const chartRef = { kind: 'OCIRepository', name: 'reverted' };
  await it.deploy({ chartRef, ...remediation({ remediateLastFailure: true }) });
  await it.start(it.via());
  expect(await it.halted()).toMatch(/after 1 attempt\(s\).*Helm rollback .* succeeded.*revert/);

  // Flux does not see the revert, and is still stalled on 1.1.0, at the same generation, when 1.2.0 is committed.
  await it.flux.sleep(['Kustomization']);
  await it.repository.push({ [FILE]: it.manifests('1.0.0') }, 'Revert');
  await it.start({ ...it.via(), exclude: ['1.1.0'] });
  await it.control('retry');
  await eventually(async () => (await it.committed()).length === 2);
  await stack.untilReason('reverted', 'health', /is not Ready: Helm rollback/);
  await it.flux.wake();
  await it.succeeded();
  expect(await history(it)).toEqual(['1.0.0 superseded', '1.1.0 failed', '1.0.0 superseded', '1.2.0 deployed']);
});

test.concurrent.each([
  ['endless', remediation({ retries: -1 })],
  ['retrying', { upgrade: { strategy: { name: 'RetryOnFailure', retryInterval: '3s' } } }],
])('while Flux keeps trying, the run waits: %s', async (name, spec) => {
  const it = await failing(name).deploy(spec);
  await it.start(it.via());
  await eventually(async () => (await statusOf(it)).upgradeFailures >= 2);
  await stack.untilReason(name, 'health', /failed.*-db" not found/);
  await cure(it);
  await it.succeeded();
  expect([(await history(it)).at(-1), await it.committed()]).toEqual(['1.1.0 deployed', ['1.1.0']]);
});

test.concurrent(
  'a release that Flux uninstalls and cannot install again halts, and a retry brings it back',
  async () => {
    const it = await failing('removed').deploy(remediation({ retries: 1, strategy: 'uninstall' }));
    await it.start(it.via(), { before: { command: ['true'] } });
    expect(await it.halted()).toMatch(
      /uninstalled after a failed upgrade, and is stalled: Failed to install after 1 attempt\(s\); Helm install failed/,
    );
    expect(await history(it)).toEqual(['1.1.0 failed']);
    await cure(it);
    await it.control('retry');
    await it.succeeded();
    expect([(await history(it)).at(-1), await it.committed()]).toEqual(['1.1.0 deployed', ['1.1.0']]);
  },
);

test.concurrent("Flux's failed tests halt, also where it does not remediate them, until it ignores them", async () => {
  const templates = { ...CONFIG_ONLY.templates, 'test.yaml': DEFAULT_TEMPLATES['test.yaml'] };
  const it = managed('tested', ['1.0.0']).publish('1.1.0', { templates, values: { testFailure: 'no answer' } });
  const retryWith = async (spec) => {
    it.spec = spec;
    await it.repository.push({ [FILE]: it.manifests('1.1.0') }, 'Ask for less');
    await it.control('retry');
  };
  await it.deploy({ test: { enable: true } });
  await it.start(it.via());
  expect(await it.halted()).toMatch(/is stalled: Failed to upgrade after 1 attempt\(s\); Helm test failed/);

  await retryWith({ test: { enable: true }, ...remediation({ ignoreTestFailures: true }) });
  await eventuallyPasses(async () => expect(await it.halted()).toMatch(/has failed: Helm test failed/));

  await retryWith({ test: { enable: true, ignoreFailures: true } });
  await it.succeeded();
  expect(await history(it)).toEqual(['1.0.0 superseded', '1.1.0 deployed']);
});

test.concurrent(
  'a dependency that is not Ready and a missing version are awaited, and a dropped reset is named',
  async () => {
    const it = managed('waiting');
    const mirror = await ChartRepository.start();
    try {
      mirror.publish('waiting', '1.0.0', CONFIG_ONLY);
      const app = it.helmRelease('1.0.0', { dependsOn: [{ name: 'base' }] });
      const base = (version) => ({ 'apps/base.yaml': yamlOf(it.helmRelease(version, {}, 'base')) });
      await it.deployFiles({ [FILE]: yamlOf(it.helmRepository(mirror.url), app), ...base('1.0.0') });
      async function withoutDependency(ask: () => Promise<unknown>) {
        await it.repository.push(base('9.9.9'), 'Break the dependency');
        await it.flux.fetch();
        await eventually(async () => !holds(await it.flux.get('HelmRelease', 'base'), 'Ready'));
        await ask();
        await stack.untilReason('waiting', 'health', /dependency 'waiting\/base' is not ready/);
        await eventually(async () => {
          const { metadata, status } = await it.flux.get('HelmRelease');
          return status.lastHandledReconcileAt === metadata.annotations[REQUESTED];
        });
        await it.repository.push(base('1.0.0'), 'Mend it');
        await it.flux.fetch();
      }
      await withoutDependency(() => it.start(it.via()));
      await stack.untilReason('waiting', 'health', /^[^;]*no 'waiting' chart with version matching '1\.1\.0' found$/);

      await it.control('abort');
      await eventually(async () => (await stack.tidegate.status('waiting')).phase === 'Aborted');
      mirror.publish('waiting', '1.1.0', {
        ...having('templates', NEEDS_HOME),
        values: { db: { home: 'waiting-db' } },
      });
      await it.start(it.via());
      expect(await it.halted()).toMatch(/to 1\.1\.0: HelmRelease waiting\/waiting is stalled/);

      await withoutDependency(() => it.control('retry'));
      expect(await it.halted()).toMatch(/made no new attempt when asked/);
      expect([(await statusOf(it)).history[0].version, await it.committed()]).toEqual([2, ['1.1.0']]);
    } finally {
      mirror.stop();
    }
  },
);
