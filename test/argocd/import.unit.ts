import { expect, test } from '@jest/globals';
import { stringify } from 'yaml';
import { GIT, imported } from './imported.js';

const LOCAL = { server: 'https://kubernetes.default.svc', namespace: 'shop' };
const CHART = { repoURL: 'https://charts.example.com/', chart: 'shop', targetRevision: '1.2.3' };
const object = (kind, name, spec, metadata = {}) =>
  stringify({ apiVersion: 'argoproj.io/v1alpha1', kind, metadata: { name, ...metadata }, spec });
const application = (name, spec, metadata = {}) =>
  object('Application', name, { destination: LOCAL, ...spec }, metadata);
const set = (generators, spec, name = '{{name}}') =>
  object('ApplicationSet', 'all', {
    generators,
    template: { metadata: { name }, spec: { destination: LOCAL, ...spec } },
  });
const umbrella = (...dependencies) => stringify({ apiVersion: 'v2', name: 'u', version: '0.0.0', dependencies });
const dependency = (name, more = {}) => ({ name, version: '2.0.0', repository: 'https://charts.example.com', ...more });

test.each([
  [CHART, 'https://charts.example.com'],
  [{ ...CHART, repoURL: 'registry.example.com:5000/a', chart: 'b/shop' }, 'oci://registry.example.com:5000/a/b'],
  [
    { repoURL: 'oci://registry.example.com/a/shop', path: '.', targetRevision: '1.2.3' },
    'oci://registry.example.com/a',
  ],
])('the source %j is a step', (source, repository) => {
  const { steps, warnings } = imported({ 'a.yaml': application('web', { source }) });
  expect(steps).toMatchObject([
    { title: 'web', name: 'web', in: 'shop', repository, chart: 'shop', application: 'web' },
  ]);
  expect(steps[0].spot()).toMatchObject({ field: 'spec.source.targetRevision', value: '1.2.3' });
  expect(warnings).toBe('');
});

test('each chart of several sources is a step, and waves give the order', () => {
  const wave = (number) => ({ annotations: { 'argocd.argoproj.io/sync-wave': number }, namespace: 'gitops' });
  const sources = [
    { repoURL: GIT, ref: 'values' },
    { ...CHART, helm: { releaseName: 'a' } },
    { ...CHART, targetRevision: '1.0.0', helm: { releaseName: 'b' } },
    { ...CHART, chart: 'crds', targetRevision: '3.0.0' },
  ];
  const { steps } = imported({
    'a.yaml': application('late', { source: CHART }, wave('10')),
    'b.yaml': application('many', { sources, source: CHART }, wave('2')),
    'c.yaml': application('early', { source: CHART }, wave('-1')),
  });
  expect(steps.map((it) => [it.title, it.name, it.field, it.spot().value])).toEqual([
    ['early', 'early', 'spec.source.targetRevision', '1.2.3'],
    ['many-a', 'a', 'spec.sources.1.targetRevision', '1.2.3'],
    ['many-b', 'b', 'spec.sources.2.targetRevision', '1.0.0'],
    ['many-crds', 'many', 'spec.sources.crds.targetRevision', '3.0.0'],
    ['late', 'late', 'spec.source.targetRevision', '1.2.3'],
  ]);
  expect(steps[0].via.argocd).toEqual({ application: 'early', namespace: 'gitops' });
});

test("an umbrella's dependencies are steps on the Application's branch", () => {
  const { steps, warnings } = imported({
    'a.yaml': application('web', { source: { repoURL: GIT, path: './charts/web/', targetRevision: 'prod' } }),
    'charts/web/Chart.yaml': umbrella(
      dependency('redis', { alias: 'cache', condition: 'cache.enabled' }),
      dependency('redis', { version: '3.0.0' }),
      dependency('common', { repository: 'file://../common' }),
    ),
    'charts/idle/Chart.yaml': umbrella(dependency('redis')),
  });
  expect(steps.map((it) => [it.title, it.name, it.chart, it.branch, it.file, it.spot().value])).toEqual([
    ['web-cache', 'web-cache', 'redis', 'prod', 'charts/web/Chart.yaml', '2.0.0'],
    ['web-redis', 'web-redis', 'redis', 'prod', 'charts/web/Chart.yaml', '3.0.0'],
  ]);
  expect(warnings).toMatch(/condition: it may be switched off[^]*dependencies\[2\]: it is left out/);
  expect(warnings).toMatch(/charts\/idle\/Chart.yaml.*no Application of the input deploys/);
});

test('a list generator gives the version of each element, for one cluster', () => {
  const elements = [
    { name: 'far', server: 'https://far.example.com', v: '1.0.0' },
    { name: 'near', server: LOCAL.server, v: '1.1.0' },
  ];
  const spec = { source: { ...CHART, targetRevision: '{{ .v }}' }, destination: { ...LOCAL, server: '{{.server}}' } };
  const files = { 'a.yaml': set([{ list: { elements } }], spec, 'shop-{{.name}}') };
  const { steps, warnings } = imported(files);
  expect(steps.map((it) => [it.application, it.field, it.spot().value])).toEqual([
    ['shop-near', 'spec.generators.0.list.elements.near.v', '1.1.0'],
  ]);
  expect(warnings).toMatch(/shop-far.*left out: it deploys to https:\/\/far.example.com.*--destination https:/);
  const far = imported(files, { git: GIT, destination: 'https://far.example.com' });
  expect(far.steps.map(({ field }) => field)).toEqual(['spec.generators.0.list.elements.far.v']);
  expect(() => imported(files, { git: GIT, destination: 'near' })).toThrow(/Name one of: https:.*, in-cluster\.$/);
});

test('matrix, merge, selectors and the templates of generators are followed to the version', () => {
  const list = (...elements) => ({ list: { elements } });
  const own = { spec: { source: { targetRevision: '4.0.0', chart: '' } } };
  const generators = [
    { matrix: { generators: [{ clusters: {} }, list({ id: 'a', v: '1.0.0' })] } },
    {
      merge: {
        mergeKeys: ['id'],
        generators: [list({ id: 'b', v: '2.0.0' }, { id: 'c', v: '2.0.0' }), list({ id: 'c', v: '3.0.0' })],
      },
    },
    { list: { elements: [{ id: 'd' }, { id: 'e' }], template: own }, selector: { matchLabels: { id: 'd' } } },
  ];
  const { steps } = imported({
    'a.yaml': set(generators, { source: { ...CHART, targetRevision: '{{v}}' } }, '{{id}}'),
  });
  expect(steps.map((it) => [it.application, it.chart, it.version, it.spot().value].join())).toEqual([
    'a,shop,1.0.0,1.0.0',
    'b,shop,2.0.0,2.0.0',
    'c,shop,3.0.0,3.0.0',
    'd,shop,4.0.0,4.0.0',
  ]);
});

test('a Git generator makes an Application of each folder', () => {
  const directories = [{ path: 'apps/*' }, { path: 'apps/old', exclude: true }];
  const spec = {
    source: { repoURL: GIT, path: '{{path}}' },
    destination: { name: 'in-cluster', namespace: '{{path[1]}}' },
  };
  const chart = umbrella(dependency('redis'));
  const { steps } = imported({
    'a.yaml': set([{ git: { repoURL: GIT, directories } }], spec, '{{path.basename}}'),
    'apps/web/Chart.yaml': chart,
    'apps/old/Chart.yaml': chart,
  });
  expect(steps).toMatchObject([{ application: 'web', in: 'web', file: 'apps/web/Chart.yaml' }]);
});

test('what only the cluster knows is taken from its Applications, and edited in the checkout', () => {
  const clusters = (env, v) => ({ clusters: { selector: { matchLabels: { env } }, values: { v } } });
  const source = { ...CHART, targetRevision: '{{values.v}}' };
  const files = { 'a.yaml': set([clusters('test', '2.0.0'), clusters('prod', '1.2.3')], { source }) };
  expect(imported(files)).toMatchObject({ steps: [], warnings: expect.stringMatching(/clusters.*kubectl get/) });
  const stdin = application('prod', { source: CHART }, { ownerReferences: [{ kind: 'ApplicationSet', name: 'all' }] });
  expect(imported({ ...files, stdin })).toMatchObject({
    steps: [{ application: 'prod', file: 'a.yaml', field: 'spec.generators.1.clusters.values.v' }],
    warnings: '',
  });
  expect(imported({ stdin }).warnings).toMatch(/ApplicationSet all makes it, and is missing/);
});

test.each([
  [{ source: { repoURL: GIT, path: 'chart', targetRevision: 'v1.2.3' } }, /left out: it is at a Git tag/],
  [{ source: { repoURL: GIT, path: 'x', kustomize: {} } }, /left out: Helm does not render it/],
  [{ source: { repoURL: 'https://example.com/a/b', path: 'x' } }, /left out: .*another Git repository/],
  [{ source: { repoURL: 'oci://r.example.com/a/b', targetRevision: 'sha256:00' } }, /left out: a digest/],
  [{ source: { ...CHART, targetRevision: 'latest' } }, /left out: .*version/],
  [{ sourceHydrator: {} }, /left out: a sourceHydrator/],
  [{ source: { ...CHART, targetRevision: '1.x' } }, /Argo CD follows "1.x" by itself/],
  [{ source: CHART, destination: { name: 'far', namespace: 'a' } }, /this plan is for far.*via.argocd.context/],
])('%j is named', (spec, warning) => {
  expect(imported({ 'a.yaml': application('web', spec) }).warnings).toMatch(warning);
});

test('without --git there is no step', () => {
  const { steps, warnings } = imported({ 'a.yaml': application('web', { source: CHART }) }, {});
  expect([steps, warnings]).toEqual([[], expect.stringContaining('Add --git URL')]);
});

test("in an app of apps, the parents' waves come first", () => {
  const wave = (number) => ({ annotations: { 'argocd.argoproj.io/sync-wave': number } });
  const parent = (path, number) => application(path, { source: { repoURL: GIT, path } }, wave(number));
  const { steps } = imported({
    'apps/shop.yaml': application('shop', { source: CHART }, wave('-5')),
    'infra/late.yaml': application('late', { source: CHART }, wave('3')),
    'infra/early.yaml': application('early', { source: CHART }),
    'root/apps.yaml': parent('apps', '1'),
    'root/infra.yaml': parent('infra', '-1'),
  });
  expect(steps.map(({ title }) => title)).toEqual(['early', 'late', 'shop']);
});
