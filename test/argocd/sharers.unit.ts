import { expect, test } from '@jest/globals';
import { stringify } from 'yaml';
import { DeployedChart } from '../../src/activities/gitops/argocd/deployed-chart.js';
import { findSharers, holderOf } from '../../src/activities/gitops/argocd/sharers.js';
import { applicationAt, CHART, edited } from './applications.js';

const URL = 'https://example.com/ops/fleet.git';

/** What else the first Application's version moves, as `namespace/name`, with `?` for what cannot be awaited. */
async function sharers(applications, file: string, text: string, { set = undefined, folder = undefined } = {}) {
  const [application] = applications;
  const files = { git: { url: URL, file }, head: async () => Buffer.from(text) };
  const chart = new DeployedChart({ releaseName: 'shop', chart: 'shop', folder }, 'shop', files);
  const holder = folder
    ? { kind: 'Chart', name: 'shop', field: 'dependencies.shop.version' }
    : holderOf(application, chart.sourceIn(application), set);
  const found = await findSharers({ list: async () => applications }, { own: { application }, set }, chart, holder);
  return found.map((it) => `${it.namespace}/${it.name}${it.isAwaitable ? '' : '?'}`);
}

const at = (name, changes = {}) => edited(applicationAt('1.0.0', name), changes);

test('sources on the same anchor share a version, and those with an equal one do not', async () => {
  const sources = [CHART, { ...CHART, chart: 'crds' }, { ...CHART, chart: 'tools' }];
  const text = `kind: Application
metadata: {name: shop}
spec:
  sources:
    - {chart: shop, targetRevision: &v 1.0.0}
    - {chart: crds, targetRevision: *v}
    - {chart: tools, targetRevision: 1.0.0}
---
kind: Application
metadata: {name: web}
spec: {source: {targetRevision: 1.0.0}}
`;
  expect(await sharers([at('shop', { 'spec.sources': sources }), at('web')], 'a.yaml', text)).toEqual([
    'shop/shop-crds',
  ]);
});

test.each([
  ['1.0.0', ['web/web', 'far/far?']],
  ['{{v}}', []],
])("an ApplicationSet's members with %s for a version share it with %j", async (targetRevision, expected) => {
  const names = ['shop', 'web', 'far'];
  const template = { metadata: { name: '{{name}}' }, spec: { source: { ...CHART, targetRevision } } };
  const generators = [{ list: { elements: names.map((name) => ({ name, v: '1.0.0' })) } }];
  const set = { kind: 'ApplicationSet', metadata: { name: 'all' }, spec: { generators, template } };
  const members = names.map((name) =>
    at(name, { 'metadata.ownerReferences': [{ kind: 'ApplicationSet', name: 'all' }] }),
  );
  members[2].spec.destination.server = 'https://far.example.com';
  expect(await sharers([...members, at('lone')], 'a.yaml', stringify(set), { set })).toEqual(expected);
});

test('Applications of the same umbrella on the same branch share its dependencies', async () => {
  const of = (name, more = {}) =>
    at(name, { 'spec.source': { repoURL: URL, path: 'u', targetRevision: 'main', ...more } });
  const applications = [
    of('shop'),
    of('twin', { repoURL: 'git@example.com:ops/fleet', path: './u/', targetRevision: 'HEAD' }),
    of('branch', { targetRevision: 'prod' }),
    of('folder', { path: 'v' }),
  ];
  const text = 'dependencies:\n- {name: shop, version: 1.0.0}\n- {name: redis, version: 1.0.0}\n';
  expect(await sharers(applications, 'u/Chart.yaml', text, { folder: 'u' })).toEqual(['twin/twin-shop']);
});
