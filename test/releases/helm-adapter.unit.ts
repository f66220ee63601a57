import { afterAll, expect, test } from '@jest/globals';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { errorIn } from '../../src/adapters/helm/commands.js';
import { Helm } from '../../src/adapters/helm/helm.js';
import { crdFilesIn, objectsIn } from '../../src/adapters/helm/manifest.js';
import { targetOf } from '../../src/adapters/helm/target.js';
import { scratchFolder } from '../../src/adapters/servers/scratch-folder.js';

const folder = await scratchFolder('helm');
const home = folder.path;
afterAll(() => folder.remove());

const cluster = { context: 'prod', server: 'https://api.invalid', kubeconfigFiles: ['/a', '/b'] };
const object = (kind, name) => `apiVersion: v1\nkind: ${kind}\nmetadata:\n  name: ${name}\n`;

test("helm gets the adapter's kubeconfig, context and server, and nothing that points elsewhere", async () => {
  const env = { PATH: '/bin', KUBECONFIG: '/c', HELM_KUBETOKEN: 't', HELM_DEBUG: '1', TEMPORAL_API_KEY: 'k' };
  expect(await targetOf(cluster, { env, home })).toEqual({
    flags: ['--kube-context=prod', '--kube-apiserver=https://api.invalid'],
    env: { PATH: '/bin', KUBECONFIG: '/a:/b', HELM_QPS: '50' },
  });
});

test("the worker's own HELM_QPS is kept", async () => {
  expect((await targetOf(cluster, { env: { HELM_QPS: '5' }, home })).env.HELM_QPS).toBe('5');
});

test("in a cluster helm gets a kubeconfig that names the pod's token file", async () => {
  const { flags, env } = await targetOf({ server: cluster.server, kubeconfigFiles: [] }, { env: {}, home });
  const { contexts, clusters, users } = JSON.parse(await readFile(env.KUBECONFIG, 'utf8'));
  expect(flags).toContain(`--kube-context=${contexts[0].name}`);
  expect(clusters[0].cluster.server).toBe(cluster.server);
  expect(users[0].user).toEqual({ tokenFile: '/var/run/secrets/kubernetes.io/serviceaccount/token' });
});

test('another storage driver is refused, since its releases would seem not to exist', async () => {
  await expect(targetOf(cluster, { env: { HELM_DRIVER: 'configmap' }, home })).rejects.toThrow(/HELM_DRIVER/);
});

test('a helm that is too old to label revisions is refused', async () => {
  const bin = join(home, 'old');
  await mkdir(bin);
  await writeFile(join(bin, 'helm'), '#!/bin/sh\nprintf v3.12.3\n', { mode: 0o755 });
  await expect(Helm.find({ env: { PATH: bin }, home }, cluster, {})).rejects.toThrow(/v3\.12\.3; install Helm 3\.13/);
});

test("helm's error is one line, without its logging", () => {
  const output = 'level=WARN msg="upgrade failed"\nError: UPGRADE FAILED: schema:\n- a is required\n\nUse --debug flag';
  expect(errorIn(output)).toBe('schema: - a is required');
});

test('a manifest may hold lists, empty documents, repeated keys and CRLF', () => {
  const list = 'apiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1, kind: Pod, metadata: {name: b}}\n';
  const manifest = ['# empty\n', `${object('Secret', 'a')}x: 1\nx: 2\n`, list].join('---\n').replaceAll('\n', '\r\n');
  expect(objectsIn(manifest).map(({ metadata }) => metadata.name)).toEqual(['a', 'b']);
  expect(objectsIn(manifest, (kind) => kind === 'Pod').map(({ metadata }) => metadata.name)).toEqual(['b']);
});

test("crds/ of the chart and its subcharts are told from templates' own", () => {
  const rendered = [
    `# Source: crds/a.yaml\n${object('X', 'a')}`,
    object('X', 'second-in-file'),
    `# Source: app/charts/db/crds/b.yaml\n${object('X', 'b')}`,
    `# Source: app/templates/crds/c.yaml\n${object('X', 'c')}`,
    `# Source: app/charts/crds/templates/d.yaml\n${object('X', 'd')}`,
    `# Source: crds/templates/e.yaml\n${object('X', 'e')}`,
  ].join('---\n');
  expect(
    crdFilesIn(rendered)
      .flatMap((text) => objectsIn(text))
      .map(({ metadata }) => metadata.name),
  ).toEqual(['a', 'second-in-file', 'b']);
});
