import { expect, test } from '@jest/globals';
import { execa } from 'execa';
import { mkdtemp, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { Repository } from '../flux/repository.js';
import { CONFIG_ONLY, having } from '../releases/fixture.js';
import { findRegistry, startRegistry } from '../support/registry.js';
import { namespace, packageChart, statefulSet } from '../support/sandbox.js';
import { argoObject, AUTOMATED, edge, FILE, isReal, managed, stack } from './fixture.js';
import { secret } from './real.js';

test.concurrent('an app of apps with auto-sync walks, one commit a hop, and is followed', async () => {
  const it = managed('walk', ['1.0.0', '1.1.0', '1.2.0'], {});
  const helm = { valueFiles: ['$values/values/walk.yaml'], parameters: [{ name: 'size', value: 'large' }] };
  const sources = [it.chart('1.0.0', { helm }), { repoURL: it.url, targetRevision: 'main', ref: 'values' }];
  await it.deploy({ [FILE]: it.application({ sources }), 'values/walk.yaml': { replicas: 2 } });
  expect(await it.preview([it.step(it.via())])).toMatch(/1\.0\.0.*1\.1\.0.*Deployment.*1\.2\.0/);
  await stack.start('walk', { steps: [it.step({ ...it.via(), version: '1.x' })], follow: { interval: '1s' } });
  await stack.untilPhase('walk', 'Following');
  expect((await it.get('Deployment')).status).toMatchObject({ updatedReplicas: 2, availableReplicas: 2 });

  it.publish(['1.3.0', '2.0.0'], {});
  const { steps } = await stack.until('walk', ({ steps: [it] }) => it.version === '1.3.0' && it.state === 'Done');
  await it.control('abort');
  expect(JSON.stringify(steps)).not.toContain('Unreadable');
  expect(await it.committed()).toEqual(['1.1.0', '1.2.0', '1.3.0']);
  expect(await it.syncs()).toEqual(['1.0.0', '1.1.0', '1.2.0', '1.3.0'].map((version) => `${version} automated`));
  expect(await it.configMap()).toMatchObject({ version: '1.3.0', values: { size: 'large', replicas: 2 } });
  expect(await it.history()).toEqual([]);
});

test.concurrent("an umbrella's dependency moves with its lock, and what it would drop stops the step", async () => {
  const database = statefulSet({ name: 'NAME', namespace: 'umbrella', replicas: 0 });
  const template = JSON.stringify(database).replaceAll('NAME', '{{ .Chart.Name }}-db');
  const it = managed('umbrella', ['1.0.0', '1.1.0'], having('templates', `{{ if .Values.db }}${template}{{ end }}`));
  it.publish('2.0.0', CONFIG_ONLY);
  const dependency = { name: 'umbrella', version: '1.0.0', repository: stack.sandbox.charts.url };
  const dependencies = [{ ...dependency, alias: 'store', condition: 'store.enabled', tags: ['a&b'] }];
  const chart = stringify({ apiVersion: 'v2', name: 'wrapper', version: '0.0.0', dependencies });
  const folder = await mkdtemp(join(stack.home, 'wrapper-'));
  await writeFile(join(folder, 'Chart.yaml'), chart);
  await stack.sandbox.helm(['dependency', 'update', folder]);
  await it.deploy({
    [FILE]: it.application({ source: { repoURL: it.url, path: 'chart', targetRevision: 'HEAD' } }),
    'chart/Chart.yaml': chart,
    'chart/Chart.lock': await readFile(join(folder, 'Chart.lock'), 'utf8'),
    'chart/values.yaml': { store: { enabled: true, db: true } },
  });
  const via = it.via({ file: 'chart/Chart.yaml' });
  await it.start(via);
  expect(await it.halted()).toMatch(/2\.0\.0 .* drops StatefulSet store-db, which Argo CD deletes.*Prune=false/);
  expect(await it.committed()).toEqual([]);

  await it.start({ ...via, accept: ['StatefulSet/store-db'] });
  await it.control('retry');
  await it.succeeded();
  expect(await it.committed()).toEqual(['1.1.0', '2.0.0']);
  expect(await it.repository.read('chart/Chart.lock')).toContain('version: 2.0.0');
  expect((await it.configMap()).version).toBe('2.0.0');
  expect(await it.get('StatefulSet', 'store-db').then((set) => !set || !!set.metadata.deletionTimestamp)).toBe(true);
});

test.concurrent("an ApplicationSet's member in another cluster is upgraded from the hub, and no other", async () => {
  const it = managed('fleet');
  const elements = ['edge', 'in-cluster'].map((cluster) => ({ cluster, version: '1.0.0' }));
  const { spec } = it.application({
    source: it.chart('{{.version}}', { helm: { releaseName: 'fleet' } }),
    destination: { name: '{{.cluster}}', namespace: 'fleet' },
    syncPolicy: AUTOMATED,
  });
  const template = { metadata: { name: 'fleet-{{.cluster}}' }, spec };
  const set = argoObject('ApplicationSet', 'fleet', {
    goTemplate: true,
    generators: [{ list: { elements } }],
    template,
  });
  await edge.apply(namespace('fleet'));
  await it.deploy({ [FILE]: set }, { names: ['fleet-edge', 'fleet-in-cluster'] });

  const via = (application) => it.via({}, { application, context: 'hub' });
  const refusals = await Promise.all([
    it.refusal('fleet-hub', via('fleet-edge')),
    it.refusal('fleet-local', via('fleet-in-cluster'), { context: 'edge' }),
  ]);
  expect(refusals).toEqual([
    expect.stringMatching(/deploys to edge, which is not this plan's cluster.*tracking id/),
    expect.stringMatching(/deploys to in-cluster, which is not this plan's cluster/),
  ]);
  await stack.start('fleet', { context: 'edge', steps: [it.step(via('fleet-edge'))] });
  await it.succeeded();
  expect((await edge.get('ConfigMap', 'fleet/fleet')).data.version).toBe('1.1.0');
  expect((await it.configMap()).version).toBe('1.0.0');
  expect(await it.repository.read(FILE)).toBe(stringify(set).replace('1.0.0', '1.1.0'));
});

test.concurrent('members that share a version are one step, and values out of reach leave it unchecked', async () => {
  const it = managed('shared');
  const values = await new Repository(join(stack.home, 'shared-values')).create({ 'values.yaml': 'size: large' });
  const chart = it.chart('1.0.0', { helm: { valueFiles: ['$values/values.yaml'] } });
  const { spec } = it.application({ sources: [chart, { repoURL: `file://${values.url}`, ref: 'values' }] });
  const [names, template] = [['shared', 'shared-too'], { metadata: { name: '{{name}}' }, spec }];
  const generators = [{ list: { elements: names.map((name) => ({ name })) } }];
  await it.deploy({ [FILE]: argoObject('ApplicationSet', 'shared', { generators, template }) }, { names });
  await it.start(it.via());
  expect(await it.halted()).toMatch(/shared\/shared-too.*alsoUpgrades/);

  await it.start(it.via({}, {}, { alsoUpgrades: ['shared/shared-too'] }));
  await it.control('retry');
  await it.succeeded();
  expect(stack.log).toMatch(
    /shared-too were not rendered, so they are unchecked for objects.*cannot read the value file \$values/,
  );
  expect((await it.get('ConfigMap', 'shared-too')).data.version).toBe('1.1.0');
  expect(await it.committed()).toEqual(['1.1.0']);
});

(isReal ? test.concurrent : test.skip).each(['chart', 'path'])('a chart in a registry, named by %s', async (key) => {
  const it = managed(`oci-${key}`, []);
  const folder = await mkdtemp(join(stack.home, 'registry-'));
  const registry = await startRegistry(await findRegistry(), folder);
  try {
    for (const version of ['1.0.0', '1.1.0']) {
      await writeFile(join(folder, 'chart.tgz'), packageChart({ name: it.name, version, ...CONFIG_ONLY }));
      const args = ['push', '--plain-http', join(folder, 'chart.tgz'), `oci://${registry.host}/charts`];
      await execa('helm', args, { env: stack.sandbox.env });
    }
    const [source, settings] =
      key === 'chart'
        ? [
            { repoURL: `${registry.host}/charts`, chart: it.name },
            { type: 'helm', enableOCI: 'true', name: key },
          ]
        : [{ repoURL: `oci://${registry.host}/charts/${it.name}`, path: '.' }, { type: 'oci' }];
    await stack.sandbox.apply(
      secret(it.name, 'repository', { url: source.repoURL, insecureOCIForceHttp: 'true', ...settings }),
    );
    await it.deploy({
      [FILE]: it.application({ source: { ...source, targetRevision: '1.0.0' }, syncPolicy: undefined }),
    });
    await it.walk({ ...it.via(), repository: `oci://${registry.host}/charts`, plainHttp: true });
    expect((await it.configMap()).version).toBe('1.1.0');
  } finally {
    await registry.stop();
  }
});
