// `npm run histories`: takes every workflow through its main branches on real servers, and keeps the histories.
import { beforeAll, describe, expect, test } from '@jest/globals';
import { PLAIN_GIT } from '../flux/repository.js';
import { pinnedTo, scene, shutWindow } from '../nodes/fixture.js';
import { CONFIG_ONLY, Subject } from '../releases/fixture.js';
import { eventually } from '../support/eventually.js';
import { DEFAULT_TEMPLATES, deployment, pdb } from '../support/sandbox.js';
import { useStack } from '../support/tidegate.js';
import { useWebServers } from '../support/web-server.js';
import { RELEASE, requireUncommitted, writeSet } from './archive.js';
import { clusterScenarios, providersAndKarpenter } from './clusters.js';
import { fleetScenarios } from './fleets.js';
import { gitScenarios } from './git.js';
import { multiStepScenarios, suspendAll } from './multi-step.js';

const SET = process.env.TIDEGATE_HISTORY_SET || RELEASE;
requireUncommitted(SET);

const HOOKS = { before: { command: ['true'] }, after: { command: ['true'] } };
const TESTED = { templates: { ...CONFIG_ONLY.templates, 'test.yaml': DEFAULT_TEMPLATES['test.yaml'] } };

const stack = useStack({ worker: false, temporal: { settings: ['limit.historyCount.suggestContinueAsNew=80'] } });
const servers = useWebServers();
const handleOf = (id: string, run?: string) => stack.tidegate.temporal.workflow.getHandle(id, run);
let played = 0;
const posted = new Set();

beforeAll(async () => {
  // Each plan's first notification is refused once, and so is retried.
  const { url } = await servers.start(({ body }) => {
    const { plan } = JSON.parse(body);
    return posted.has(plan) ? 'ok' : (posted.add(plan), { status: 503 });
  });
  const env = { ...PLAIN_GIT, TIDEGATE_NOTIFY_URL: url, TIDEGATE_NOTIFY_KEY: 'k'.repeat(32) };
  const spare = stack.sandbox.addNodes({ count: 1, labels: { pool: 'spare' } });
  await Promise.all([stack.startWorker({ env }), spare]);
});

async function installed(name: string, versions = ['1.0.0', '1.1.0'], chart = CONFIG_ONLY) {
  const app = new Subject(stack, name).publish(versions, { ...chart, values: { nodeSelector: { pool: 'spare' } } });
  await app.install();
  return app;
}

async function blocked(name: string) {
  const it = await scene(stack, name);
  const app = { namespace: it.namespace, name: 'app' };
  await it.deploy(1, deployment({ ...app, ...pinnedTo(it.nodes[0]) }), pdb({ ...app, maxUnavailable: 0 }));
  return it;
}

const SCENARIOS = {
  ...multiStepScenarios(stack, installed),
  ...clusterScenarios(stack),
  ...fleetScenarios(stack, installed),
  ...gitScenarios(stack, HOOKS),

  async 'nodes by Job, with hooks, taints, a delay and notifications'() {
    const it = await scene(stack, 'plain', { count: 3 });
    const job = it.job('sandbox/upgrade', { prepare: { image: 'sandbox/noop' } });
    const webhook = { url: { env: 'TIDEGATE_NOTIFY_URL' }, signingKey: { env: 'TIDEGATE_NOTIFY_KEY' } };
    const steps = [it.step({ job, concurrency: 2, taintPending: true }, { ...HOOKS, delay: '1s' })];
    await stack.start('plain', { steps, notify: [{ webhook }] });
    await it.succeeds();
  },

  async 'a window, an override, a suspension, an approval and an edit'() {
    const it = await scene(stack, 'gated', { count: 2 });
    await it.start({}, { windows: [shutWindow()] });
    await it.waitsFor('window');
    await it.control('override', { past: ['window'], message: 'urgent' });
    await stack.until('gated', ({ steps }) => steps[0].units.done === 1);
    await it.control('suspend', { for: '1h' });
    await it.start({}, { approval: 'each' });
    await it.waitsFor('approval');
    await it.control('approve');
    await it.control('resume');
    await it.succeeds();
  },

  async 'nodes that `when` finds due, and no longer due'() {
    const it = await scene(stack, 'due', { count: 2, annotations: { 'sandbox/reboot-required': 'yes' } });
    await it.start({ when: { job: it.job('sandbox/reboot-required') } }, { approval: 'once' });
    await stack.until('due', ({ steps }) => steps[0].next);
    await it.annotate(it.nodes[0], { 'sandbox/reboot-required': null });
    await it.control('approve');
    await it.succeeds();
  },

  async 'lists of hooks, and a `finally` that fails, for nodes and hops'() {
    const [passes, fails] = [{ command: ['true'] }, { command: ['false'] }];
    const hooks = { before: [passes, { ...fails, versions: '>=9' }], after: [passes, passes] };
    const [it, app] = [await scene(stack, 'listed-nodes'), await installed('listed-hops')];
    await it.start({}, { ...hooks, finally: [fails, passes] });
    await it.halts();
    await it.start({}, { ...hooks, finally: passes });
    await it.control('retry');
    await it.succeeds();
    await app.start({}, { before: fails, finally: [fails, passes] });
    await app.halted();
    await app.start({}, { ...hooks, finally: passes });
    await app.control('retry');
    await app.succeeded();
  },

  async 'a node that fails, is retried and is skipped'() {
    const it = await scene(stack, 'failing');
    await it.start({ command: ['false'] });
    await it.halts();
    await it.control('retry');
    await it.halts();
    await it.control('skip', { uncordon: true });
    await it.succeeds();
  },

  async 'a node that its upgrade deletes, and that comes back after a halt'() {
    const it = await scene(stack, 'deleted');
    const settings = { command: ['kubectl', 'delete', 'node', '{{node}}'] };
    await it.start({ ...settings, timeout: '3s' });
    await it.halts();
    await it.start(settings);
    await it.control('retry');
    await it.waitsFor('health', /was deleted/);
    await stack.sandbox.addNodes({ names: it.nodes, version: it.version, labels: { pool: it.name } });
    await it.succeeds();
  },

  async 'a node that is deleted during its drain'() {
    const it = await blocked('lost');
    await it.start();
    await it.waitsFor('drain');
    await stack.sandbox.removeNode(it.nodes[0]);
    await it.waitsFor('health', /0 of 1 Ready/);
    await stack.sandbox.delete('Deployment', 'lost/app');
    await it.succeeds();
  },

  async 'a failure in a step that an edit then renames'() {
    const app = await installed('outlived');
    await app.start({}, { after: { command: ['false'] } });
    await app.halted();
    await app.start({}, { name: 'renamed' });
    await app.control('retry');
    await app.succeeded();
  },

  async 'a wait for a budget that is suspended meanwhile, and so heartbeats slowly'() {
    const it = await scene(stack, 'idle', { count: 2 });
    const cordon = (unschedulable) => stack.sandbox.patch('Node', it.nodes[1], { spec: { unschedulable } });
    await cordon(true);
    await it.start({ maxUnavailable: 1 });
    await it.waitsFor('budget');
    await it.control('suspend');
    await stack.untilPhase('idle', 'Suspended');
    await it.control('resume');
    await cordon(false);
    await it.succeeds();
  },

  async 'a drain that is deferred, and an abort'() {
    const it = await blocked('deferred');
    await it.start({ drain: { timeout: '1s' } });
    await it.halts();
    await it.abort();
  },

  async 'a drain that is given back through its unit, and then cancelled'() {
    const it = await blocked('cancelled');
    await it.start();
    await it.waitsFor('drain');
    await handleOf((await handleOf('plan/cancelled').describe()).raw.pendingChildren[0].workflowId).signal('suspend');
    await stack.until('cancelled', ({ active }) => active.length === 0);
    await it.control('resume');
    await it.waitsFor('drain');
    await handleOf('plan/cancelled').cancel();
    await stack.untilPhase('cancelled', 'Aborted');
  },

  async 'hops with hooks, a wait for recovery and tests'() {
    const app = await installed('hops', ['1.0.0', '1.1.0', '1.2.0'], TESTED);
    await app.start({ test: true }, { ...HOOKS, health: { stableFor: '1s' } });
    await app.succeeded();
  },

  async 'a hop that fails, is rolled back and is skipped'() {
    const app = await installed('broken');
    await app.start({ onFailure: 'rollback' }, { after: { command: ['false'] } });
    await app.halted();
    await app.control('skip');
    await app.succeeded();
  },

  async 'a lock, and a unit that is terminated'() {
    const app = await installed('locked');
    await app.start({}, { before: { command: ['sleep', '60'] } });
    await stack.untilStage('locked', 'before');
    await stack.start('second', { steps: [app.step()] });
    await stack.untilReason('second', 'lock');
    await handleOf((await handleOf('plan/locked').describe()).raw.pendingChildren[0].workflowId).terminate();
    await stack.untilPhase('second', 'Succeeded');
    await app.halted();
    await app.control('abort');
  },

  async 'following, with a new version and drift'() {
    const app = await installed('followed', ['1.0.0']);
    const follow = { interval: '1s', driftInterval: '1s' };
    await stack.start('followed', { steps: [app.step({ drift: 'correct' })], follow });
    await stack.untilPhase('followed', 'Following');
    app.publish('1.1.0', CONFIG_ONLY);
    await stack.until('followed', ({ steps: [{ version, state }] }) => version === '1.1.0' && state === 'Done');
    await stack.sandbox.patch('ConfigMap', 'followed/followed', { data: { version: 'edited' } });
    await eventually(async () => (await app.configMap()).version === '1.1.0');
    await stack.until('followed', ({ active }) => active.length === 0);
    await app.control('abort');
  },

  async 'a plan that is invalid, and one that fails its check'() {
    await stack.start('invalid', { steps: 7 });
    await expect(handleOf('plan/invalid').result()).rejects.toThrow();
    const app = new Subject(stack, 'missing');
    await app.start();
    await app.halted();
    await app.control('abort');
  },
};

describe('scenarios', () => {
  test.concurrent.each(Object.keys(SCENARIOS))('%s', (name) => SCENARIOS[name]().then(() => (played += 1)));
});

describe('then', () => {
  test('all plans are suspended and resumed', () => suspendAll(stack, installed));

  test('providers upgrade, and Karpenter replaces a node', () => providersAndKarpenter(stack));

  test('the histories are written', async () => {
    expect(played).toBe(Object.keys(SCENARIOS).length);
    const executions = await eventually(async () => {
      const listed = [];
      for await (const execution of stack.tidegate.temporal.workflow.list())
        if (execution.workflowId !== 'suspend/all') listed.push(execution);
      return listed.every(({ status }) => status.name !== 'RUNNING') && listed;
    });
    expect(executions.map(({ status }) => status.name)).toContain('CONTINUED_AS_NEW');
    const runs = [];
    for (const { type, workflowId, runId } of executions.reverse()) {
      runs.push({ type, workflowId, history: await handleOf(workflowId, runId).fetchHistory() });
    }
    writeSet(SET, runs);
  });
});
