// A worker whose policy is the one that `init` writes for a plan. Whatever else it is asked must leave no trace.
import { beforeAll, expect, test } from '@jest/globals';
import { asyncLocalStorage } from '@temporalio/activity';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { parse } from 'yaml';
import { onBranch } from '../../src/activities/gitops/repository.js';
import { nodeFacts } from '../../src/activities/health/informers.js';
import { createDependencies } from '../../src/activities/index.js';
import { taintPendingNodes } from '../../src/activities/nodes/taint.js';
import { PolicyRefusal } from '../../src/adapters/policy.js';
import { readPlan } from '../../src/plan/read.js';
import { packNodeSet } from '../../src/rules/nodes/progress.js';
import { PLAIN_GIT } from '../flux/repository.js';
import { fleetOf, planOf } from '../plan/plans.js';
import { eventually } from '../support/eventually.js';
import { isolate, packageChart } from '../support/sandbox.js';
import { useStack } from '../support/tidegate.js';
import { useWebServers } from '../support/web-server.js';
import { firstUnitOf, startByHand } from './by-hand.js';
import { policyOf, policyText } from './policies.js';

const stack = useStack({ worker: false });
const servers = useWebServers();
let allowed, other, storage, gateway, outside, policy, spec, env;

const nodeStep = (selector, image = 'sandbox/upgrade') => ({
  name: 'nodes',
  nodes: { selector, version: stack.sandbox.versions.server, job: { image }, maxUnavailable: 10 },
});
const releaseStep = (chart, rest = {}) => ({
  name: chart,
  release: {
    name: chart,
    namespace: 'allowed',
    repository: gateway.url,
    chart,
    version: '1.x',
    install: true,
    ...rest,
  },
});
const byHand = (type, input) => startByHand(stack, type, input);
const haltOf = async (name, given) => {
  await stack.start(name, given);
  return JSON.stringify(await stack.untilPhase(name, 'Halted'));
};

beforeAll(async () => {
  [allowed, other] = await Promise.all(['allowed', 'other'].map((name) => isolate(stack.sandbox, name, { count: 1 })));
  outside = await servers.start(() => 'v1.34.3');
  storage = await servers.start(() => packageChart({ name: 'shop', version: '1.0.0' }));
  const entries = {
    shop: [{ version: '1.0.0', urls: ['shop.tgz'] }],
    moved: [{ version: '1.0.0', urls: ['moved.tgz'] }],
    elsewhere: [{ version: '1.0.0', urls: [`${outside.url}/elsewhere.tgz`] }],
  };
  gateway = await servers.start(({ url }) => {
    if (url === '/index.yaml') return JSON.stringify({ apiVersion: 'v1', entries });
    if (url === '/health' || url === '/hook') return 'ok';
    if (url === '/health/moved') return { status: 302, headers: { location: '/admin' } };
    return { status: 301, headers: { location: (url === '/shop.tgz' ? storage : outside).url + url } };
  });
  env = { TIDEGATE_NOTIFY_OURS: `${gateway.url}/hook`, TIDEGATE_NOTIFY_THEIRS: `${outside.url}/s3cret` };
  await writeFile(join(stack.home, 'values.yaml'), 'nodeSelector: {pool: allowed}');
  spec = {
    health: { checks: [{ http: { url: `${gateway.url}/health` } }] },
    notify: [{ slack: { url: { env: 'TIDEGATE_NOTIFY_OURS' } } }],
    steps: [
      { ...nodeStep(allowed.selector), approval: 'once', after: { command: ['touch', join(stack.home, '{{node}}')] } },
      releaseStep('shop', { valuesFiles: ['values.yaml'] }),
    ],
  };

  policy = join(stack.home, 'policy.yaml');
  const plan = await stack.planFile('allowed', spec);
  const init = await stack.cli(['init', '--policy-for', plan, '--discover', policy], {
    ...env,
    KUBECONFIG: '/dev/null',
  });
  expect(init).toMatchObject({ exitCode: 0, stderr: '' });
  const least = parse(await readFile(policy, 'utf8')).spec;
  expect(least.urls.charts).toEqual([storage.url]);
  spec.steps[1].release.valuesFiles = [join(stack.home, 'values.yaml')];

  // Enough more for the requests that are then sent on.
  const urls = { ...least.urls, channels: [gateway.url], calendars: [gateway.url] };
  const more = { charts: [{ repository: gateway.url }], releases: ['allowed/*'], variables: ['TIDEGATE_NOTIFY_*'] };
  await writeFile(policy, policyText({ ...least, ...more, urls }));
  await stack.startWorker({ allowCommands: false, args: ['--policy', policy], env });
});

test.concurrent('the plan runs, but neither an edit nor one of its units started by hand gets further', async () => {
  const { sandbox, tidegate } = stack;
  await stack.start('allowed', spec);
  await stack.untilReason('allowed', 'approval');
  const notify = [{ slack: { url: { env: 'TIDEGATE_NOTIFY_THEIRS' } } }];
  expect(await stack.start('allowed', { ...spec, notify })).toMatchObject({
    outcome: 'rejected',
    message: expect.stringContaining(`"${outside.url}" to spec.urls.notifications`),
  });
  await tidegate.control('allowed', 'approve', { by: 'test' });
  await stack.untilPhase('allowed', 'Succeeded');
  expect(sandbox.nodeEvents('upgrade', allowed.nodes)).toHaveLength(1);
  expect(await readFile(join(stack.home, allowed.nodes[0]), 'utf8')).toBe('');
  expect(await sandbox.readyPods('allowed')).toHaveLength(1);
  await eventually(() => gateway.requests.some(({ url }) => url === '/hook'));

  const unit = { ...(await firstUnitOf(stack, 'allowed')), ticket: 'by-hand' };
  const [{ metadata: before }] = await sandbox.list('Node', { labels: other.selector });
  const jobsBefore = await sandbox.list('Job');
  const stepOf = (step) => readPlan(planOf('allowed', { steps: [step] })).steps[0];
  const run = stepOf({ name: 'run', run: { job: { image: 'sandbox/upgrade' } } });
  const forgeries = [
    ['upgradeNode', { node: { name: before.name, uid: before.uid } }, `the node ${before.name}`],
    ['upgradeNode', { node: { ...unit.node, replaces: before.name } }, `the node ${before.name}`],
    ['upgradeNode', { step: stepOf(nodeStep(allowed.selector, 'other/image')) }, 'spec.jobs'],
    ['upgradeNode', { ref: { ...unit.ref, context: 'other' } }, 'spec.contexts'],
    ['runOnce', { step: { ...run, kind: 'nodes' } }, 'add "run" to spec.steps'],
  ];
  for (const [type, change, words] of forgeries) {
    const outcome = await byHand(type, { ...unit, ...change });
    expect(outcome).toMatchObject({ result: 'failed', message: expect.stringContaining(words) });
  }
  const [after] = await sandbox.list('Node', { labels: other.selector });
  expect([after.spec.unschedulable, after.metadata.annotations]).toEqual([undefined, before.annotations]);
  expect(await sandbox.list('Job')).toHaveLength(jobsBefore.length);
  expect(outside.requests).toEqual([]);
});

test.concurrent('a plan whose last step is refused does not begin, as preview and doctor foretell', async () => {
  const valuesFrom = [{ kind: 'Secret', name: 'db', namespace: 'other' }];
  const steps = [releaseStep('shop', { name: 'first' }), { ...releaseStep('shop', { valuesFrom }), name: 'last' }];
  const refusal = `the policy ${policy} does not allow the Secret other/db`;
  expect(await haltOf('refused', { steps })).toContain(`Step last: ${refusal}`);
  expect(await stack.sandbox.list('Secret', { labels: 'name=first' })).toEqual([]);

  const fleet = join(stack.home, 'fleet.yaml');
  const waves = [{ name: 'all', clusters: [{ name: 'eu', taskQueue: 'nobody' }] }];
  await writeFile(fleet, JSON.stringify(fleetOf('spring', { plan: { steps }, waves })));
  const plan = await stack.planFile('refused', { steps: steps.slice(1) });
  for (const [command, file] of [
    ['preview', plan],
    ['preview', fleet],
    ['doctor', fleet],
  ]) {
    const result = await stack.cli([command, file, '--policy', policy, '-o', 'json']);
    expect(result).toMatchObject({ exitCode: 1, stdout: expect.stringContaining(refusal) });
  }
});

test.concurrent('no redirect, index entry, preview or notification takes the worker to another server', async () => {
  const channel = {
    name: 'a',
    nodes: { selector: allowed.selector, channel: `${gateway.url}/stable`, command: spec.steps[0].after.command },
  };
  const health = { checks: [{ http: { url: `${gateway.url}/health/moved` } }] };
  const halts = await Promise.all([
    haltOf('moved', { steps: [releaseStep('moved')] }),
    haltOf('elsewhere', { steps: [releaseStep('elsewhere')] }),
    haltOf('channel', { steps: [channel] }),
  ]);
  expect(halts).toEqual(
    [
      `chart downloads to reach ${outside.url}`,
      `chart downloads to reach ${outside.url}`,
      `channels to reach ${outside.url}/stable`,
    ].map((words) => expect.stringContaining(words)),
  );
  await stack.start('check', { health, steps: [releaseStep('shop', { name: 'checked' })] });
  await stack.untilReason('check', 'health', /checks to reach \S+\/admin/);
  expect(gateway.requests.filter(({ url }) => url === '/moved.tgz' || url === '/admin')).toHaveLength(1);

  const steps = [releaseStep('shop', { name: 'frozen' })];
  await stack.start('frozen', { freezes: [{ calendar: `${gateway.url}/a.ics` }], steps });
  await stack.untilReason('frozen', 'freeze', /spec\.urls\.calendars/);

  const document = planOf('a', { steps: [releaseStep('shop', { repository: outside.url, valuesFiles: [policy] })] });
  const { blockers } = await byHand('previewPlan', { document, settings: { from: Date.now(), hopMs: 1, nodeMs: 1 } });
  expect(blockers.map(({ message }) => /spec\.\w+$/.exec(message)[0])).toEqual(['spec.charts', 'spec.files']);

  const notice = { id: '1', event: 'finished', at: new Date().toISOString(), title: 'a', lines: [], count: 1 };
  for (const url of [{ env: 'TIDEGATE_NOTIFY_THEIRS' }, { secret: { namespace: 'other', name: 'hook' }, key: 'url' }]) {
    const destination = { id: 'a', events: ['finished'], service: { kind: 'slack', url } };
    await byHand('deliverNotices', { route: { plan: 'nobody', destination }, waiting: [notice] });
  }
  await eventually(() => /could not notify.*urls\.notifications[^]*could not notify.*spec\.secrets/.test(stack.log));
  expect(stack.log).not.toContain('s3cret');

  const git = { url: `${gateway.url}/org/repo.git`, file: 'a.yaml' };
  const host = { env: { PATH: process.env.PATH, ...PLAIN_GIT }, policy: policyOf({ git: [{ url: gateway.url }] }) };
  await expect(onBranch(host, git, (branch) => branch.head())).rejects.toThrow(PolicyRefusal);
  expect(gateway.requests.some(({ url }) => url.startsWith('/org/repo.git'))).toBe(true);
  expect(outside.requests).toEqual([]);
});

test.concurrent('a worker does not start with a bad policy, or with --allow-commands beside one', async () => {
  const results = await Promise.all([
    stack.cli(['worker', '--allow-commands'], { TIDEGATE_POLICY: policy }),
    stack.cli(['worker', '--policy', '']),
    stack.cli(['worker', '--policy', join(stack.home, 'values.yaml')]),
  ]);
  expect(results).toMatchObject(
    ['--allow-commands', 'is empty', 'values.yaml:1'].map((it) => ({
      exitCode: 2,
      stderr: expect.stringContaining(it),
    })),
  );
});

test.concurrent("a node set that a workflow makes up taints no node outside the step's selector", async () => {
  const { sandbox } = stack;
  const pools = await Promise.all(['inside', 'beside'].map((name) => isolate(sandbox, name, { count: 1 })));
  const deps = createDependencies({ env: sandbox.env, home: stack.home, policy: policyOf({}) });
  const listed = () => sandbox.list('Node', { labels: 'pool in (inside,beside)' });
  const { roster } = packNodeSet((await listed()).map((node) => nodeFacts(node)));
  const [step] = readPlan(planOf('taint', { steps: [nodeStep(pools[0].selector)] })).steps;
  const ref = { plan: 'taint', run: 'run', cluster: await deps.clusters.get().uid() };
  const request = { ref, step, pin: { version: step.nodes.version }, on: true };
  await asyncLocalStorage
    .run({}, () => taintPendingNodes({ ...deps, nodeSets: { get: async () => roster } }, request))
    .finally(() => deps.clusters.close());
  const tainted = (await listed()).filter(({ spec }) =>
    spec.taints?.some(({ effect }) => effect === 'PreferNoSchedule'),
  );
  expect(tainted.map(({ metadata }) => metadata.name)).toEqual(pools[0].nodes);
});
