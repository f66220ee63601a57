import { afterAll, expect, test } from '@jest/globals';
import { execa } from 'execa';
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parse, parseAllDocuments } from 'yaml';
import { pinnedProgram } from '../../src/adapters/programs/index.js';
import { EVERYTHING, REQUIRED } from './values.js';

const CHART = 'deploy/chart';
const root = mkdtempSync(join(tmpdir(), 'tidegate-chart-'));
afterAll(() => rmSync(root, { recursive: true, force: true }));
const read = (file) => readFileSync(file, 'utf8');

async function render(values, { chart = CHART, helm = undefined } = {}) {
  const args = ['template', 'tidegate', chart, '--values', '-'];
  const options = { input: JSON.stringify(values), env: { KUBECONFIG: '/dev/null' } };
  const { stdout } = await execa(await pinnedProgram('helm', helm), args, options);
  const objects = parseAllDocuments(stdout)
    .map((document) => document.toJS())
    .filter(Boolean);
  return Object.fromEntries(objects.map((it) => [`${it.kind}/${it.metadata.name.replace('tidegate-', '')}`, it]));
}

/** What a container finds at the path, through its mounts. */
function fileAt(objects, component: string, path: string) {
  const { containers, volumes } = objects[`Deployment/${component}`].spec.template.spec;
  const mount = containers[0].volumeMounts.find(({ mountPath }) => path.startsWith(`${mountPath}/`));
  const { configMap, secret } = volumes.find(({ name }) => name === mount.name);
  const key = path.slice(mount.mountPath.length + 1);
  if (secret) return `${secret.secretName}: ${secret.items.find((item) => item.path === key).key}`;
  return objects[`ConfigMap/${configMap.name.replace('tidegate-', '')}`].data[key];
}

test('the policy, the keys and the plans reach the pods that need them, at the paths that those are given', async () => {
  const objects = await render(EVERYTHING);
  const containerOf = (component) => objects[`Deployment/${component}`].spec.template.spec.containers[0];
  const variable = (component, name) => containerOf(component).env.find((it) => it.name === name)?.value;
  for (const component of ['worker', 'chatops', 'codec']) {
    expect(fileAt(objects, component, variable(component, 'TIDEGATE_ENCRYPTION_KEYS_FILE'))).toBe('keys: keys');
    expect(containerOf(component).image).toMatch(/^sandbox\/tidegate:[\d.]+@sha256:a{64}$/);
  }
  expect(fileAt(objects, 'worker', variable('worker', 'TIDEGATE_POLICY'))).toBe(EVERYTHING.worker.policy);
  const { plansFolder } = parse(fileAt(objects, 'chatops', '/etc/tidegate/chat.yaml'));
  expect(fileAt(objects, 'chatops', `${plansFolder}/winter.yaml`)).toBe(EVERYTHING.chatops.plans.winter);
  expect(JSON.stringify(objects['Deployment/codec'])).not.toMatch(/TEMPORAL_|temporal-/);

  expect(read(`${CHART}/files/alerts.yaml`)).toBe(read('deploy/alerts.yaml'));
  expect(objects['PrometheusRule/worker'].spec).toEqual(parse(read('deploy/alerts.yaml')));
  const { metadata, spec } = objects['PodMonitor/worker'];
  expect(metadata.labels.release).toBe('prometheus');
  expect(spec.selector).toEqual(objects['Deployment/worker'].spec.selector);
  expect(spec.podMetricsEndpoints[0].port).toBe(containerOf('worker').ports[0].name);
  expect(objects['NetworkPolicy/codec'].spec).toMatchObject({ policyTypes: ['Ingress', 'Egress'] });
  expect(objects['NetworkPolicy/codec'].spec.egress).toBeUndefined();
});

test('a network policy with no peers admits nobody', async () => {
  const { spec } = (await render({ ...REQUIRED, networkPolicy: { enabled: true } }))['NetworkPolicy/worker'];
  expect(spec).toEqual({ podSelector: expect.anything(), policyTypes: ['Ingress'] });
});

test.each(['3.19.0', undefined])('a typo at any level is refused, by helm %s', async (helm) => {
  const typos = [];
  const MAPS_OF_ANY_KEY = /^(labels|matchLabels|annotations|podAnnotations|nodeSelector|plans)$/;
  function withTypos(value, key = '') {
    if (typeof value !== 'object' || MAPS_OF_ANY_KEY.test(key)) return value;
    if (Array.isArray(value)) return value.map((item) => withTypos(item));
    const entries = Object.entries(value).map(([name, inner]) => [name, withTypos(inner, name)]);
    typos.push(`typo${typos.length}x`);
    return { ...Object.fromEntries(entries), [typos.at(-1)]: 1 };
  }
  for (const values of [withTypos(parse(read(`${CHART}/values.yaml`))), withTypos(EVERYTHING)]) {
    const { stderr } = await render(values, { helm }).catch((error) => error);
    const given = typos.filter((typo) => JSON.stringify(values).includes(typo));
    expect(given.filter((typo) => !stderr.includes(typo))).toEqual([]);
  }
  expect(typos.length).toBeGreaterThan(60);
});

test.each([
  [{ image: { ...REQUIRED.image, digest: 'abc' } }, /digest/],
  [{ worker: { allowCommands: 'false' } }, /allowCommands/],
  [{ worker: { policy: {} } }, /policy/],
  [{ worker: { policy: 'kind: WorkerPolicy', allowCommands: true } }, /List the commands in the policy/],
  [{ networkPolicy: { enabled: true } }, /shut out .* Name its pods in networkPolicy/],
  [{ encryption: {} }, /codecServer needs encryption.keysSecret/],
  [{ chatops: { enabled: true, plans: { a: 'text' }, config: { plansFolder: '/plans' } } }, /both set. Remove one/],
])('%j is refused', async (change, message) => {
  await expect(render({ ...EVERYTHING, ...change })).rejects.toMatchObject({ stderr: expect.stringMatching(message) });
});

test('the values of 0.2.0 work as defaults, and the chart works as a subchart', async () => {
  const chart = join(root, 'charts', 'tidegate');
  cpSync(CHART, chart, { recursive: true });
  cpSync('test/deploy/values-0.2.0.yaml', join(chart, 'values.yaml'));
  const loose = { image: { ...REQUIRED.image, tag: 7 }, worker: { replicas: '1', tolerations: null } };
  const earlier = await render({ ...REQUIRED, ...loose, chatops: { enabled: true, secret: 'chat' } }, { chart });
  expect(Object.keys(earlier)).toEqual(expect.arrayContaining(['Deployment/worker', 'Deployment/chatops']));

  const dependencies = [{ name: 'tidegate', version: '*', condition: 'tidegate.enabled' }];
  writeFileSync(
    join(root, 'Chart.yaml'),
    JSON.stringify({ apiVersion: 'v2', name: 'all', version: '1.0.0', dependencies }),
  );
  const nested = await render(
    { global: { any: 'thing' }, tidegate: { ...EVERYTHING, enabled: true } },
    { chart: root },
  );
  expect(Object.keys(nested).sort()).toEqual(Object.keys(await render(EVERYTHING)).sort());
});
