import { describe, expect, test } from '@jest/globals';
import { once } from 'node:events';
import { symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join, relative } from 'node:path';
import { reachOf } from '../../src/activities/gitops/git/reach.js';
import { withBranch } from '../../src/adapters/git/branch.js';
import { findVersion } from '../../src/rules/git/version-edit.js';
import { application, applies, bootstrapped, bySource, CHARTS, configMap, git } from './manifests.js';
import { ociSource, pinned, release, secret, textOf, URL, useCheckouts } from './manifests.js';

const checkout = useCheckouts();
const SHOP = { namespace: 'shop', name: 'shop' };
const NOTHING = { releases: [], elsewhere: [], unchecked: [] };

/** What writing 2.0.0 to a file of a committed checkout would do. */
function reach(root: string, file: string, given: Record<string, unknown> = {}) {
  const { field, ...rest } = given as { field?: string };
  const query = { holder: { kind: 'HelmRelease', ...SHOP }, release: SHOP, appliedFrom: [], env: process.env, ...rest };
  git(root, 'add', '.');
  git(root, 'commit', '--quiet', '--allow-empty', '--message=Add the manifests');
  return withBranch({ url: `file://${root}`, file }, { env: process.env }, async (branch) => {
    const head = await branch.head();
    const content = findVersion(head.content, { file, field, holder: query.holder }).replacedBy('2.0.0');
    return reachOf(branch, head.commit, { ...query, edit: { file, content }, version: '2.0.0', url: URL });
  });
}

describe('a base with two overlays, of which one has its own version', () => {
  const OVERLAYS = {
    'base/shop.yaml': release('shop/shop', '1.0.0'),
    'base/kustomization.yaml': { resources: ['shop.yaml'] },
    'live/kustomization.yaml': { resources: ['../base'] },
    'trial/kustomization.yaml': { resources: ['../base'], patches: [{ path: 'pin.yaml' }] },
    'trial/pin.yaml': pinned('shop/shop', '1.0.0'),
  };
  const CLUSTERS = {
    ...OVERLAYS,
    ...bootstrapped('clusters/a'),
    ...bootstrapped('clusters/b'),
    'clusters/a/apps.yaml': applies('apps', './trial'),
    'clusters/b/apps.yaml': applies('apps', './live'),
  };
  const overriddenAt = { file: 'trial/pin.yaml', field: 'spec.chart.spec.version' };

  test.each([
    [OVERLAYS, 'base/shop.yaml', ['./trial'], { overriddenAt, elsewhere: ['live'] }],
    [OVERLAYS, 'base/shop.yaml', ['./live', './not/in/git'], {}],
    [OVERLAYS, 'trial/pin.yaml', [], {}],
    [OVERLAYS, 'base/shop.yaml', [], { elsewhere: ['live'], unchecked: [expect.stringContaining('live, trial')] }],
    [CLUSTERS, 'base/shop.yaml', ['./trial', './clusters/a'], { overriddenAt, elsewhere: ['clusters/b'] }],
    [CLUSTERS, 'base/shop.yaml', ['live'], {}],
    [
      CLUSTERS,
      'trial/pin.yaml',
      ['./live', 'clusters/b/'],
      { overriddenAt: { ...overriddenAt, file: 'base/shop.yaml' }, elsewhere: ['clusters/a'] },
    ],
  ])('case %#', async (files, file, appliedFrom, expected) => {
    expect(await reach(checkout(files), file, { appliedFrom })).toEqual({ ...NOTHING, ...expected });
  });
});

test("a Kustomization's inline patch wins, and its field tells it from its neighbour's", async () => {
  const patched = (name: string) =>
    applies(name, `./${name}`, { patches: [{ patch: textOf(pinned(`${name}/${name}`, '1.0.0')) }] });
  const root = checkout({
    ...bootstrapped('home'),
    'home/apps.yaml': [patched('blog'), patched('shop')],
    'blog/blog.yaml': release('blog/blog', '1.0.0'),
    'shop/shop.yaml': release('shop/shop', '1.0.0'),
  });
  const appliedFrom = ['./shop', './home'];
  const field = 'Kustomization.shop.spec.patches.0.patch.spec.chart.spec.version';
  expect((await reach(root, 'shop/shop.yaml', { appliedFrom })).overriddenAt).toEqual({
    file: 'home/apps.yaml',
    field,
  });
  expect(await reach(root, 'home/apps.yaml', { appliedFrom, field })).toEqual(NOTHING);
});

test('a variable and a component feed other releases, by their Helm names', async () => {
  const postBuild = { substituteFrom: [{ kind: 'ConfigMap', name: 'versions' }] };
  const components = ['../component'];
  const root = checkout({
    ...bootstrapped('home'),
    'home/versions.yaml': configMap('versions', { SHOP: '1.0.0', OTHER: '1.0.0' }),
    'home/apps.yaml': [
      applies('shop', './shop', { postBuild, components, targetNamespace: 'shop' }),
      applies('more', './more', { postBuild, components, targetNamespace: 'more' }),
    ],
    'component/kustomization.yaml': { kind: 'Component', resources: ['source.yaml'] },
    'component/source.yaml': ociSource('common', '1.0.0'),
    'shop/shop.yaml': [release('shop', '${SHOP}'), bySource('cart', 'common')],
    'more/all.yaml': [
      release('twin', 'v${SHOP:=0.1.0}', { targetNamespace: 'far' }),
      release('other', '${OTHER}'),
      bySource('mail', 'common', { releaseName: 'post' }),
    ],
  });
  const appliedFrom = ['./shop', './home'];
  expect(await reach(root, 'home/versions.yaml', { appliedFrom, field: 'data.SHOP' })).toEqual({
    ...NOTHING,
    releases: [{ namespace: 'far', name: 'far-twin' }],
  });
  const holder = { kind: 'OCIRepository', namespace: 'shop', name: 'common' };
  const cart = { appliedFrom, holder, release: { namespace: 'shop', name: 'cart' } };
  expect((await reach(root, 'component/source.yaml', cart)).releases).toEqual([{ namespace: 'more', name: 'post' }]);
});

test('a release that the live cluster puts into another namespace is not taken for a second one', async () => {
  const root = checkout({ 'app/shop.yaml': release('written/shop', '1.0.0') });
  expect(await reach(root, 'app/shop.yaml', { appliedFrom: ['app'] })).toEqual(NOTHING);
});

test('a version that a Secret may set is unchecked, and not shown', async () => {
  const postBuild = { substituteFrom: ['ConfigMap', 'Secret'].map((kind) => ({ kind, name: 'vars' })) };
  const root = checkout({
    ...bootstrapped('home'),
    'home/versions.yaml': configMap('vars', { SHOP: '1.0.0' }),
    'home/apps.yaml': [applies('shop', './shop', { postBuild }), secret('vars', { SHOP: '7.7.7' })],
    'shop/shop.yaml': release('shop/shop', '${SHOP}'),
  });
  const result = await reach(root, 'home/versions.yaml', { appliedFrom: ['shop', 'home'], field: 'data.SHOP' });
  expect(result).toEqual({ ...NOTHING, unchecked: [expect.stringMatching(/^[^7]*is secret[^7]*$/)] });
});

test('plain files need no kustomize, and an overlay says that it does', async () => {
  const env = { PATH: '', TIDEGATE_CACHE: join(checkout({ file: '' }, false), 'file') };
  const shared = [ociSource('shop/shop', '1.0.0'), bySource('shop/shop', 'shop'), bySource('blog/blog', 'shop/shop')];
  const query = { env, holder: { kind: 'OCIRepository', ...SHOP } };
  const expected = { ...NOTHING, releases: [{ namespace: 'blog', name: 'blog' }] };
  expect(await reach(checkout({ 'a/shop.yaml': shared }), 'a/shop.yaml', query)).toEqual(expected);
  const cluster = checkout({ ...bootstrapped('home'), 'home/a.yaml': applies('a', 'a'), 'a/shop.yaml': shared });
  expect(await reach(cluster, 'a/shop.yaml', { ...query, appliedFrom: ['a', 'home'] })).toEqual(expected);
  const overlay = checkout({
    'a/shop.yaml': shared,
    'a/kustomization.yaml': { resources: ['shop.yaml'], namespace: 'shop' },
  });
  expect((await reach(overlay, 'a/shop.yaml', query)).unchecked).toContainEqual(
    expect.stringMatching(/^what else a\/shop\.yaml feeds was not checked: .*Put kustomize on PATH/),
  );
});

test('what is remote, outside or a program is named and left alone, and the rest is built', async () => {
  const requests: unknown[] = [];
  const server = createServer((request, response) => response.end(String(requests.push(request.url))));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  try {
    const remote = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    const outside = join(checkout({ 'pin.yaml': pinned('shop/shop', '9.0.0') }, false), 'pin.yaml');
    const transformer = {
      apiVersion: 'builtin',
      kind: 'PatchTransformer',
      metadata: { name: 'a' },
      Path: `${remote}/c`,
    };
    const root = checkout({
      'app/shop.yaml': [CHARTS, release('shop/shop', '1.0.0')],
      'app/transformer.yaml': transformer,
      'app/kustomization.yaml': {
        resources: ['shop.yaml', `${remote}/a?token=hunter2`, '.'],
        Patches: [
          { path: `${remote}/b` },
          { path: outside },
          { path: relative('/app', outside).replace(/^/, '../../../../') },
          { path: 'link.yaml' },
          { patch: textOf(pinned('shop/of-the-remote-base', '1.0.0')) },
        ],
        transformers: ['transformer.yaml'],
        configMapGenerator: [{ name: 'a', files: [`key=${remote}/d`] }],
        helmCharts: [{ name: 'shop', repo: remote }],
      },
    });
    symlinkSync(outside, join(root, 'app/link.yaml'));
    const { unchecked, ...rest } = await reach(root, 'app/shop.yaml', { appliedFrom: ['app'] });
    expect([rest, requests]).toEqual([{ releases: [], elsewhere: [] }, []]);
    const count = (words: string) => unchecked.filter((it) => it.includes(words)).length;
    expect(['network', 'outside the repository', 'helmCharts', 'circle'].map(count)).toEqual([4, 3, 1, 1]);
    expect([unchecked.length, count('hunter2')]).toEqual([9, 0]);
  } finally {
    server.close();
  }
});

test('a build that fails is unchecked, in words that quote no patch', async () => {
  const root = checkout({
    'app/shop.yaml': release('shop/shop', '1.0.0'),
    'app/kustomization.yaml': {
      resources: ['shop.yaml'],
      patches: [{ patch: textOf(secret('db', { key: 'hunter2' })) }],
    },
  });
  const { unchecked } = await reach(root, 'app/shop.yaml', { appliedFrom: ['app'] });
  expect(unchecked).toEqual([expect.stringMatching(/^kustomize cannot build app: no .*Secret/)]);
  expect(unchecked.join()).not.toContain('hunter2');
});

test("an Application's overlays are told apart by its targetRevision", async () => {
  const patch = '- {op: replace, path: /spec/source/targetRevision, value: 1.0.0}\n';
  const root = checkout({
    'base/shop.yaml': application('shop', '1.0.0'),
    'base/kustomization.yaml': { resources: ['shop.yaml'] },
    'live/kustomization.yaml': { resources: ['../base'] },
    'trial/kustomization.yaml': { resources: ['../base'], patches: [{ path: 'pin.yaml', target: { name: 'shop' } }] },
    'trial/pin.yaml': patch,
  });
  const holder = { kind: 'Application', namespace: 'argocd', name: 'shop', field: 'spec.source.targetRevision' };
  expect(await reach(root, 'base/shop.yaml', { holder, appliedFrom: ['trial'] })).toEqual({
    ...NOTHING,
    overriddenAt: { file: 'trial/pin.yaml', field: '0.value' },
    elsewhere: ['live'],
  });
});

test('a variable that feeds values, or a release in another cluster, cannot be awaited', async () => {
  const root = checkout({
    ...bootstrapped('home'),
    'home/apps.yaml': applies('shop', './shop', { postBuild: { substitute: { SHOP: '1.0.0' } } }),
    'shop/all.yaml': [
      release('shop/shop', '${SHOP}'),
      release('shop/edge', '${SHOP}', { releaseName: 'shop', kubeConfig: { secretRef: { name: 'edge' } } }),
      release('shop/worker', '3.0.0', { values: { tag: '${SHOP}' } }),
      release('shop/apart', '1.0.0'),
    ],
  });
  const query = { appliedFrom: ['shop', 'home'], field: 'spec.postBuild.substitute.SHOP' };
  expect(await reach(root, 'home/apps.yaml', query)).toEqual({ ...NOTHING, elsewhere: ['shop/edge', 'shop/worker'] });
});

test('the other Applications that one patch sets are named', async () => {
  const root = checkout({
    'apps/all.yaml': ['shop', 'blog'].map((name) => application(name, '0.1.0')),
    'apps/version.yaml': '- {op: replace, path: /spec/source/targetRevision, value: 1.0.0}',
    'apps/kustomization.yaml': {
      resources: ['all.yaml'],
      patches: [{ path: 'version.yaml', target: { kind: 'Application' } }],
    },
  });
  const holder = { kind: 'Application', namespace: 'argocd', name: 'shop', field: 'spec.source.targetRevision' };
  const query = { holder, appliedFrom: ['apps'], field: '0.value' };
  expect(await reach(root, 'apps/version.yaml', query)).toEqual({ ...NOTHING, applications: ['blog'] });
});
