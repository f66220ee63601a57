// Which renderings are reused, with the real helm. test/preflight/reuse.scenarios.ts has those against a cluster.
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { LiveRelease } from '../../src/activities/release/live-release.js';
import { Lookahead } from '../../src/activities/release/preflight/lookahead.js';
import { renderEarly, renderHop } from '../../src/activities/release/preflight/rendering-cache.js';
import { Archives } from '../../src/adapters/charts/archives.js';
import { Chart, packChart } from '../../src/adapters/charts/contents.js';
import { objectsIn } from '../../src/adapters/helm/manifest.js';
import { pinnedProgram } from '../../src/adapters/programs/index.js';
import { readsLiveState } from '../../src/rules/release/rendering.js';

/** No two renderings of it are alike. */
const RANDOM = '{apiVersion: v1, kind: ConfigMap, metadata: {name: "x{{ randAlpha 30 }}"}}';
const SERVED = { kubeVersion: 'v1.34.0', apiVersions: ['v1', 'v1/Pod'] };
let home, deps, chart;

beforeAll(async () => {
  home = await mkdtemp(join(tmpdir(), 'tidegate-rendering-'));
  deps = { home, env: { HOME: home, PATH: dirname(await pinnedProgram('helm')) } };
  chart = await chartOf({ 'templates/a.yaml': RANDOM });
});
afterAll(() => rm(home, { recursive: true, force: true }));

async function chartOf(texts: Record<string, string>) {
  const all = Object.entries({ 'Chart.yaml': '{apiVersion: v2, name: shop, version: 1.0.0}', ...texts });
  const archive = await packChart(new Map(all.map(([name, text]) => [name, Buffer.from(text)])));
  return Chart.read(await new Archives(home, 'tgz').keep(archive), 'the chart');
}

/** `helm template` connects to nothing. */
function releaseOf({ spec = {}, context = 'one' } = {}) {
  const cluster = { context, server: 'https://cluster.invalid', kubeconfigFiles: ['/dev/null'] };
  return new LiveRelease(deps, cluster, { name: 'shop', namespace: 'shop', ...spec });
}

function inputsOf({ request = {}, served = SERVED } = {}) {
  const rest = { secrets: [], capabilities: SERVED, isUpgrade: true, isUpgradable: true };
  return { request: { chart, values: { a: 1, b: 2 }, ...rest, ...request }, likeness: 'same', served };
}

async function rendered(change = {}) {
  const { manifest } = await renderHop(releaseOf(change), inputsOf(change));
  expect(manifest).toContain('ConfigMap');
  return manifest;
}

test('a rendering is reused for the same inputs, in whatever order Helm has stored the values', async () => {
  expect(await rendered({ request: { values: { b: 2, a: 1 } } })).toBe(await rendered());
});

test.each([
  ['a value', { request: { values: { a: 1, b: 3 } } }],
  ['a float to an integer', { request: { values: { a: 1, b: 2n } } }],
  ['the coming Kubernetes', { request: { capabilities: { ...SERVED, kubeVersion: 'v1.35.0' } } }],
  ['the served APIs', { served: { ...SERVED, apiVersions: ['v1', 'v1/Pod', 'example.com/v1'] } }],
  ['an API that does not answer', { served: { ...SERVED, stale: ['metrics.k8s.io/v1beta1'] } }],
  ['an upgrade to an install', { request: { isUpgrade: false } }],
  ["the release's name", { spec: { name: 'other' } }],
  ['its namespace', { spec: { namespace: 'other' } }],
  ['its cluster', { context: 'two' }],
])('a change of %s renders again', async (_, change) => {
  const before = await rendered();
  expect(await rendered(change)).not.toBe(before);
});

test('a chart that is published again under its version renders again', async () => {
  const before = await rendered();
  const other = await chartOf({ 'templates/a.yaml': RANDOM, 'README.md': 'new' });
  expect(await rendered({ request: { chart: other } })).not.toBe(before);
});

test('an early rendering counts only if its guess was right, and a post-renderer is never run early', async () => {
  const early = await renderEarly(releaseOf(), inputsOf({ request: { values: { guess: true } } }));
  expect(early.rendering.manifest).toContain('ConfigMap');
  expect((await renderHop(releaseOf(), inputsOf(), early)).manifest).not.toBe(early.rendering.manifest);
  const withCommand = releaseOf({ spec: { postRenderer: ['cat'] } });
  expect(await renderEarly(withCommand, inputsOf())).toBeUndefined();
});

test.each([
  [false, {}],
  [false, { 'templates/b.yaml': '{{ .Release.Name }}' }],
  [true, { 'templates/b.yaml': '{{ .Release.Revision }}' }],
  [true, { 'templates/b.yaml': '{{ toJson .Release }}' }],
  [true, { 'values.yaml': 'text: \'{{ lookup "v1" "Secret" "a" "b" }}\'' }],
  [true, { 'charts/db/files/init.sql': '{{ "b" | lookup "v1" "Secret" "a" }}' }],
])('whether a chart that is rendered online reads live state is %s with %j', async (expected, files) => {
  const online = await chartOf({ 'templates/a.yaml': '{{ .Capabilities.APIVersions }}', ...files });
  expect(readsLiveState(online, {})).toBe(expected);
});

test('a `lookup` is found anywhere in the values', () => {
  const online = { readsCluster: true, mentions: () => false };
  const bury = (inner, step) => (step === null ? [1, inner] : { [step]: inner });
  const property = fc.property(fc.array(fc.option(fc.string())), (path) =>
    readsLiveState(online, { top: path.reduce(bury, '{{ lookup "v1" "Secret" "a" "b" }}') }),
  );
  fc.assert(property, { seed: 1 });
});

test("a hop's error waits for its turn, and only a few hops are prepared ahead", async () => {
  const hops = Array.from({ length: 20 }, (_, n) => ({ version: `1.${n}.0` }));
  const started = [];
  const lookahead = new Lookahead(async (hop) => {
    started.push(hop);
    if (hop === hops[1]) throw new Error('gone');
    return hop.version;
  });
  lookahead.begin(hops);
  expect(await lookahead.take(hops[0])).toBe('1.0.0');
  await expect(lookahead.take(hops[1])).rejects.toThrow('gone');
  expect(started.length).toBeLessThanOrEqual(7);
});

test('a reader that changes an object does not change it for the next', () => {
  const manifest = '{apiVersion: v1, kind: ConfigMap, metadata: {name: kept}}';
  objectsIn(manifest)[0].metadata.name = 'changed';
  expect(objectsIn(manifest)[0].metadata.name).toBe('kept');
});
