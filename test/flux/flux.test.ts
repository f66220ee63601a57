import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { existsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { parse, stringify } from 'yaml';
import { CONFIG_ONLY, Subject } from '../releases/fixture.js';
import { eventually } from '../support/eventually.js';
import { DEFAULT_TEMPLATES, namespace } from '../support/sandbox.js';
import { useStack } from '../support/tidegate.js';
import { PLAIN_GIT, Repository } from './repository.js';
import { FILE, fluxObject, installCrds, StandIn } from './stand-in.js';

const MESSAGE = 'suspend.toolkit.fluxcd.io/message';
const stack = useStack({ worker: false });
const standIns: StandIn[] = [];

beforeAll(() =>
  Promise.all([
    stack.startWorker({ env: PLAIN_GIT }),
    installCrds(stack.sandbox),
    stack.sandbox.addNodes({ count: 1 }),
  ]),
);
afterAll(() => Promise.all(standIns.map((standIn) => standIn.stop())));

/** A release that Flux has deployed from Git. */
class Managed extends Subject {
  repository: Repository;
  flux: StandIn;
  spec = {};

  /** As a person might keep it, with Windows' line ends. */
  manifests(version: string) {
    const { name } = this;
    const chart = { spec: { chart: name, version, sourceRef: { kind: 'HelmRepository', name } } };
    const [source, release] = this.spec.chartRef
      ? [fluxObject('OCIRepository', name, name, { url: `oci://127.0.0.1/${name}`, ref: { tag: version } }), this.spec]
      : [fluxObject('HelmRepository', name, name, { url: stack.sandbox.charts.url }), { chart, ...this.spec }];
    const documents = [source, fluxObject('HelmRelease', name, name, release)].map((it) => stringify(it));
    return `# Was 1.0.0 at first.\n${documents.join('---\n')}`.replaceAll('\n', '\r\n');
  }

  async deploy(spec = {}, version = '1.0.0') {
    this.spec = spec;
    await this.apply();
    this.repository = await new Repository(join(stack.home, this.name)).create({ [FILE]: this.manifests(version) });
    this.flux = new StandIn(stack.sandbox, this.name, this.repository);
    await this.flux.start();
    standIns.push(this.flux);
    return this;
  }

  via(git = {}) {
    return { via: { git: { url: this.repository.url, file: FILE, ...git } } };
  }

  /** Why a plan of its own, with this release, is stopped by the check before the run. */
  async refusal(plan: string, release = {}) {
    await stack.start(plan, { steps: [this.step(release)] });
    const { waitingFor, steps } = await stack.untilPhase(plan, 'Halted');
    expect(steps[0].state).toBe('Pending');
    return waitingFor[0].message;
  }

  /** What Tidegate has committed. */
  async committed() {
    return (await this.repository.subjects()).flatMap((subject) => /^Upgrade .* to (.*)/.exec(subject)?.[1] ?? []);
  }

  setSuspended(kind: string, suspend: boolean, message = null) {
    const patch = { metadata: { annotations: { [MESSAGE]: message } }, spec: { suspend } };
    return stack.sandbox.patch(kind, `${this.name}/${this.name}`, patch);
  }
}

function managed(name: string, versions = ['1.0.0', '1.1.0'], details = CONFIG_ONLY) {
  return new Managed(stack, name).publish(versions, details);
}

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
    await it.start({}, { approval: 'each' });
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
    await stack.cli(['flux', 'suspend', 'hr/held', '-m', 'INC-42: failover', '--by', 'on-call']);
    await it.start(it.via());
    expect(await stack.untilReason('held', 'suspension')).toMatchObject({
      message: 'HelmRelease held/held is suspended by on-call: INC-42: failover',
      clear: 'tidegate flux resume helmrelease/held -n held',
    });
    expect(await it.committed()).toEqual([]);

    await it.flux.wake(true);
    await it.flux.setStatus({ observedGeneration: (await it.flux.get('HelmRelease')).metadata.generation + 1 });
    await it.setSuspended('HelmRelease', false);
    await stack.untilReason('held', 'health', /is still at v1\.0\.0\+0123456789ab/);
    const { history } = (await it.flux.get('HelmRelease')).status;
    await it.flux.setStatus({ history: [{ version: 2, status: 'deployed', chartVersion: 'v1.1.0' }, ...history] });
    await stack.untilReason('held', 'health', /Helm's records do not show that version/);

    await it.setSuspended('HelmRelease', true, 'not now');
    await stack.untilReason('held', 'suspension', /is suspended: not now/);
    await it.setSuspended('HelmRelease', false);
    await it.flux.wake();
    await it.succeeded();
    expect(await it.repository.read(FILE)).toBe(it.manifests('v1.1.0'));
    expect(await it.history()).toEqual(['v1.0.0 superseded', 'v1.1.0 deployed']);
  },
);

test.concurrent("Flux's failure halts in its own words, and neither a retry nor a new run commits again", async () => {
  const it = managed('stalled');
  await it.apply({
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: 'db' },
    stringData: { login: 's3cr3t-from-a-secret' },
  });
  await it.deploy({ valuesFrom: [{ kind: 'Secret', name: 'db', valuesKey: 'login', targetPath: 'db.login' }] });
  it.flux.failures['1.1.0'] = 'Stalled';
  await it.start(it.via());
  expect(await it.halted()).toMatch(
    /is stalled: Failed to upgrade after 1 attempt\(s\); Helm upgrade to 1\.1\.0 failed: login with \[redacted\] refused/,
  );

  it.flux.failures['1.1.0'] = 'Remediated';
  await it.control('retry');
  await eventually(async () =>
    expect(await it.halted()).toMatch(/was remediated: .*Helm rollback to previous release/),
  );

  await it.control('abort');
  await eventually(async () => (await stack.tidegate.status('stalled')).phase === 'Aborted');
  it.flux.failures = {};
  await it.start(it.via());
  await it.succeeded();
  expect(it.flux.attempts).toEqual(['1.0.0', '1.1.0', '1.1.0', '1.1.0']);
  expect(await it.committed()).toEqual(['1.1.0']);
});

test.concurrent("a push that loses a race is made again on the new head, but only with the gate's leave", async () => {
  const it = await managed('race').deploy();
  const { repository } = it;
  await repository.commit({ 'README.md': 'Read me' }, 'A colleague');
  await repository.git('fetch', '--quiet', repository.clone, 'main:colleague');
  const [arrived, go] = [join(repository.url, 'arrived'), join(repository.url, 'go')];
  await repository.hook(
    'pre-receive',
    `[ -e arrived ] && exit 0; touch arrived; until [ -e go ] || [ ! -e HEAD ]; do sleep 0.1; done`,
  );
  await it.start(it.via());
  await eventually(() => existsSync(arrived));
  await repository.git('update-ref', 'refs/heads/main', 'colleague');
  await it.control('suspend', { message: 'wait' });
  await writeFile(go, '');
  await stack.until('race', ({ phase, active }) => phase === 'Suspended' && active.length === 0);
  expect(await it.committed()).toEqual([]);

  await repository.hook('pre-receive', `[ -e refused ] && exit 0; touch refused; exit 1`);
  await it.control('resume');
  await it.succeeded();
  expect(await repository.subjects()).toEqual(['Start', 'A colleague', 'Upgrade race/race from 1.0.0 to 1.1.0']);
  expect(await repository.read('README.md')).toBe('Read me');
});

test.concurrent('a push that lands but whose answer is lost is not made twice; a protected branch halts', async () => {
  const it = await managed('lost', ['1.0.0', '1.1.0', '1.2.0']).deploy();
  await it.repository.hook('pre-receive', '[ ! -e landed ] || { echo "main is protected"; exit 1; }');
  await it.repository.hook('reference-transaction', '[ "$1" != committed ] || { touch landed; kill -9 $PPID; }');
  await it.start(it.via());
  expect(await it.halted()).toMatch(/cannot push to branch main of .*main is protected/);
  expect(await it.committed()).toEqual(['1.1.0']);
  expect(await it.history()).toEqual(['1.0.0 superseded', '1.1.0 deployed']);
});

test.concurrent('a version that someone else commits halts the hop, before our commit and after it', async () => {
  const it = await managed('meddled', ['1.0.0', '1.1.0', '1.2.0']).deploy();
  await it.flux.wake(true);
  await it.repository.push({ [FILE]: it.manifests('1.2.0') }, 'Jump');
  await it.start(it.via());
  expect(await it.halted()).toMatch(
    /spec\.chart\.spec\.version in apps\/release\.yaml is 1\.2\.0.*someone has changed it/,
  );
  expect(await it.committed()).toEqual([]);

  await it.repository.push({ [FILE]: it.manifests('1.0.0') }, 'Back');
  await it.control('retry');
  await eventually(async () => (await it.committed()).length === 1);
  await it.repository.push({ [FILE]: it.manifests('1.2.0') }, 'Jump again');
  await stack.untilReason('meddled', 'health', /is still at 1\.0\.0/);
  await it.flux.wake();
  expect(await it.halted()).toMatch(/HelmRelease meddled\/meddled now asks for 1\.2\.0.*someone has changed it/);
  expect(await it.committed()).toEqual(['1.1.0']);
});

test.concurrent(
  'a release that is stored apart is known by its default name; a commit that never arrives halts',
  async () => {
    const it = await managed('apart').deploy({ targetNamespace: 'shop', test: { enable: true } });
    const release = { name: 'shop-apart', namespace: 'shop' };
    expect(await it.refusal('apart-direct', release)).toMatch(
      /belongs to Flux's HelmRelease apart\/apart.*storageNamespace/,
    );
    expect(await it.refusal('apart-misnamed', it.via())).toMatch(/release apart\/apart belongs to no HelmRelease/);

    await it.flux.wake(true);
    await it.start({ ...release, ...it.via(), test: true, timeout: '1s' });
    expect(await it.halted()).toMatch(/did not have 1\.1\.0 Ready within 1s.*the commit has not reached HelmRelease/);
    await it.flux.wake();
    await it.control('retry');
    await it.succeeded();
    expect(await it.history()).toEqual(['1.0.0 superseded', '1.1.0 deployed']);
    expect(await it.committed()).toEqual(['1.1.0']);
  },
);

test.concurrent('a worker that is killed as its push lands does not commit again, even after a revert', async () => {
  const it = await new Managed(stack, 'crash', 'crash').publish(['1.0.0', '1.1.0'], CONFIG_ONLY).deploy();
  await it.flux.wake(true);
  const worker = await stack.startWorker({ taskQueue: 'crash', env: PLAIN_GIT });
  await it.repository.hook('post-receive', 'until [ -e go ] || [ ! -e HEAD ]; do sleep 0.1; done');
  await it.start(it.via());
  await eventually(async () => (await it.committed()).length === 1);
  await worker.kill();
  await writeFile(join(it.repository.url, 'go'), '');
  await it.repository.push({ [FILE]: it.manifests('1.0.0') }, 'Revert');
  await stack.startWorker({ taskQueue: 'crash', env: PLAIN_GIT });
  expect(await it.halted()).toMatch(/is back at 1\.0\.0/);
  expect(await it.committed()).toEqual(['1.1.0']);
});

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
  const kinds = ['HelmRelease', 'Kustomization', 'GitRepository'];
  await sandbox.apply(
    namespace('ops'),
    kinds.map((kind) => fluxObject(kind, 'ops', 'base')),
  );
  const flux = (...args) => stack.cli(['flux', ...args, '-n', 'ops']);
  const all = () => Promise.all(kinds.map((kind) => sandbox.get(kind, 'ops/base')));

  await flux('suspend', 'Kustomizations/base', '-m', 'move \u001b[2J', '--by', 'on-call');
  await flux('suspend', 'source/base', '-m', 'rotating keys');
  await flux('suspend', '--all');
  const [release, kustomization] = await all();
  expect([release.spec, release.metadata.annotations ?? {}]).toEqual([{ suspend: true }, {}]);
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
    kinds.map(() => [{}, {}]),
  );
});
