// A version that feeds more than its release, or not its release at all, and one that another writer changes.
import { expect, test } from '@jest/globals';
import { stringify } from 'yaml';
import { CONFIG_ONLY, having } from '../releases/fixture.js';
import { eventuallyPasses } from '../support/eventually.js';
import { statefulSet } from '../support/sandbox.js';
import { type Managed, managed, stack, yamlOf } from './fixture.js';
import { ASLEEP, FILE } from './objects.js';
import { PLAIN_GIT } from './repository.js';

async function previewOf(it: Managed, release: object) {
  const file = await stack.planFile(it.name, { steps: [it.step(release)] });
  return JSON.parse((await stack.cli(['preview', file, '-o', 'json'], PLAIN_GIT)).stdout);
}

/** The chart version of each release in the namespace, by Helm's records. */
async function deployed(it: Managed) {
  const records = (await it.revisions()).filter(({ info }) => info.status === 'deployed');
  return Object.fromEntries(records.map(({ name, chart }) => [name, chart.metadata.version.split('+')[0]]));
}

test.concurrent('releases that share an OCIRepository are refused, or one step that awaits them all', async () => {
  const it = await managed('shared', ['1.0.0', '1.1.0']).pushCharts();
  const chartRef = { kind: 'OCIRepository', name: 'shared' };
  const releases = ['shared', 'second'].map((name) => it.helmRelease('', { chartRef }, name));
  await it.deployFiles({ [FILE]: yamlOf(it.ociRepository('1.0.0'), ...releases) });
  const refusal =
    /spec\.ref\.tag in .* but also feeds shared\/second in this cluster; .*alsoUpgrades: \[shared\/second\]$/;
  expect((await previewOf(it, it.via())).blockers).toMatchObject([{ message: expect.stringMatching(refusal) }]);
  await it.start(it.via());
  expect([await it.halted(), await it.committed()]).toEqual([expect.stringMatching(refusal), []]);

  const second = (patch) => stack.sandbox.patch('HelmRelease', 'shared/second', patch);
  await second({ spec: { suspend: true } });
  await it.start({ via: { ...it.via().via, alsoUpgrades: ['shared/second'] } });
  await stack.untilReason('shared', 'suspension', /HelmRelease shared\/second is suspended/);
  expect(await it.committed()).toEqual([]);

  await second({ metadata: { labels: { [ASLEEP]: 'true' } } });
  await second({ spec: { suspend: false } });
  await stack.untilReason('shared', 'health', /^HelmRelease shared\/second /);
  expect(await deployed(it)).toEqual({ shared: '1.1.0', second: '1.0.0' });
  await second({ metadata: { labels: { [ASLEEP]: null } } });
  expect((await it.succeeded()).caveats).toBeUndefined();
  expect([await deployed(it), await it.committed()]).toEqual([{ shared: '1.1.0', second: '1.1.0' }, ['1.1.0']]);
});

test.concurrent(
  'a hop that would delete data of a release that shares the version by an anchor is stopped',
  async () => {
    const database = JSON.stringify(statefulSet({ name: 'db', namespace: 'anchor', replicas: 0 }));
    const it = managed('anchor', ['1.0.0'], having('templates', `{{ if .Values.db }}\n${database}\n{{ end }}`));
    it.publish('1.1.0', CONFIG_ONLY);
    const items = [it.helmRelease('FIRST'), it.helmRelease('SECOND', { values: { db: true } }, 'second')];
    const list = stringify({ apiVersion: 'v1', kind: 'List', items: [it.helmRepository(), ...items] });
    await it.deployFiles({ [FILE]: list.replace('FIRST', '&version 1.0.0').replace('SECOND', '*version') });
    expect((await previewOf(it, it.via())).blockers[0].message).toContain('alsoUpgrades: [anchor/second]');

    const release = { via: { ...it.via().via, alsoUpgrades: ['anchor/second'] } };
    const loss = expect.stringMatching(/release anchor\/second .*deletes StatefulSet db/);
    expect((await previewOf(it, release)).blockers).toMatchObject([{ message: loss }]);
    await it.start(release);
    expect([await it.halted(), await it.committed()]).toEqual([loss, []]);
  },
);

test.concurrent("a base is not changed for an overlay that overrides it, nor for another cluster's", async () => {
  const it = managed('overlay');
  const patch = { ...it.helmRelease(''), spec: { chart: { spec: { version: '1.0.0' } } } };
  const overlay = (more = {}) => stringify({ resources: ['../base'], ...more });
  const files = {
    'apps/base/kustomization.yaml': 'resources: [release.yaml]',
    'apps/base/release.yaml': yamlOf(it.helmRepository(), it.helmRelease('1.0.0')),
    'apps/production/kustomization.yaml': overlay(),
    'apps/staging/kustomization.yaml': overlay({ patches: [{ patch: stringify(patch) }] }),
  };
  await it.deployFiles(files, { kustomization: { path: './apps/staging' } });
  const base = it.via({ file: 'apps/base/release.yaml' });
  await it.start(base);
  const [, file, field] =
    /would upgrade apps\/production instead; set via\.git\.file to (\S+), and via\.git\.field to (\S+)$/.exec(
      await it.halted(),
    );
  await it.start(it.via({ file, field }));
  await it.succeeded();
  expect(await it.repository.git('diff', '--name-only', 'main^', 'main')).toBe('apps/staging/kustomization.yaml\n');
  expect(await deployed(it)).toEqual({ overlay: '1.1.0' });

  // The repository changes after the step has begun.
  it.publish('1.2.0', CONFIG_ONLY);
  const own = { 'apps/base/release.yaml': files['apps/base/release.yaml'].replace('1.0.0', '1.1.0') };
  await it.repository.push(
    { ...own, 'apps/staging/kustomization.yaml': overlay(), 'apps/production/kustomization.yaml': 'resources: []' },
    'Apart',
  );
  await it.start(base, { approval: 'once' });
  await stack.untilReason('overlay', 'approval');
  await it.repository.push({ 'apps/production/kustomization.yaml': overlay() }, 'Together');
  await it.control('approve');
  expect(await it.halted()).toMatch(
    /apps\/production, which this step can neither gate nor await.*alsoChanges: \[apps\/production\]$/,
  );
  expect(await it.committed()).toEqual(['1.1.0']);
  await it.start({ via: { ...base.via, alsoChanges: ['./apps/production/'] } });
  await it.control('retry');
  await it.succeeded();
  expect(await deployed(it)).toEqual({ overlay: '1.2.0' });
});

test.concurrent('a version that is committed while the hop waits is noticed then, asleep or not', async () => {
  const it = await managed('renovate', ['1.0.0', '1.1.0', '1.2.0', '1.3.0']).deploy();
  const run = (spec = {}) => stack.start('renovate', { ...spec, steps: [it.step(it.via(), { approval: 'each' })] });
  await it.flux.sleep();
  await run();
  await stack.untilReason('renovate', 'approval');
  await it.repository.push({ [FILE]: it.manifests('1.1.0') }, 'Update to 1.1.0');
  await eventuallyPasses(async () =>
    expect((await stack.tidegate.history('renovate')).entries).toContainEqual(
      expect.objectContaining({ event: 'noticed', detail: expect.stringContaining('is 1.1.0 already') }),
    ),
  );

  await run({ freezes: [{ from: '2000-01-01', to: '2100-01-01' }] });
  await stack.untilReason('renovate', 'freeze');
  await it.repository.push({ [FILE]: it.manifests('1.2.0') }, 'Update to 1.2.0');
  expect(await it.halted()).toMatch(/is 1\.2\.0, but the hop is from 1\.0\.0 to 1\.1\.0: someone has changed it/);
  expect((await previewOf(it, it.via())).blockers[0].message).toContain('someone has changed it');

  await it.flux.wake();
  await it.untilRevision('1.2.0 deployed');
  await it.control('retry');
  await stack.untilReason('renovate', 'approval', /hop\/renovate@1\.3\.0/);
  await it.control('abort');
  expect(await it.committed()).toEqual([]);
});
