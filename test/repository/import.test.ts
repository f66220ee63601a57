import { describe, expect, test } from '@jest/globals';
import { execa } from 'execa';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { readPlanText } from '../../src/plan/file.js';
import { importPaths } from '../../src/repository/import/index.js';
import { findVersion } from '../../src/rules/git/version-edit.js';
import { application, applies, bootstrapped, bySource, CHARTS, configMap, git, gitSource } from './manifests.js';
import { ociSource, patchOf, pinned, release, secret, textOf, URL, useCheckouts } from './manifests.js';

const checkout = useCheckouts();
const GIT = { git: URL };
const after = (...names: string[]) => ({ dependsOn: names.map((name) => ({ name })) });

async function imported(root: string, options = {}, paths = ['.']) {
  const { yaml, warnings } = await importPaths(
    paths.map((it) => join(root, it)),
    options,
    process.env,
  );
  const { steps } = readPlanText({ name: 'out.yaml', text: yaml }, '/').plan;
  const releases = Object.fromEntries(steps.map((step) => [step.name, step.release]));
  return { yaml, warnings: warnings.join('\n'), names: Object.keys(releases), releases };
}

test("Kustomizations give the order and the namespaces, also through one without releases, and to a parent's children", async () => {
  const files = {
    'flux.yaml': [
      applies('apps', './a', after('config')),
      applies('config', './config', after('operator')),
      applies('operator', './z', { targetNamespace: 'operators' }),
    ],
    'a/children.yaml': [
      applies('web', './web', { targetNamespace: 'web', ...after('apps', 'db') }),
      applies('db', './x'),
    ],
    'config/settings.yaml': [CHARTS, configMap('settings', {})],
    'web/web.yaml': release('web', '1.0.0'),
    'x/db.yaml': release('data/db', '1.0.0'),
    'z/operator.yaml': release('replaced/operator', '1.0.0'),
  };
  for (const isCheckout of [true, false]) {
    const { releases } = await imported(checkout(files, isCheckout));
    expect(Object.values(releases).map((it) => `${it.namespace}/${it.name}`)).toEqual([
      'operators/operator',
      'data/db',
      'web/web',
    ]);
  }
});

describe('two clusters', () => {
  const FILES = {
    ...bootstrapped('clusters/live'),
    ...bootstrapped('clusters/trial'),
    'clusters/live/apps.yaml': applies('apps', './apps/live'),
    'clusters/trial/apps.yaml': applies('apps', './apps/trial'),
    'apps/base/all.yaml': [release('shop/shop', '1.0.0', { values: { a: 1, b: 1 } }), release('blog/blog', '1.0.0')],
    'apps/base/kustomization.yaml': { resources: ['all.yaml'] },
    'apps/live/kustomization.yaml': { resources: ['../base'] },
    'apps/trial/kustomization.yaml': { resources: ['../base'], patches: [{ path: 'shop.yaml' }] },
    'apps/trial/shop.yaml': patchOf('shop/shop', { chart: { spec: { version: '1.1.0' } }, values: { b: 2 } }),
  };

  test('are not mixed', async () => {
    const root = checkout(FILES);
    for (const path of ['.', 'apps', 'apps/base'])
      await expect(imported(root, {}, [path])).rejects.toThrow(
        /clusters\/live, clusters\/trial\. Choose one with --entry/,
      );
    await expect(imported(root, { entry: 'typo' })).rejects.toThrow(/"typo" applies nothing.*clusters\/live/);
    const copies = checkout({
      'live/a.yaml': release('shop/shop', '1.0.0'),
      'trial/a.yaml': release('shop/shop', '1.1.0'),
    });
    await expect(imported(copies)).rejects.toThrow(/is for one: live, trial/);
    expect((await imported(copies, { entry: 'trial' })).releases.shop.version).toBe('1.1.0');
  });

  test.each([
    [{}, 'clusters/trial'],
    [{}, 'apps/trial'],
    [{ entry: 'clusters/trial' }, 'apps/base'],
    [{ exclude: ['clusters/live'] }, '.'],
  ])('%j on %s takes one, with its patches', async (options, path) => {
    for (const isCheckout of path === 'apps/trial' || path === 'apps/base' ? [true] : [true, false]) {
      const { releases } = await imported(checkout(FILES, isCheckout), options, [path]);
      expect(releases.shop).toMatchObject({ version: '1.1.0', values: { a: 1, b: 2 }, resetValues: true });
    }
  });

  test('a version that both get is named, and the plan does not accept it', async () => {
    const root = checkout(FILES);
    const { releases, warnings, yaml } = await imported(root, GIT, ['clusters/trial']);
    expect([releases.shop.via.git.file, releases.blog.via.git.file]).toEqual([
      'apps/trial/shop.yaml',
      'apps/base/all.yaml',
    ]);
    expect(warnings.match(/HelmRelease \w+: .*alsoChanges.*/g)).toEqual([
      expect.stringMatching(/blog.*\[clusters\/live\]/),
    ]);
    expect(yaml).not.toContain('alsoChanges');
    expect(git(root, 'status', '--porcelain', '-uall').trim().split('\n')).toHaveLength(Object.keys(FILES).length);
    expect((await imported(root, { ...GIT, branch: 'next' }, ['clusters/trial'])).warnings).toMatch(
      /follows branch main/,
    );
  });

  test('a single file of both is taken as it is written, and resets no values', async () => {
    const { releases, warnings } = await imported(checkout(FILES), {}, ['apps/base/all.yaml']);
    expect(releases.shop).toMatchObject({ version: '1.0.0', resetValues: false });
    expect(warnings).toContain('clusters/live, clusters/trial');
  });
});

test('each step names the place that wins, and writing there gives the release that version', async () => {
  const replace = (version: string) => `- op: replace\n  path: /spec/chart/spec/version\n  value: ${version}\n`;
  const postBuild = {
    substitute: { INLINE: '1.0.0', APP: 'named' },
    substituteFrom: [{ kind: 'ConfigMap', name: 'vars' }],
  };
  const root = checkout({
    ...bootstrapped('home'),
    'home/vars.yaml': configMap('vars', { MAPPED: '1.0.0', INLINE: '1.0.0' }),
    'home/apps.yaml': [
      applies('other', './other', { postBuild: { substitute: { INLINE: '1.0.0' } } }),
      applies('apps', './apps', { postBuild, patches: [{ patch: replace('1.0.0'), target: { name: 'flux-patch' } }] }),
    ],
    'other/other.yaml': release('a/other', '${INLINE}'),
    'apps/all.yaml': [
      ...['plain', 'file-patch', 'inline-patch', 'flux-patch', 'any-name'].map((name) => release(`a/${name}`, '1.0.0')),
      release('a/mapped', 'v${MAPPED}'),
      release('a/inline', '${INLINE}'),
      release('a/${APP}', '1.0.0'),
      release('a/default', '${UNSET:=1.0.0}'),
    ],
    'apps/ops.yaml': replace('1.0.0'),
    'apps/any.yaml': pinned('not-used', '1.0.0'),
    'apps/kustomization.yaml': {
      resources: ['all.yaml'],
      patches: [
        { path: 'ops.yaml', target: { name: 'file-patch' } },
        { patch: textOf(pinned('a/inline-patch', '1.0.0')) },
        { path: 'any.yaml', target: { name: 'any-name' } },
      ],
    },
  });
  const { releases, warnings } = await imported(root, GIT);
  const places = Object.entries(releases).map(([name, { via }]) => [name, `${via.git.file} ${via.git.field}`]);
  expect(Object.fromEntries(places)).toEqual({
    plain: 'apps/all.yaml spec.chart.spec.version',
    named: 'apps/all.yaml spec.chart.spec.version',
    'file-patch': 'apps/ops.yaml 0.value',
    'inline-patch': 'apps/kustomization.yaml patches.1.patch.spec.chart.spec.version',
    'any-name': 'apps/any.yaml HelmRelease.not-used.spec.chart.spec.version',
    'flux-patch': 'home/apps.yaml spec.patches.0.patch.0.value',
    mapped: 'home/vars.yaml data.MAPPED',
    inline: 'home/apps.yaml Kustomization.apps.spec.postBuild.substitute.INLINE',
    other: 'home/apps.yaml Kustomization.other.spec.postBuild.substitute.INLINE',
  });
  expect(warnings).toMatch(/HelmRelease default: it is left out: .*a variable's default/);

  for (const [index, [name, { via }]] of Object.entries(releases).entries()) {
    const file = join(root, via.git.file);
    const holder = { kind: 'HelmRelease', namespace: 'a', name };
    writeFileSync(file, findVersion(readFileSync(file), { ...via.git, holder }).replacedBy(`2.0.${index}`));
  }
  const then = (await imported(root, GIT)).releases;
  expect(Object.keys(releases).map((name) => then[name].version.replace('v', ''))).toEqual(
    places.map((_, index) => `2.0.${index}`),
  );
});

test('releases that share a version are one step, after all that any of them needs', async () => {
  const anchored = textOf({ kind: 'List', items: [release('a/left', 'FIRST'), release('a/right', 'SECOND')] });
  const root = checkout({
    'apps/a.yaml': [bySource('a/one', 'common'), release('a/late', '1.0.0', after('one'))],
    'apps/b.yaml': [
      bySource('a/two', 'common', { timeout: '20m', upgrade: { remediation: { retries: 1 } }, ...after('db') }),
      release('a/db', '1.0.0'),
    ],
    'apps/c.yaml': String(anchored).replace('FIRST', '&v 1.0.0').replace('SECOND', '*v'),
    'more/three.yaml': bySource('b/three', 'a/common'),
    'sources/all.yaml': [CHARTS, ociSource('a/common', '1.0.0')],
  });
  const { names, releases } = await imported(root, GIT, ['apps']);
  expect(names).toEqual(['db', 'common', 'late', 'left']);
  const also = (name: string) => releases[name].via.alsoUpgrades.map((it) => `${it.namespace}/${it.name}`);
  expect([releases.common.name, also('common'), also('left')]).toEqual(['one', ['a/two', 'b/three'], ['a/right']]);
  expect(releases.common.timeoutMs).toBe((5 + 2 * (20 + 20)) * 60_000);
  expect((await imported(root, {}, ['apps'])).names).toHaveLength(6);
});

test('values are reset only if all were found, and no secret gets out', async () => {
  const from = (...names: string[]) => ({
    postBuild: { substituteFrom: names.map((name) => ({ kind: name === 'vars' ? 'ConfigMap' : 'Secret', name })) },
  });
  const withValues = (name: string, values: object) =>
    release(`a/${name}`, '1.0.0', { values: { kept: 1, ...values } });
  const copy = {
    source: { kind: 'Secret', fieldPath: 'stringData.TOKEN' },
    targets: [{ select: { kind: 'HelmRelease' }, fieldPaths: ['spec.values.kept'] }],
  };
  const root = checkout({
    ...bootstrapped('home'),
    'home/vars.yaml': [configMap('vars', { COUNT: '3', HOST: 'example.com' }), secret('secrets', { TOKEN: 'hunter2' })],
    'home/apps.yaml': [
      applies('a', './a', from('vars', 'secrets')),
      applies('b', './b', from('vars', 'absent')),
      applies('c', './c'),
    ],
    'a/all.yaml': [
      withValues('found', { count: '${COUNT}', url: 'https://${HOST}/${NONE:=x}', script: 'echo $${HOME} $1' }),
      withValues('secret', { auth: { token: '${TOKEN}', user: 'me' }, list: ['a', '${TOKEN}'] }),
      withValues('unset', { host: '${NONE}' }),
      withValues('encrypted', { key: 'ENC[AES256_GCM,data:aGk=,type:str]' }),
    ],
    'b/all.yaml': withValues('overridable', { host: '${HOST}' }),
    'c/literal.yaml': withValues('literal', { script: '${HOME}' }),
    'c/patched/kustomization.yaml': { resources: ['a.yaml'], patches: [{ path: 'gone.yaml' }] },
    'c/patched/a.yaml': withValues('unpatched', {}),
    'c/copied/kustomization.yaml': { resources: ['a.yaml'], replacements: [copy] },
    'c/copied/a.yaml': [withValues('copied', {}), secret('other', { TOKEN: 'hunter2' })],
  });
  const { releases, yaml, warnings } = await imported(root);
  const outcomes = Object.entries(releases).map(([name, { resetValues, values }]) => [name, [resetValues, values]]);
  expect(Object.fromEntries(outcomes)).toEqual({
    found: [true, { kept: 1, count: 3, url: 'https://example.com/x', script: 'echo ${HOME} $1' }],
    literal: [true, { kept: 1, script: '${HOME}' }],
    secret: [false, { kept: 1, auth: { user: 'me' } }],
    unset: [false, { kept: 1 }],
    encrypted: [false, { kept: 1 }],
    overridable: [false, { kept: 1, host: 'example.com' }],
    unpatched: [false, { kept: 1 }],
    copied: [false, { kept: 1 }],
  });
  expect(yaml + warnings).not.toContain('hunter2');
});

test("an artifact is followed to its files, and another repository's folder is not taken for ours", async () => {
  const generator = {
    apiVersion: 'source.extensions.fluxcd.io/v1beta1',
    kind: 'ArtifactGenerator',
    metadata: { name: 'split', namespace: 'flux-system' },
    spec: {
      sources: [{ alias: 'repo', kind: 'GitRepository', name: 'flux-system' }],
      artifacts: [{ name: 'apps', copy: [{ from: '@repo/src/apps/**', to: '@artifact/all/', exclude: ['old.yaml'] }] }],
    },
  };
  const root = checkout({
    ...bootstrapped('home'),
    'home/apps.yaml': [
      generator,
      applies('apps', './all', { sourceRef: { kind: 'ExternalArtifact', name: 'apps' } }),
      gitSource('tenant', 'https://git.example.com/team/app.git'),
      ...['./', './deploy'].map((path, index) =>
        applies(`tenant-${index}`, path, { sourceRef: { kind: 'GitRepository', name: 'tenant' } }),
      ),
    ],
    '.sourceignore': 'ignored.yaml\n',
    'home/ignored.yaml': release('a/ignored', '1.0.0'),
    'src/apps/shop.yaml': release('a/shop', '1.0.0'),
    'src/apps/old.yaml': release('a/old', '1.0.0'),
    'deploy/ours.yaml': release('a/ours', '1.0.0'),
  });
  const { names, releases, warnings } = await imported(root, GIT);
  expect([names, releases.shop.via.git.file]).toEqual([['shop'], 'src/apps/shop.yaml']);
  expect([warnings.match(/from another source/g)?.length, warnings.match(/home does not include it/g)?.length]).toEqual(
    [2, 3],
  );
});

test('the files of a broken kustomization are taken as they are written, and reset no values', async () => {
  const root = checkout({
    'app/kustomization.yaml': 'patches: [\n',
    'app/shop.yaml': [CHARTS, release('a/shop', '1.0.0')],
  });
  const { releases, warnings } = await imported(root);
  expect([releases.shop.resetValues, warnings]).toEqual([
    false,
    expect.stringMatching(/kustomization.yaml .*no valid YAML/),
  ]);
});

test('a cluster that a hub reaches by kubeConfig is an entry of its own', async () => {
  const root = checkout({
    ...bootstrapped('hub'),
    'hub/apps.yaml': [
      release('a/own', '1.0.0'),
      applies('edge', './edge', { kubeConfig: { secretRef: { name: 'edge' } } }),
    ],
    'edge/apps.yaml': [CHARTS, release('a/far', '1.0.0')],
  });
  await expect(imported(root)).rejects.toThrow(/edge@edge, hub/);
  expect((await imported(root, {}, ['hub'])).names).toEqual(['own']);
  expect((await imported(root, { entry: 'edge@edge' })).names).toEqual(['far']);
});

test("an Application's step names its overlay's patch, and an umbrella's its Chart.yaml", async () => {
  const umbrella = application('mail', 'HEAD');
  const root = checkout({
    'base/apps.yaml': [
      application('shop', '1.0.0'),
      {
        ...umbrella,
        spec: { destination: { name: 'in-cluster', namespace: 'mail' }, source: { repoURL: URL, path: 'charts/mail' } },
      },
    ],
    'base/kustomization.yaml': { resources: ['apps.yaml'] },
    'trial/kustomization.yaml': { resources: ['../base'], patches: [{ path: 'shop.yaml' }] },
    'trial/shop.yaml': { ...application('shop', ''), spec: { source: { targetRevision: '1.1.0' } } },
    'charts/mail/Chart.yaml': {
      name: 'mail',
      dependencies: [{ name: 'smtp', version: '3.0.0', repository: 'https://charts.example.com' }],
    },
    'charts/mail/templates/a.yaml': '{{ include "a" . }}: [',
  });
  const { releases } = await imported(root, { ...GIT, widen: 'patch' }, ['trial']);
  expect(releases).toMatchObject({
    shop: { version: '~1.1.0', via: { git: { file: 'trial/shop.yaml', field: 'spec.source.targetRevision' } } },
    mail: { version: '~3.0.0', via: { git: { file: 'charts/mail/Chart.yaml' } } },
  });
});

describe('files that are not ours', () => {
  const BROKEN = `${textOf(release('a/broken', '1.0.0'))}  values: [\n`;
  const FILES = {
    'shop.yaml': [CHARTS, release('a/shop', '1.0.0')],
    'tagged.yml': 'key: !vault abc\n',
    'broken.yaml': 'a: [\n',
    'binary.yaml': Buffer.from([1, 2, 0, 0, 255, 0]),
    'large.json': JSON.stringify(Array(400_000).fill('text')),
    'skeleton.yaml': String(textOf(release('a/NAME', '1.0.0'))).replace('NAME', '{{ name }}'),
    'chart/Chart.yaml': { name: 'chart' },
    'chart/templates/release.yaml': release('a/templated', '1.0.0'),
  };

  test.each([{}, { 'flux.yaml': applies('all', './', { patches: [{ patch: textOf(pinned('a/shop', '1.0.0')) }] }) }])(
    'are passed over (%#)',
    async (more) => {
      const { names, warnings } = await imported(checkout({ ...FILES, ...more }), { widen: 'minor', ...GIT });
      expect(names).toEqual(['shop']);
      expect(warnings.split('\n').filter((line) => !line.includes('skeleton.yaml'))).toEqual([]);
      expect(warnings).toContain('it is a template');
    },
  );

  test('but a broken file that is named, or is a HelmRelease, is an error unless it is excluded', async () => {
    const root = checkout({ ...FILES, 'old/release.yaml': BROKEN });
    await expect(imported(root)).rejects.toThrow(/old\/release.yaml:\d+:\d+: .*--exclude/);
    await expect(imported(root, {}, ['shop.yaml', 'broken.yaml'])).rejects.toThrow(/broken.yaml:\d/);
    for (const pattern of ['old', 'old/**', '**/rel*.yaml', 'release.yaml'])
      expect((await imported(root, { exclude: [pattern] })).names).toEqual(['shop']);
  });
});

test('the command groups its warnings, and takes its options', async () => {
  const names = ['a', 'b', 'c', 'd', 'e', 'f'];
  const cwd = checkout({
    'charts.yaml': CHARTS,
    ...Object.fromEntries(names.map((it) => [`apps/${it}.yaml`, release(`x/${it}`, '1.2.3')])),
  });
  const run = (...args: string[]) =>
    execa('node', [join(process.cwd(), 'dist/cli/main.js'), 'import', 'apps', '--git', URL, ...args], {
      cwd,
      reject: false,
    });
  expect((await run()).stderr.split('\n')).toEqual([
    expect.stringMatching(/^Warning: apps\/a.yaml:\d+:\d+: HelmRelease a: .*--widen/),
    '  5 more like it: b, c, d, and 2 more',
    '--all-warnings prints all 6 warnings.',
  ]);
  expect((await run('--all-warnings')).stderr.match(/^Warning/gm)).toHaveLength(6);
  expect(await run('--pull-request')).toMatchObject({
    exitCode: 2,
    stdout: '',
    stderr: expect.stringMatching(/^--pull-request: .*gitea/),
  });

  const { stdout, stderr } = await run(
    '--widen',
    'minor',
    '--exclude',
    'a.yaml',
    '--exclude',
    'apps/[b-e].yaml',
    '--pull-request',
    'gitea',
  );
  const { steps } = readPlanText({ name: 'stdout', text: stdout }, '/').plan;
  const via = { git: { branch: 'main', file: 'apps/f.yaml', pullRequest: { provider: 'gitea' } } };
  expect([steps, stderr]).toMatchObject([[{ name: 'f', release: { version: '^1.2.3', via } }], '']);
});

test("an ApplicationSet's members with one version are one step, and Applications with one patch are warned of", async () => {
  const { spec } = application('{{name}}', '1.0.0');
  const template = {
    metadata: { name: '{{name}}' },
    spec: { ...spec, destination: { name: 'in-cluster', namespace: '{{name}}' } },
  };
  const generators = [{ list: { elements: [{ name: 'one' }, { name: 'two' }] } }];
  const set = { ...application('all', ''), kind: 'ApplicationSet', spec: { generators, template } };
  const { releases } = await imported(checkout({ 'apps/set.yaml': set }), GIT);
  expect(Object.values(releases)).toMatchObject([
    { name: 'one', via: { alsoUpgrades: [{ namespace: 'two', name: 'two' }] } },
  ]);

  const root = checkout({
    'apps/all.yaml': ['shop', 'blog'].map((name) => application(name, '0.1.0')),
    'apps/version.yaml': '- {op: replace, path: /spec/source/targetRevision, value: 1.0.0}',
    'apps/kustomization.yaml': {
      resources: ['all.yaml'],
      patches: [{ path: 'version.yaml', target: { kind: 'Application' } }],
    },
  });
  expect(String((await imported(root, GIT)).warnings)).toMatch(
    /0\.value in apps\/version\.yaml also feeds \w+, so the run refuses/,
  );
});
