import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { chainOf, upstreamOf } from '../../src/activities/gitops/flux/chain.js';
import { listFlux } from '../../src/adapters/flux/objects.js';
import { originOf } from '../../src/rules/flux/artifacts.js';
import { fluxOriginOf } from '../../src/setup/flux-origin.js';
import { API_VERSIONS, fluxObject } from './objects.js';

/** The part of the Kubernetes client by which Flux's objects are read. */
function clusterOf(objects) {
  const ofKind = ({ kind }) => objects.filter((it) => it.kind === kind);
  return {
    transport: { json: async () => ({ versions: [{ groupVersion: 'any/v1' }] }) },
    discover: async ({ kind }) => ({ kind }),
    list: async (resource) => ofKind(resource),
    get: async (resource, { name }) => ofKind(resource).find(({ metadata }) => metadata.name === name),
  };
}

function object(kind: string, name: string, spec = {}, metadata = {}) {
  return { ...fluxObject(kind, 'ops', name, spec), metadata: { name, namespace: 'ops', ...metadata } };
}

const artifact = (name: string, labels = {}) =>
  object('ExternalArtifact', name, { sourceRef: { kind: 'ArtifactGenerator', name: 'all' } }, { labels });
const applied = {
  labels: { 'kustomize.toolkit.fluxcd.io/name': 'shop', 'kustomize.toolkit.fluxcd.io/namespace': 'ops' },
  annotations: { 'config.kubernetes.io/origin': 'path: ../base/chart.yaml\n' },
};
const OBJECTS = [
  object('GitRepository', 'fleet', { url: 'https://example.com/fleet.git', ref: { branch: 'live' } }),
  object('GitRepository', 'other', { url: 'https://example.com/other.git' }),
  object('OCIRepository', 'values', { url: 'oci://example.com/values', ref: { tag: '7.0.0' } }),
  object('OCIRepository', 'shop', { url: 'oci://example.com/charts/shop', ref: { tag: '1.0.0' } }, applied),
  object('ArtifactGenerator', 'all', {
    sources: [
      ...['fleet', 'other'].map((name) => ({ alias: name, kind: 'GitRepository', name })),
      ...['values', 'shop'].map((name) => ({ alias: name, kind: 'OCIRepository', name })),
    ],
    artifacts: [
      { name: 'unrelated', copy: [{ from: '@other/**', to: '@artifact/' }] },
      { name: 'app-{app}', copy: [{ from: '@fleet/apps/{app}/**', to: '@artifact/' }] },
      { name: 'chart', copy: ['@values/', '@shop/'].map((from) => ({ from, to: '@artifact/' })) },
    ],
  }),
  artifact('app-shop', { app: 'shop' }),
  artifact('chart'),
  object('Kustomization', 'shop', { path: './staging', sourceRef: { kind: 'ExternalArtifact', name: 'app-shop' } }),
  {
    ...object('HelmRelease', 'shop', { chartRef: { kind: 'ExternalArtifact', name: 'chart' } }),
    status: { lastAttemptedRevision: '1.0.0+0123456789ab' },
  },
];

async function chainIn(objects) {
  const cluster = clusterOf(objects);
  return chainOf(cluster, (await listFlux(cluster, 'HelmRelease'))[0]);
}
const namesOf = (objects) => objects.map(({ kind, name }) => `${kind}/${name}`);

test('the chain has the sources that its artifacts are made of, each before its reader, and no others', async () => {
  const chain = await chainIn(OBJECTS);
  expect(namesOf([chain.versionOwner, ...chain.appliers])).toEqual([
    'OCIRepository/shop',
    'GitRepository/fleet',
    'ArtifactGenerator/all',
    'ExternalArtifact/app-shop',
    'Kustomization/shop',
  ]);
  expect(namesOf(chain.chartSources)).toEqual([
    'OCIRepository/values',
    'OCIRepository/shop',
    'ArtifactGenerator/all',
    'ExternalArtifact/chart',
  ]);
});

test("the chain ends at another controller's object, and at a cycle", async () => {
  const release = object('HelmRelease', 'shop', { chartRef: { kind: 'ExternalArtifact', name: 'chart' } });
  for (const kind of ['Resource', 'ExternalArtifact']) {
    const chain = await chainIn([release, object('ExternalArtifact', 'chart', { sourceRef: { kind, name: 'chart' } })]);
    expect(namesOf([chain.versionOwner, ...upstreamOf(chain)])).toEqual(['HelmRelease/shop', 'ExternalArtifact/chart']);
  }
  await expect(chainIn([release])).rejects.toThrow('HelmRelease ops/shop names a chartRef that does not exist');
});

test('init finds the chart, the repository and the file behind ExternalArtifacts', async () => {
  const lists = await Promise.all(Object.keys(API_VERSIONS).map((kind) => listFlux(clusterOf(OBJECTS), kind)));
  expect(fluxOriginOf({ namespace: 'ops', name: 'shop' }, lists.flat())).toMatchObject({
    declared: '1.0.0',
    location: { url: 'oci://example.com/charts', chart: 'shop' },
    git: {
      url: 'https://example.com/fleet.git',
      branch: 'live',
      folder: 'apps/shop/staging',
      file: 'apps/shop/base/chart.yaml',
    },
  });
});

test.each([
  ['./staging', 'apps/staging'],
  ['staging/../base/a.yaml', 'apps/base/a.yaml'],
  ['lib/crds/a.yaml', 'vendor/crds/a.yaml'],
  ['staging/b.yaml', 'patches/a.yaml'],
  ['flat/a.yaml', 'later/a.yaml'],
  ['stagings', undefined],
  ['.', undefined],
])('%s in the artifact is %s in the source', (path, origin) => {
  const copies = [
    ['patches/a.yaml', 'staging/b.yaml'],
    ['apps/base/**', 'base/'],
    ['apps/staging/**', 'staging/'],
    ['vendor/crds/', 'lib/'],
    ['earlier/*.yaml', 'flat/'],
    ['later/*.yaml', 'flat/'],
  ];
  expect(
    originOf(
      path,
      copies.map(([from, to]) => ({ from, to })),
    )?.path,
  ).toBe(origin);
});

test("a copy of a folder's contents keeps each path inside it", () => {
  const path = fc.array(fc.constantFrom('a', 'b', 'c.d'), { minLength: 1, maxLength: 3 }).map((it) => it.join('/'));
  const property = fc.property(path, path, path, (from, to, inner) => {
    expect(originOf(`${to}/${inner}`, [{ from: `${from}/**`, to: `${to}/` }]).path).toBe(`${from}/${inner}`);
  });
  fc.assert(property, { seed: 1 });
});
