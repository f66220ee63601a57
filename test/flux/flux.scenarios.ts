import { expect, test } from '@jest/globals';
import { parse } from 'yaml';
import { CONFIG_ONLY, having } from '../releases/fixture.js';
import { DEFAULT_TEMPLATES, namespace, statefulSet } from '../support/sandbox.js';
import { PLAIN_GIT } from './repository.js';
import { ASLEEP, FILE, fluxObject } from './objects.js';
import { MESSAGE, managed, stack } from './fixture.js';

test.concurrent(
  'an imported plan walks through Git, one commit a hop, and under follow takes a new version',
  async () => {
    const templates = { ...CONFIG_ONLY.templates, 'test.yaml': DEFAULT_TEMPLATES['test.yaml'] };
    const it = await managed('walk', ['1.0.0', '1.1.0', '1.2.0'], { templates }).deploy({ values: { size: 'large' } });
    const imported = await stack.cli(['import', 'apps', '--git', it.repository.url], {}, { cwd: it.repository.clone });
    const [step] = parse(imported.stdout).spec.steps;
    expect(step.release.via.git).toEqual({ ...it.via().via.git, branch: 'main', field: 'spec.chart.spec.version' });
    const release = { ...step.release, version: '1.x', test: true };
    const preview = await stack.cli(
      ['preview', await stack.planFile('walk', { steps: [{ ...step, release }] })],
      PLAIN_GIT,
    );
    expect([preview.exitCode, preview.stdout]).toEqual([0, expect.stringMatching(/1\.1\.0.*1\.2\.0/s)]);
    await stack.start('walk', { steps: [{ ...step, release }], follow: { interval: '1s' } });
    await stack.untilPhase('walk', 'Following');
    expect(await it.history()).toEqual(['1.0.0 superseded', '1.1.0 superseded', '1.2.0 deployed']);
    expect((await it.revisions()).map(({ hooks }) => hooks[0].last_run?.phase || 'untested')).toEqual([
      'untested',
      'Succeeded',
      'Succeeded',
    ]);

    it.publish(['1.3.0', '2.0.0'], { templates });
    await stack.until('walk', ({ steps }) => steps[0].version === '1.3.0' && steps[0].state === 'Done');
    await it.control('abort');
    expect(await it.committed()).toEqual(['1.1.0', '1.2.0', '1.3.0']);
    expect(await it.repository.read(FILE)).toBe(it.manifests('1.3.0'));
    expect(await it.configMap()).toMatchObject({ version: '1.3.0', values: { size: 'large' } });
    for (const kind of ['GitRepository', 'Kustomization', 'HelmRepository', 'HelmRelease']) {
      expect((await it.flux.get(kind)).metadata.annotations).toHaveProperty(['reconcile.fluxcd.io/requestedAt']);
    }
  },
);

test.concurrent(
  'a direct hop is refused before the run and at the hop, unless the HelmRelease is suspended',
  async () => {
    const it = await managed('direct').deploy();
    const refusal =
      /belongs to Flux's HelmRelease direct\/direct.*via\.git.*flux suspend helmrelease\/direct -n direct/;
    expect(await it.refusal('direct-early')).toMatch(refusal);

    await it.setSuspended('HelmRelease', true);
    // Flux 2.8 applies on the server, so the objects' fields are helm-controller's.
    await it.start({ forceConflicts: true }, { approval: 'each' });
    await stack.untilReason('direct', 'approval');
    await it.setSuspended('HelmRelease', false);
    await it.control('approve');
    expect(await it.halted()).toMatch(refusal);
    expect(await it.history()).toEqual(['1.0.0 deployed']);

    await it.setSuspended('HelmRelease', true);
    await it.control('retry');
    await it.succeeded();
    expect(await it.history()).toEqual(['1.0.0 superseded', '1.1.0 deployed']);
  },
);

test.concurrent(
  'a suspended HelmRelease holds the commit, and later the wait, and old readiness never counts',
  async () => {
    const chartRef = { kind: 'OCIRepository', name: 'held' };
    const it = await managed('held', ['v1.0.0', 'v1.1.0']).deploy({ chartRef }, 'v1.0.0');
    await it.flux.sleep();
    await stack.cli(['flux', 'suspend', 'hr/held', '-m', 'INC-42: failover', '--by', 'on-call']);
    await it.start(it.via());
    expect(await stack.untilReason('held', 'suspension')).toMatchObject({
      message: 'HelmRelease held/held is suspended by on-call: INC-42: failover',
      clear: 'tidegate flux resume helmrelease/held -n held',
    });
    expect(await it.committed()).toEqual([]);

    const setStatus = (status) => it.flux.patch('HelmRelease', { status }, 'status');
    await setStatus({ observedGeneration: (await it.flux.get('HelmRelease')).metadata.generation + 1 });
    await it.setSuspended('HelmRelease', false);
    await stack.untilReason('held', 'health', /is still at 1\.0\.0\+[0-9a-f]{12}/);
    const { history } = (await it.flux.get('HelmRelease')).status;
    await setStatus({ history: [{ ...history[0], version: 2, chartVersion: 'v1.1.0' }, ...history] });
    await stack.untilReason('held', 'health', /Helm's records do not show that version/);

    await setStatus({ history });
    await it.setSuspended('HelmRelease', true, 'not now');
    await stack.untilReason('held', 'suspension', /is suspended: not now/);
    await it.setSuspended('HelmRelease', false);
    await it.flux.wake();
    await it.succeeded();
    expect(await it.repository.read(FILE)).toBe(it.manifests('v1.1.0'));
    expect(await it.history()).toEqual([
      expect.stringMatching(/^1\.0\.0\+[0-9a-f]{12} superseded$/),
      expect.stringMatching(/^1\.1\.0\+[0-9a-f]{12} deployed$/),
    ]);
  },
);

test.concurrent('what is wrong in Git is found before the run', async () => {
  const it = await managed('wrong').deploy();
  expect(await it.refusal('wrong-branch', it.via({ branch: 'prod' }))).toMatch(
    /cannot fetch branch prod of .*check via\.git/,
  );
  expect(await it.refusal('wrong-secret', it.via({ credentials: { secret: 'wrong/git' } }))).toMatch(
    /Secret wrong\/git .* does not exist/,
  );
  await it.repository.push({ [FILE]: it.manifests('1.x') }, 'Float');
  expect(await it.refusal('wrong-range', it.via())).toMatch(/is the range 1\.x, which Flux follows by itself.*1\.0\.0/);
  expect(await it.committed()).toEqual([]);
});

test.concurrent('flux suspend, status and resume keep flag and message as one record', async () => {
  const { sandbox } = stack;
  const specs = {
    HelmRelease: { chartRef: { kind: 'OCIRepository', name: 'none' } },
    Kustomization: { sourceRef: { kind: 'GitRepository', name: 'base' } },
    GitRepository: { url: `${sandbox.charts.url}/none.git` },
  };
  const kinds = Object.keys(specs);
  // A controller's first write, of its finalizer, would count as a generation.
  const asleep = (object) => ({ ...object, metadata: { ...object.metadata, labels: { [ASLEEP]: 'true' } } });
  await sandbox.apply(
    namespace('ops'),
    kinds.map((kind) => asleep(fluxObject(kind, 'ops', 'base', specs[kind]))),
  );
  const flux = (...args) => stack.cli(['flux', ...args, '-n', 'ops']);
  const all = () => Promise.all(kinds.map((kind) => sandbox.get(kind, 'ops/base')));
  const before = await all();

  await flux('suspend', 'Kustomizations/base', '-m', 'move \u001b[2J', '--by', 'on-call');
  await flux('suspend', 'source/base', '-m', 'rotating keys');
  await flux('suspend', '--all');
  const [release, kustomization] = await all();
  expect([release.spec, release.metadata.annotations ?? {}]).toEqual([{ ...before[0].spec, suspend: true }, {}]);
  expect(kustomization.metadata.annotations).toMatchObject({
    [MESSAGE]: 'move \u001b[2J',
    'tidegate.io/suspended-by': 'on-call',
    'tidegate.io/suspended-at': expect.stringMatching(/^\d{4}-.*Z$/),
  });

  // As the flux command does it, which knows of no message.
  await sandbox.patch('GitRepository', 'ops/base', { spec: { suspend: false } });
  const lines = (await flux('status')).stdout.split('\n');
  expect(lines.slice(1)).toEqual([
    expect.stringMatching(/^HelmRelease +ops +base +yes +- +- +-$/),
    expect.stringMatching(/^Kustomization +ops +base +yes +on-call .* move \\u001b\[2J$/),
    expect.stringMatching(/^GitRepository +ops +base +no .* \(stale\) rotating keys$/),
  ]);
  await sandbox.patch('GitRepository', 'ops/base', { spec: { suspend: true } });
  const { objects } = JSON.parse((await flux('status', '-o', 'json')).stdout);
  expect(objects.map(({ suspended, stale }) => [suspended, stale])).toEqual([
    [true, false],
    [true, false],
    [true, true],
  ]);

  expect(await flux('resume', 'hr/nothing')).toMatchObject({
    exitCode: 1,
    stderr: expect.stringMatching(/no HelmRelease nothing/),
  });
  await flux('resume', '--all');
  expect((await all()).map(({ spec, metadata }) => [spec, metadata.annotations ?? {}])).toEqual(
    before.map(({ spec }) => [spec, {}]),
  );
});

test.concurrent('hops through Git are rendered: the preview has their changes, and data loss stops them', async () => {
  const database = statefulSet({ name: 'db', namespace: 'rendered', replicas: 0 });
  const it = await managed('rendered', ['1.0.0', '1.1.0'], having('templates', database)).deploy();
  it.publish('1.2.0', CONFIG_ONLY);
  const file = await stack.planFile('rendered', { steps: [it.step(it.via())] });
  const { steps } = JSON.parse((await stack.cli(['preview', file, '-o', 'json'], PLAIN_GIT)).stdout);
  expect(steps[0].hops).toMatchObject([{ changed: ['ConfigMap rendered'] }, { removed: ['StatefulSet db'] }]);
  await it.start(it.via());
  expect([await it.halted(), await it.committed()]).toEqual([expect.stringContaining('deletes StatefulSet db'), []]);
});
