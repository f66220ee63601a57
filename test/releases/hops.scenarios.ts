import { describe, expect, test } from '@jest/globals';
import { mkdir, readdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { createDependencies } from '../../src/activities/index.js';
import { checkReleaseStep } from '../../src/activities/release/pin.js';
import { UNRESTRICTED } from '../../src/adapters/policy.js';
import { readPlan } from '../../src/plan/read.js';
import { planOf } from '../plan/plans.js';
import { eventually } from '../support/eventually.js';
import { findRegistry, startRegistry } from '../support/registry.js';
import { configMap, job, packageChart, secret } from '../support/sandbox.js';
import { CONFIG_ONLY, hookLog, latch, Subject } from './fixture.js';
import { stack } from './stack.js';

const registryProgram = await findRegistry();

const withFiles = (files) => ({ ...CONFIG_ONLY, files });

describe.each([
  ['Helm 4', 'tidegate'],
  ['Helm 3', 'helm3'],
])('%s', (_, queue) => {
  const subject = (name) => new Subject(stack, `${name}-${queue}`, queue);

  test.concurrent('1.7.5 to "1.9.*" leaves exactly five revisions, and the release keeps its values', async () => {
    const app = subject('walk').publish(['1.7.5', '1.8.0', '1.8.1', '1.8.2', '1.9.0-rc.1', '1.9.0', '1.10.0']);
    await app.install('1.7.5', { answer: 'yes', replicas: 2 });
    await app.start({ version: '1.9.*' });
    const { steps } = await app.succeeded();

    const history = JSON.parse(await app.helm('history', '-o', 'json'));
    expect(history.map(({ chart, status }) => `${chart.replace(app.name, '')} ${status}`)).toEqual([
      '-1.7.5 superseded',
      '-1.8.0 superseded',
      '-1.8.1 superseded',
      '-1.8.2 superseded',
      '-1.9.0 deployed',
    ]);
    expect(await app.values()).toEqual(Array(5).fill({ answer: 'yes', replicas: 2 }));
    const deployment = await stack.sandbox.get('Deployment', `${app.name}/${app.name}`);
    expect(deployment.status).toMatchObject({ updatedReplicas: 2, availableReplicas: 2 });
    expect(steps[0].units).toMatchObject({ done: 4, total: 4 });
  });

  test.concurrent("a failed chart test halts with its pod's log, and onFailure rolls back by number", async () => {
    const app = subject('tested').publish(['1.0.0', '1.2.0']);
    app.publish('1.1.0', { values: { testFailure: 'the database is empty' } });
    await app.install();
    await app.start({ test: true, onFailure: 'rollback' });

    const message = await app.halted();
    expect(message).toMatch(/failed its tests at 1\.1\.0.*rolled back to revision 1 \(1\.0\.0\)/);
    expect(message).toMatch(/Log of Pod .*the database is empty/s);
    expect(await app.history()).toEqual(['1.0.0 superseded', '1.1.0 superseded', '1.0.0 deployed']);
  });

  test.concurrent(
    "bad values for the last hop are found before the first, unless a chart's lookup excuses them",
    async () => {
      const needsOld = `{{ if not (lookup "v1" "ConfigMap" .Release.Namespace .Release.Name) }}{{ fail "no old password" }}{{ end }}`;
      const app = subject('render').publish('1.0.0', CONFIG_ONLY);
      app.publish('1.1.0', withFiles({ 'templates/old.yaml': needsOld }));
      app.publish('1.2.0', withFiles({ 'templates/new.yaml': '{{ $_ := required "set the domain" .Values.domain }}' }));
      await app.install();
      await app.start();

      expect(await app.halted()).toMatch(/^[^\n]*cannot take version 1\.2\.0: .*set the domain.*$/);
      expect(await app.history()).toEqual(['1.0.0 deployed']);
    },
  );

  test.concurrent('crds: apply updates and adds CRDs, which helm upgrade would not', async () => {
    const group = `${queue}.example.com`;
    const crd = (kind, description) => {
      const plural = `${kind.toLowerCase()}s`;
      const schema = { openAPIV3Schema: { type: 'object', description } };
      const versions = [{ name: 'v1', served: true, storage: true, schema }];
      const spec = { group, scope: 'Namespaced', names: { kind, plural }, versions };
      const metadata = { name: `${plural}.${group}` };
      return JSON.stringify({
        apiVersion: 'apiextensions.k8s.io/v1',
        kind: 'CustomResourceDefinition',
        metadata,
        spec,
      });
    };
    const app = subject('crds').publish('1.0.0', withFiles({ 'crds/all.yaml': crd('Widget', 'old') }));
    const gadget = `{apiVersion: ${group}/v1, kind: Gadget, metadata: {name: first}}`;
    const crds = `${crd('Widget', 'new')}\n---\n${crd('Gadget', 'new')}`;
    app.publish('1.1.0', withFiles({ 'crds/all.yaml': crds, 'templates/gadget.yaml': gadget }));
    await app.install();
    await app.start({ crds: 'apply' });
    await app.succeeded();

    const widgets = await stack.sandbox.get('CustomResourceDefinition', `widgets.${group}`);
    expect(widgets.spec.versions[0].schema.openAPIV3Schema.description).toBe('new');
    expect(await stack.sandbox.kubectl(['get', `gadgets.${group}`, '-n', app.name, '-o', 'name'])).toMatch(/first$/);
  });
});

describe('values', () => {
  test.concurrent(
    "files, ConfigMaps, Secrets and inline values lie over the release's own, in that order",
    async () => {
      const app = new Subject(stack, 'layers').publish('1.0.0', CONFIG_ONLY);
      app.publish('1.1.0', { ...CONFIG_ONLY, values: { fresh: 'new default', unwanted: 'default' } });
      const file = join(stack.home, 'layers.yaml');
      await writeFile(file, '\uFEFFfrom: {file: file, map: file}\r\nold: {yes: off, mode: 0755}\r\n');
      await app.install('1.0.0', { from: { own: 'own', file: 'own' } });
      await app.apply(
        configMap({ name: 'settings', data: { 'values.yaml': 'from: {map: map, secret: map}' } }),
        secret({ name: 'login', data: { 'values.yaml': 'from: {secret: secret, plan: secret}', pin: '"0042"' } }),
      );
      await app.start({
        valuesFiles: [file],
        valuesFrom: [
          { kind: 'ConfigMap', name: 'settings' },
          { kind: 'Secret', name: 'login' },
          { kind: 'Secret', name: 'login', valuesKey: 'pin', targetPath: 'cards[0].pin' },
          { kind: 'Secret', name: 'absent', optional: true },
        ],
        values: { from: { plan: 'plan' }, unwanted: null, text: 'no\u0085on\u2028🙂' },
      });
      await app.succeeded();

      const { values } = await app.configMap();
      expect(values).toMatchObject({
        from: { own: 'own', file: 'file', map: 'map', secret: 'secret', plan: 'plan' },
        old: { true: false, mode: 493 },
        cards: [{ pin: '0042' }],
        fresh: 'new default',
      });
      expect((await app.values())[1].text).toBe('no\u0085on\u2028🙂');
      expect(values).not.toHaveProperty('unwanted');
    },
  );

  test.concurrent('resetValues with no values really resets', async () => {
    const app = new Subject(stack, 'reset').publish(['1.0.0', '1.1.0'], CONFIG_ONLY);
    await app.install('1.0.0', { old: true });
    await app.start({ resetValues: true });
    await app.succeeded();
    expect(await app.values()).toEqual([{ old: true }, {}]);
  });

  test.concurrent("values for the new chart never reach the old one's schema, nor the other way round", async () => {
    const forbids = (key) => withFiles({ 'values.schema.json': JSON.stringify({ properties: { [key]: false } }) });
    const app = new Subject(stack, 'scoped').publish(['1.0.0', '1.1.0'], forbids('modern'));
    await app.publish('2.0.0', forbids('legacy')).install();
    await app.start({ values: { modern: 1 } });
    expect(await app.halted()).toMatch(/cannot take version 1\.1\.0: .*schema/);

    const versionValues = [
      { versions: '<2', values: { legacy: 1 } },
      { versions: '>=2', values: { modern: 1 } },
    ];
    await app.control('abort');
    await stack.untilPhase(app.name, 'Aborted');
    await app.start({ versionValues });
    await app.succeeded();
    expect(await app.values()).toEqual([{}, { legacy: 1 }, { modern: 1 }]);
  });

  test.concurrent('a marker from a Secret that helm prints is in no history, log or status', async () => {
    const [marker, stored] = ['MARKER-7f3a"91c', 'STORED-52be08d1'];
    const print = '(printf "saw %s %q %s %s" .Values.a .Values.a (b64enc .Values.a) .Values.earlier)';
    const rejected = `{apiVersion: v1, kind: ConfigMap, metadata: {name: bad, labels: {saw: {{ ${print} | quote }} }}}`;
    const failing = {
      render: withFiles({ 'templates/bad.yaml': `{{ fail ${print} }}` }),
      preflight: withFiles({ 'templates/bad.yaml': rejected }),
      upgrade: withFiles({ 'templates/bad.yaml': rejected }),
      test: { files: { 'templates/test.yaml': testPodThatLogs(print) } },
    };
    const run = async ([stage, details]) => {
      const app = new Subject(stack, `marker-${stage}`).publish('1.0.0', CONFIG_ONLY).publish('1.1.0', details);
      await app.install('1.0.0', { earlier: stored });
      await app.apply(secret({ name: 'login', data: { 'values.yaml': JSON.stringify({ a: marker }) } }));
      const accept = stage === 'upgrade' ? ['ConfigMap/bad'] : [];
      await app.start({ accept, test: true, valuesFrom: [{ kind: 'Secret', name: 'login' }] });
      expect(await app.halted()).toContain(stage === 'preflight' ? 'metadata.labels: ' : 'saw [redacted]');
      return JSON.stringify([await stack.tidegate.status(app.name), await stack.tidegate.history(app.name)]);
    };
    const statuses = await Promise.all(Object.entries(failing).map(run));

    const histories = await historiesOf(/marker-/, 6);
    const everything = [...statuses, ...histories, stack.log, ...(await filesIn(join(stack.home, 'processes')))].join();
    expect(histories.join()).toContain('saw [redacted]');
    expect(everything.match(new RegExp(`.{0,80}(MARKER-7f3a|${btoa(marker)}|${stored}).{0,20}`, 'g'))).toBeNull();
  });
});

describe('before anything is changed', () => {
  test.concurrent('a release that does not exist is an error, unless install is set', async () => {
    const app = new Subject(stack, 'absent').publish(['1.0.0', '1.1.0', '1.2.0'], CONFIG_ONLY);
    await app.start();
    expect(await app.halted()).toMatch(/release absent\/absent does not exist; .*`install: true`/);
    await app.control('abort');
    await stack.untilPhase(app.name, 'Aborted');

    const steps = [app.step({ install: true, version: '1.1.0' }, { name: 'first' }), app.step({}, { name: 'then' })];
    await stack.start(app.name, { steps });
    await app.succeeded();
    expect(await app.history()).toEqual(['1.1.0 superseded', '1.2.0 deployed']);
  });

  test.concurrent('a mistake in a later step halts the run before the first step', async () => {
    const app = new Subject(stack, 'later').publish(['1.0.0', '1.1.0', '1.3.0'], CONFIG_ONLY);
    await app.install();
    const mistakes = [
      [{}, /1\.2.*acceptMissingMinors/],
      [{ chart: 'other' }, /is of the chart later, not other/],
      [{ version: '9.*' }, /no version matches "9\.\*"/],
      [{ name: 'new', chart: 'unknown', install: true }, /unknown/],
      [{ repository: `${stack.sandbox.charts.url}/nowhere` }, /nowhere/],
      [{ valuesFiles: [join(stack.home, 'missing.yaml')] }, /cannot read the values file/],
    ];
    for (const [index, [mistake, cause]] of mistakes.entries()) {
      await stack.start(`later-${index}`, {
        steps: [app.step({ version: '1.1.0' }), app.step(mistake, { name: 'second' })],
      });
      const { waitingFor } = await stack.untilPhase(`later-${index}`, 'Halted');
      expect(waitingFor[0].message).toMatch(cause);
      expect(waitingFor[0].message).not.toContain('\n');
    }
    expect(await app.history()).toEqual(['1.0.0 deployed']);
  });

  test.concurrent('a version that was published a moment ago is found, though the list was just read', async () => {
    const app = new Subject(stack, 'fresh').publish(['1.0.0', '1.1.0'], CONFIG_ONLY);
    await app.install();
    const deps = createDependencies({ env: stack.env, home: stack.home, policy: UNRESTRICTED });
    const { clusters } = deps;
    const ref = { plan: 'fresh', run: 'run', cluster: await clusters.get().uid() };
    function check(version) {
      const [step] = readPlan(planOf('fresh', { steps: [app.step({ version })] })).steps;
      return checkReleaseStep(deps, { ref, step, earlier: [] });
    }
    try {
      expect(await check('1.1.0')).toMatchObject({ total: 1 });
      app.publish('1.2.0', CONFIG_ONLY);
      expect(await check('1.2.0')).toMatchObject({ total: 2 });
    } finally {
      clusters.close();
    }
  });

  test.concurrent("a hop's kubeVersion is held against the cluster's", async () => {
    const app = new Subject(stack, 'kube').publish(['1.0.0', '1.1.0'], CONFIG_ONLY);
    await app.publish('1.2.0', { ...CONFIG_ONLY, kubeVersion: '>=1.99.0-0' }).install();
    await app.start();
    expect(await app.halted()).toMatch(/1\.2\.0: .*kubeVersion.*upgrade Kubernetes first/);
    expect(await app.history()).toEqual(['1.0.0 deployed']);
  });

  test.concurrent('a release at or beyond the target is done, not downgraded', async () => {
    const app = new Subject(stack, 'ahead').publish(['1.9.0', '1.10.0'], CONFIG_ONLY);
    await app.install('1.10.0');
    await app.start({ version: '1.9.*' });
    await app.succeeded();
    expect(await app.history()).toEqual(['1.10.0 deployed']);
  });
});

describe('a hop that fails', () => {
  test.concurrent('a slow start halts without a rollback, and retry takes that same hop again', async () => {
    const app = new Subject(stack, 'slow').publish(['1.0.0', '1.2.0']).publish('1.1.0', { values: { ready: false } });
    await app.install();
    await app.start({ timeout: '4s', version: '1.1.0', values: { bad: true } });
    expect(await app.halted()).toMatch(/failed to upgrade from 1\.0\.0 to 1\.1\.0: .*Deployment slow\/slow/);
    expect(await app.history()).toEqual(['1.0.0 deployed', '1.1.0 failed']);

    await app.letPodStart('1.1.0');
    await app.start();
    await app.control('retry');
    await app.succeeded();
    expect(await app.history()).toEqual(['1.0.0 superseded', '1.1.0 failed', '1.1.0 superseded', '1.2.0 deployed']);
    expect((await app.values()).at(-1)).toEqual({});
  });

  test.concurrent('a failed migration hook shows its log, and is rolled back past an older failure', async () => {
    const hook = job({ name: 'migrate', fail: 'column is locked' });
    hook.metadata = { name: 'migrate', annotations: { 'helm.sh/hook': 'pre-upgrade' } };
    const app = new Subject(stack, 'migration').publish('1.0.0', CONFIG_ONLY);
    await app.publish('1.1.0', withFiles({ 'templates/hook.yaml': JSON.stringify(hook) })).install();
    await expect(app.helm('upgrade', app.archiveUrl('1.1.0'))).rejects.toThrow();
    await app.start({ onFailure: 'rollback' });

    expect(await app.halted()).toMatch(/rolled back to revision 1 .*Log of Job migrate:.*column is locked/s);
    expect(await app.history()).toEqual(['1.0.0 superseded', '1.1.0 failed', '1.1.0 failed', '1.0.0 deployed']);
  });

  test.concurrent('a Job that helm takes for ready must complete', async () => {
    const { spec } = job({ name: 'seed', fail: 'no seed data', run: '1s' });
    const seed = JSON.stringify({ apiVersion: 'batch/v1', kind: 'Job', metadata: { name: 'seed' }, spec });
    const app = new Subject(stack, 'seeding').publish(['1.0.0', '1.2.0'], CONFIG_ONLY);
    await app.publish('1.1.0', withFiles({ 'templates/seed.yaml': seed })).install();
    await app.start({}, { health: { timeout: '2s' } });
    expect(await app.halted()).toMatch(/Job.seeding\/seed/);
    expect((await app.configMap()).version).toBe('1.1.0');
  });

  test.concurrent('retrying a failed data check runs neither the backup nor helm again', async () => {
    const app = new Subject(stack, 'checked').publish(['1.0.0', '1.1.0', '1.2.0'], CONFIG_ONLY);
    const [backups, data] = [await hookLog(stack, 'checked'), latch(stack, 'checked')];
    await app.install();
    await app.start({}, { before: backups.hook('backup'), after: data.check });
    await app.halted();
    expect(await app.history()).toEqual(['1.0.0 superseded', '1.1.0 deployed']);

    await data.open();
    await app.control('retry');
    await app.succeeded();
    expect(await backups.lines()).toEqual(['backup 1.1.0', 'backup 1.2.0']);
    expect(await app.history()).toEqual(['1.0.0 superseded', '1.1.0 superseded', '1.2.0 deployed']);
  });

  test.concurrent("a retried hop is not laid over someone's failed upgrade to a later version", async () => {
    const app = new Subject(stack, 'overtaken').publish(['1.0.0', '1.1.0', '1.2.0'], CONFIG_ONLY);
    const data = latch(stack, 'overtaken');
    await app.install();
    await app.start({}, { after: data.check });
    await app.halted();
    const hook = job({ name: 'migrate', fail: 'column is locked' });
    hook.metadata = { name: 'migrate', annotations: { 'helm.sh/hook': 'post-upgrade' } };
    const other = new Subject(stack, 'overtaking').publish(
      '1.2.0',
      withFiles({ 'templates/hook.yaml': JSON.stringify(hook) }),
    );
    await expect(app.helm('upgrade', other.archiveUrl('1.2.0'))).rejects.toThrow();
    const overtaken = ['1.0.0 superseded', '1.1.0 deployed', '1.2.0 failed'];

    await data.open();
    await app.start({ values: { fixed: true } }, { after: data.check });
    await app.control('retry');
    await stack.untilReason(app.name, 'failure', /failed upgrade to 1\.2\.0, .*helm rollback overtaken 2 /);
    expect(await app.history()).toEqual(overtaken);

    await app.start({}, { after: data.check });
    await app.control('retry');
    await app.succeeded();
    expect(await app.history()).toEqual(['1.0.0 superseded', '1.1.0 superseded', '1.2.0 failed', '1.2.0 deployed']);
  });

  test.concurrent("Helm 4's conflict with a hand edit is not forced", async () => {
    const app = new Subject(stack, 'edited').publish(['1.0.0', '1.1.0'], CONFIG_ONLY);
    await app.install();
    await stack.sandbox.patch('ConfigMap', 'edited/edited', { data: { version: 'by hand' } });
    await app.start();
    expect(await app.halted()).toMatch(/data\.version: conflict with .*forceConflicts: true/);
    expect((await app.configMap()).version).toBe('by hand');
  });

  test.concurrent('a stored manifest with an API that is gone names the remedy', async () => {
    const app = new Subject(stack, 'removed').publish(['1.0.0', '1.1.0'], CONFIG_ONLY);
    await app.install();
    await app.amendRecord(1, (record) => {
      record.manifest += '\n---\n{apiVersion: policy/v1beta1, kind: PodSecurityPolicy, metadata: {name: old}}\n';
    });
    await app.start();
    expect(await app.halted()).toMatch(/PodSecurityPolicy.*helm mapkubeapis/);
  });
});

describe('a long walk', () => {
  test.concurrent('the revision that it began from is not pruned, but older ones are', async () => {
    const app = new Subject(stack, 'long', 'helm3').publish(['0.9.0', '1.0.0', '1.0.1', '1.0.2', '1.0.3'], CONFIG_ONLY);
    await app.install('0.9.0');
    await app.helm('upgrade', app.archiveUrl('1.0.0'), '--disable-openapi-validation');
    await app.start();
    await app.succeeded();
    expect(await app.history()).toEqual(['1.0.0 superseded', '1.0.1 superseded', '1.0.2 superseded', '1.0.3 deployed']);
  });

  test.concurrent('two charts in lockstep take each minor in turn, by its newest patch', async () => {
    const versions = ['1.15.0', '1.16.0', '1.16.1', '1.17.0'];
    const apps = ['operator', 'cluster'].map((name) => new Subject(stack, name).publish(versions, CONFIG_ONLY));
    await Promise.all(apps.map((app) => app.install('1.15.0')));
    const steps = apps.map((app) => app.step({ version: '{{item}}.*', path: 'every-minor' }));
    await stack.start('lockstep', { steps: [{ name: 'both', for: ['1.16', '1.17'], steps }] });
    await stack.untilPhase('lockstep', 'Succeeded');

    const hops = (await Promise.all(apps.map((app) => app.revisions()))).flatMap((revisions) => revisions.slice(1));
    hops.sort((a, b) => Date.parse(a.info.last_deployed) - Date.parse(b.info.last_deployed));
    const order = hops.map(({ name, chart }) => `${name} ${chart.metadata.version}`);
    expect(order).toEqual(['operator 1.16.1', 'cluster 1.16.1', 'operator 1.17.0', 'cluster 1.17.0']);
  });

  (registryProgram ? test.concurrent : test.skip)('from an OCI registry with v tags', async () => {
    const folder = join(stack.home, 'registry');
    await mkdir(folder);
    const registry = await startRegistry(registryProgram, folder);
    try {
      const repository = `oci://${registry.host}/charts`;
      for (const version of ['v1.1.0', 'v1.2.0+build.7']) {
        await writeFile(join(folder, 'chart.tgz'), packageChart({ ...CONFIG_ONLY, name: 'oci', version }));
        await stack.sandbox.helm(['push', join(folder, 'chart.tgz'), repository, '--plain-http']);
      }
      const app = new Subject(stack, 'oci').publish('v1.0.0', CONFIG_ONLY);
      await app.install('v1.0.0');
      await app.start({ repository, plainHttp: true });
      await app.succeeded();
      expect(await app.history()).toEqual(['v1.0.0 superseded', 'v1.1.0 superseded', 'v1.2.0+build.7 deployed']);
    } finally {
      await registry.stop();
    }
  });
});

function testPodThatLogs(expression) {
  const annotations = `{helm.sh/hook: test, sandbox/fail: {{ ${expression} | quote }} }`;
  const spec = '{restartPolicy: Never, containers: [{name: test, image: sandbox/test}]}';
  return `{apiVersion: v1, kind: Pod, metadata: {name: test, annotations: ${annotations} }, spec: ${spec} }`;
}

/** Whole histories as text, payloads included. */
async function historiesOf(id: RegExp, count: number) {
  const { workflow } = stack.tidegate.temporal;
  const runs = await eventually(async () => {
    const found = [];
    for await (const run of workflow.list()) if (id.test(run.workflowId)) found.push(run);
    return found.length >= count && found;
  });
  const asText = (_, value) => (value?.type === 'Buffer' ? Buffer.from(value.data).toString() : value);
  const plain = (event) => event.constructor.toObject(event);
  const histories = await Promise.all(runs.map((run) => workflow.getHandle(run.workflowId, run.runId).fetchHistory()));
  return histories.map(({ events }) => JSON.stringify(events.map(plain), asText));
}

async function filesIn(folder: string) {
  const names = await readdir(folder, { recursive: true });
  return Promise.all(names.map((name) => readFile(join(folder, name), 'utf8').catch(() => '')));
}
