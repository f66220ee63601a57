import { describe, expect, test } from '@jest/globals';
import { stringify } from 'yaml';
import { readPlanText } from '../../src/plan/file.js';
import { importPlans } from '../../src/plan/import/import.js';
import { readPlan } from '../../src/plan/read.js';
import { errorsOf, planWith, RELEASE } from './plans.js';

const GIT = { url: 'https://git.example.com/ops/fleet.git', file: 'apps/shop.yaml' };

describe('via', () => {
  const read = (git, release = {}) =>
    readPlan(
      planWith({ steps: [{ name: 'a', release: { ...RELEASE, ...release, via: { git: { ...GIT, ...git } } } }] }),
    );

  test.each([
    'ssh://git@example.com:2222/ops/fleet',
    'git@example.com:ops/fleet.git',
    'http://[::1]:3000/fleet',
    'file:///srv/fleet.git',
    '/srv/my fleet.git',
  ])('takes the URL %s', (url) => {
    expect(read({ url }).steps[0].release.via.git.url).toBe(url);
  });

  test('tidies the branch, file and field', () => {
    const { git } = read({ branch: 'refs/heads/env/prod', file: './a/./b.yaml', field: '.spec.ref.tag' }).steps[0]
      .release.via;
    expect(git).toMatchObject({ branch: 'env/prod', file: 'a/b.yaml', field: 'spec.ref.tag' });
  });

  test.each([
    ...['ext::true', '--upload-pack=true', 'ssh://-oOption/x', 'host:-x', 'ftp://host/x', '../fleet'].map((url) => ({
      url,
    })),
    ...['https://hunter2@host/x', 'ssh://me:hunter2@host/x', 'me:hunter2@host:x'].map((url) => ({ url })),
    ...['--force', 'a:b', 'a..b', 'a b', '*', 'HEAD'].map((branch) => ({ branch })),
    ...['../x.yaml', '/x.yaml', 'a/../../x', '.git/config', 'a\nb', '.'].map((file) => ({ file })),
    { field: 'spec..tag' },
  ])('refuses %j', (git) => {
    const errors = errorsOf(() => read(git));
    expect(errors).toEqual([expect.stringContaining(`via.git.${Object.keys(git)[0]}`)]);
    expect(errors[0]).not.toContain('hunter2');
  });

  test.each([
    { values: { a: 1 } },
    { onFailure: 'rollback' },
    { install: true },
    { crds: 'apply' },
    { drift: 'correct' },
  ])("refuses %j, which is Flux's to do", (release) =>
    expect(errorsOf(() => read({}, release))).toEqual([expect.stringMatching(/with via.*HelmRelease/)]),
  );
});

describe('import', () => {
  const source = (kind, spec, metadata = {}) => ({
    apiVersion: 'source.toolkit.fluxcd.io/v1beta2',
    kind,
    metadata: { name: 'charts', namespace: 'flux-system', ...metadata },
    spec,
  });
  const CHARTS = source('HelmRepository', { url: 'https://charts.example.com/' });
  const chart = (more = {}) => ({
    chart: { spec: { chart: 'shop', version: '1.x', sourceRef: { kind: 'HelmRepository', name: 'charts' }, ...more } },
  });
  const helmRelease = (name, spec = {}, metadata = {}, version = 'v2') => ({
    apiVersion: `helm.toolkit.fluxcd.io/${version}`,
    kind: 'HelmRelease',
    metadata: { name, namespace: 'flux-system', ...metadata },
    spec: { interval: '1h', ...(spec.chartRef ? {} : chart()), ...spec },
  });
  const BY_TAG = helmRelease('shop', { chartRef: { kind: 'OCIRepository', name: 'charts' } });
  const textOf = (objects) => objects.map((object) => stringify(object, { version: '1.1' })).join('---\n');

  function importFiles(files, options = {}) {
    const { yaml, warnings } = importPlans(
      Object.entries(files).map(([name, text]) => ({ name, text })),
      options,
    );
    const { steps } = readPlanText({ name: 'out.yaml', text: yaml }, '/').plan;
    return { names: steps.map(({ name }) => name), release: steps[0].release, warnings: warnings.join('\n') };
  }
  const imported = (...objects) => importFiles({ 'in.yaml': textOf(objects) });

  test.each(['v2', 'v2beta2', 'v2beta1'])("a HelmRelease of %s keeps its meaning, by Flux's defaults", (version) => {
    const spec = {
      targetNamespace: 'apps',
      storageNamespace: 'apps',
      timeout: '1h',
      test: { enable: true },
      upgrade: { timeout: '7m30s', crds: 'CreateReplace', remediation: { remediateLastFailure: true } },
      driftDetection: { mode: 'enabled', ignore: [{ paths: ['/spec/replicas'], target: { kind: 'Deployment' } }] },
      valuesFrom: [{ kind: 'Secret', name: 'db', valuesKey: 'password', targetPath: 'db.password', optional: true }],
      values: { answer: 'yes', tag: '1.10', replicas: 2 },
    };
    expect(imported(CHARTS, helmRelease('shop', spec, {}, version)).release).toMatchObject({
      name: 'apps-shop',
      namespace: 'apps',
      repository: 'https://charts.example.com',
      chart: 'shop',
      version: '1.x',
      test: true,
      timeoutMs: 450_000,
      crds: 'apply',
      onFailure: 'rollback',
      drift: 'correct',
      driftIgnore: spec.driftDetection.ignore,
      resetValues: true,
      valuesFrom: [{ ...spec.valuesFrom[0], namespace: 'flux-system' }],
      values: spec.values,
    });
  });

  test('an OCIRepository gives the chart, the version and the credentials', () => {
    const spec = { url: 'oci://example.com/a/web', insecure: true, secretRef: { name: 'login' } };
    const releaseAt = (ref) => imported(source('OCIRepository', { ...spec, ref }), BY_TAG).release;
    expect(releaseAt({ tag: '1.2.3_up1' })).toMatchObject({
      repository: 'oci://example.com/a',
      chart: 'web',
      version: '1.2.3+up1',
      plainHttp: true,
      credentials: { namespace: 'flux-system', name: 'login' },
    });
    expect(releaseAt({ tag: '1.2.3', semver: '^1.2' }).version).toBe('^1.2');
    expect(() => releaseAt({ digest: 'sha256:ab' })).toThrow(/left out: OCIRepository charts names no version/);
  });

  test('dependsOn is the order; a circle is refused', () => {
    const after = (name, ...needs) => helmRelease(name, { dependsOn: needs.map((need) => ({ name: need })) });
    const { names, warnings } = imported(
      CHARTS,
      after('web', 'db', 'dns'),
      after('other'),
      after('db', 'disks'),
      after('disks'),
    );
    expect(names).toEqual(['disks', 'db', 'web', 'other']);
    expect(warnings).toMatch(/HelmRelease flux-system\/dns is not imported/);
    expect(() => imported(CHARTS, after('a', 'b'), after('b', 'a'))).toThrow(/a -> b -> a/);
  });

  test('what is missing, lost or left out is named, and the rest is imported', () => {
    const { names, release, warnings } = imported(
      helmRelease('shop', { postRenderers: [{}], targetNamespace: 'apps', values: { host: '${HOST}' } }),
      helmRelease('local', chart({ sourceRef: { kind: 'GitRepository', name: 'fleet' } })),
      helmRelease('remote', { kubeConfig: { secretRef: { name: 'edge' } } }),
      helmRelease('variable', chart({ version: '${VERSION}' })),
      helmRelease('patch', { chart: undefined }),
      source('HelmRepository', { url: 'https://wrong.example.com' }, { namespace: 'elsewhere' }),
    );
    expect([names, release.repository]).toEqual([['shop'], 'https://source-is-missing.invalid']);
    const named = [
      'HelmRepository flux-system/charts is missing',
      'spec.postRenderers',
      'storageNamespace',
      '${...} in host',
    ];
    for (const words of named) expect(warnings).toContain(words);
    expect(warnings.match(/it is left out/g)).toHaveLength(4);
  });

  test('with --git, the step names the file that holds the version, and leaves the values to Flux', () => {
    const unplaced = { namespace: undefined };
    const files = {
      'apps/kustomization.yaml': 'kind: Kustomization\nnamespace: shops\n',
      'apps/shop/release.yaml': textOf([helmRelease('shop', { ...BY_TAG.spec, values: { a: 1 } }, unplaced)]),
      'apps/shop/source.yaml': textOf([
        source('OCIRepository', { url: 'oci://example.com/web', ref: { tag: 'v1.0.0' } }, unplaced),
      ]),
    };
    const checkouts = new Map(Object.keys(files).map((file) => [file, { file, branch: 'prod', isCertain: true }]));
    const { release } = importFiles(files, { git: GIT.url, checkouts });
    expect([release.namespace, release.values]).toEqual(['shops', {}]);
    expect(release.via.git).toEqual({
      url: GIT.url,
      branch: 'prod',
      file: 'apps/shop/source.yaml',
      field: 'spec.ref.tag',
    });
    expect(importFiles(files, { git: GIT.url }).warnings).toMatch(/via.git.file is a guess/);
    expect(() => importFiles(files, { git: 'ext::true' })).toThrow(/--git: .* is not a Git URL/);
  });
});
