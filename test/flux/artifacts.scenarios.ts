// Manifests and charts that reach Flux through an ExternalArtifact.
import { expect, test } from '@jest/globals';
import { parse } from 'yaml';
import { eventually } from '../support/eventually.js';
import { controllers, managed, stack, yamlOf } from './fixture.js';
import { fluxObject, holds, REQUESTED } from './objects.js';

// The real Flux has ArtifactGenerators only if its folder holds source-watcher.
const scenario = controllers.hasGenerators ? test.concurrent : test.skip;
const generatorOf = (name: string, artifact: string, sources: object[], copy: object[]) =>
  fluxObject('ArtifactGenerator', name, artifact, { sources, artifacts: [{ name: artifact, copy }] });

scenario('with source-watcher: a hop follows ExternalArtifacts to their Git and chart sources', async () => {
  const name = 'generated';
  const it = await managed(name).pushCharts();
  const file = 'apps/base/release.yaml';
  const chart = generatorOf(
    name,
    'chart',
    [{ alias: 'oci', kind: 'OCIRepository', name }],
    [{ from: '@oci/', to: '@artifact/' }],
  );
  const release = it.helmRelease('', { chartRef: { kind: 'ExternalArtifact', name: 'chart' } });
  const manifests = generatorOf(
    name,
    'manifests',
    [{ alias: 'repo', kind: 'GitRepository', name }],
    ['base', 'staging'].map((folder) => ({ from: `@repo/apps/${folder}/**`, to: `@artifact/${folder}/` })),
  );
  await it.apply(manifests);
  await it.deployFiles(
    {
      [file]: yamlOf(it.ociRepository('1.0.0'), chart, release),
      'apps/base/kustomization.yaml': yamlOf({ resources: ['release.yaml'] }),
      'apps/staging/kustomization.yaml': yamlOf({ resources: ['../base'] }),
    },
    { kustomization: { path: './staging', sourceRef: { kind: 'ExternalArtifact', name: 'manifests' } } },
  );
  const flux = (...args) => stack.cli(['flux', ...args, '-n', name]);
  await it.setSuspended('GitRepository', true);
  await flux('suspend', 'artifactgenerator/chart', '-m', 'new layout', '--by', 'on-call');
  await it.start(it.via({ file }));
  await stack.untilReason(name, 'suspension', /GitRepository generated\/generated is suspended/);
  expect(await stack.untilReason(name, 'suspension', /ArtifactGenerator/)).toMatchObject({
    message: 'ArtifactGenerator generated/chart is suspended by on-call: new layout',
    clear: 'tidegate flux resume artifactgenerator/chart -n generated',
  });
  expect(await it.committed()).toEqual([]);

  const { url } = (await it.flux.get('GitRepository')).spec;
  await it.flux.patch('GitRepository', { spec: { suspend: false, url: `${stack.sandbox.charts.url}/moved.git` } });
  await eventually(async () => !holds(await it.flux.get('GitRepository'), 'Ready'));
  await flux('resume', 'ag/chart');
  await stack.untilReason(name, 'health', /is still at 1\.0\.0.*; GitRepository generated\/generated is not Ready/);

  await it.flux.patch('GitRepository', { spec: { url } });
  await it.succeeded();
  expect((await it.configMap()).version).toMatch(/^1\.1\.0\+/);
  expect(parse((await it.repository.read(file)).split('---')[0]).spec.ref).toEqual({ tag: '1.1.0' });
  for (const generator of ['manifests', 'chart']) {
    expect((await it.flux.get('ArtifactGenerator', generator)).metadata.annotations).toEqual({
      [REQUESTED]: expect.any(String),
    });
  }
});
