import { expect, test } from '@jest/globals';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { GIT, imported } from '../argocd/imported.js';

const sample = (name) => readFileSync(join(process.env.TIDEGATE_SAMPLES, 'argocd', `${name}.yaml`), 'utf8');

test.each([
  ['single-source-manual-sync', { name: 'cert-manager', repository: 'https://charts.jetstack.io', version: 'v1.9.1' }],
  [
    'oci-with-values-ref',
    { name: 'cncf', repository: 'oci://ghcr.io/actions/actions-runner-controller-charts', version: '0.14.1' },
  ],
])('%s is one step, whose field a hop can edit', (name, release) => {
  const text = sample(name);
  const { steps, warnings } = imported({ 'app.yaml': text });
  expect([steps, warnings]).toMatchObject([[release], '']);
  expect(steps[0].spot().replacedBy('9.0.0').toString()).toBe(text.replace(release.version.replace('v', ''), '9.0.0'));
});

test('an ApplicationSet of folders gives the dependency in requirements.yaml', () => {
  const file = 'applicationset/examples/git-generator-directory/cluster-addons/prometheus-operator/requirements.yaml';
  const files = { 'set.yaml': sample('appset-umbrella'), [file]: sample('appset-umbrella.requirements') };
  const { steps, warnings } = imported(files, { git: 'git@github.com:argoproj/argo-cd.git' });
  expect([steps, warnings]).toMatchObject([
    [{ name: 'prometheus-operator', chart: 'kube-prometheus-stack', file }],
    '',
  ]);
  expect(steps[0].spot().value).toBe('40.5.0');
});

test('an umbrella is named until the Application that a template makes is given', () => {
  const files = { 'system/cert-manager/Chart.yaml': sample('app-of-apps-template.Chart') };
  expect(imported(files)).toMatchObject({ steps: [], warnings: expect.stringContaining('kubectl get applications') });
  const spec = {
    source: { repoURL: GIT, path: 'system/cert-manager' },
    destination: { name: 'in-cluster', namespace: 'a' },
  };
  const stdin = JSON.stringify({
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'Application',
    metadata: { name: 'a' },
    spec,
  });
  expect(imported({ ...files, stdin }).steps.map((it) => it.spot().value)).toEqual(['v1.14.5', 'v0.9.2', '1.0.2']);
});

test.each([
  ['charts-at-git-tag', /sources\[0\].*Git tag[^]*sources\[1\].*Git tag[^]*sources\[2\].*Helm does not render/],
  ['appset-version-per-environment', /all of its Applications are left out: what clusters generates/],
])('%s gives no step, and says why', (name, warning) => {
  expect(imported({ 'app.yaml': sample(name) })).toEqual({ steps: [], warnings: expect.stringMatching(warning) });
});
