// Each fault strikes, calls `struck()`, and returns once it is over. One that finds nothing to strike is not counted.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { nodeFacts } from './observer.js';
import { NAMESPACE, POOLS, RELEASES, STEPS } from './plans.js';
import { timeResumption } from './resumption.js';

const NODES = Object.values(POOLS).flat();
const WORKFLOW_TASK_COMPLETED = 7;
/** As long as Kubernetes gives a pod. */
const TERMINATION_GRACE_MS = 30_000;
const PAST_HEARTBEAT_TIMEOUT_MS = 12_000;

const setsBack = true;

/**
 * `weight`: how often it is drawn. Faults that `hold` the same thing do not overlap; all others do. Those that set work
 * back are rationed by its progress, or they would strike plans that never get anywhere.
 */
export const FAULTS = {
  'worker-sigkill': { weight: 6, setsBack, holds: 'worker', strike: (it) => replaceWorker(it, 'SIGKILL') },
  'worker-sigterm': { weight: 4, holds: 'worker', strike: (it) => replaceWorker(it, 'SIGTERM') },
  'worker-freeze': { weight: 1, setsBack, holds: 'worker', strike: freezeWorker },
  'two-workers': { weight: 2, holds: 'second worker', strike: addWorker },
  'temporal-restart': { weight: 2, setsBack, holds: 'worker', strike: restartTemporal },
  'api-outage': { weight: 3, holds: 'api', strike: (it) => awhile(it, it.world.proxy.cut(), 300, 2500) },
  'api-stall': { weight: 2, holds: 'api', strike: (it) => awhile(it, it.world.proxy.stall(), 1000, 4000) },
  'silent-watch': { weight: 3, strike: silenceWatches },
  'repository-errors': { weight: 3, holds: 'repository', strike: spoilRepository },
  'node-deleted': { weight: 1, setsBack, holds: 'node', strike: deleteNode },
  'node-never-returns': { weight: 2, holds: 'doomed node', strike: doomNode },
  'cordon-by-hand': { weight: 2, holds: 'node', strike: cordonByHand },
  suspend: { weight: 5, setsBack, strike: suspend },
  'suspend-all': { weight: 1, setsBack, holds: 'all plans', strike: suspendAll },
  'stray-signal': { weight: 2, strike: straySignal },
  abort: { weight: 1, setsBack, strike: (it) => endPlan(it, 'abort', (handle) => handle.signal('abort')) },
  'two-plans': { weight: 3, strike: addRival },
  'cancel-plan': { weight: 1, setsBack, strike: (it) => endPlan(it, 'cancel', (handle) => handle.cancel()) },
  'terminate-plan': { weight: 2, setsBack, strike: (it) => endPlan(it, 'terminate', (handle) => handle.terminate()) },
  'reset-plan': { weight: 2, setsBack, strike: resetPlan },
  'cancel-unit': { weight: 1, setsBack, strike: (it) => onUnit(it, (handle) => handle.cancel()) },
  'terminate-unit': { weight: 2, setsBack, strike: (it) => onUnit(it, (handle) => handle.terminate()) },
  'reset-unit': { weight: 3, strike: (it) => onUnit(it, (handle) => reset(it, handle)) },
};

async function awhile({ random, struck }, end, leastMs, mostMs) {
  struck();
  await sleep(random.between(leastMs, mostMs));
  end();
  await sleep(leastMs + mostMs);
}

async function stopWorker({ child, exited }, signal) {
  child.kill(signal);
  const timer = setTimeout(() => child.kill('SIGKILL'), TERMINATION_GRACE_MS);
  await exited;
  clearTimeout(timer);
}

async function replaceWorker({ world, operator, random, struck }, signal) {
  const stopped = stopWorker(world.worker, signal);
  struck();
  await stopped;
  await sleep(random.between(0, 1000));
  world.worker = await world.workers.start(world.file('home'));
  await timeResumption(world, [...operator.plans.keys()], world.worker);
  await sleep(random.between(1000, 8000));
}

/** Temporal gives its activities to another worker, and then it wakes and goes on with them. */
async function freezeWorker({ world, struck }) {
  const frozen = world.worker;
  frozen.child.kill('SIGSTOP');
  struck();
  [world.worker] = await Promise.all([world.workers.start(world.file('home')), sleep(PAST_HEARTBEAT_TIMEOUT_MS)]);
  frozen.child.kill('SIGCONT');
  await sleep(3000);
  await stopWorker(frozen, 'SIGTERM');
}

/** With a home of its own it is as good as another host: it knows nothing of the first one's subprocesses. */
async function addWorker({ world, random, struck }) {
  const home = random.pick(['home', 'other-home']);
  struck({ home });
  const worker = await world.workers.start(world.file(home));
  await sleep(random.between(15_000, 30_000));
  await stopWorker(worker, 'SIGTERM');
  await sleep(10_000);
}

async function restartTemporal({ world, struck }) {
  await world.temporal.process.stop();
  struck();
  await world.startTemporal();
  await sleep(8000);
}

function silenceWatches({ world, struck }) {
  const watches = world.proxy.silenceWatches();
  if (watches > 0) struck({ watches });
}

function spoilRepository(it) {
  const answer = it.random.pick([500, 503, 429, 404, 'reset']);
  return awhile(it, it.world.sandbox.charts.inject({ answer }), 1000, 3000);
}

async function deleteNode({ world, random, boundary, struck }) {
  const name = NODES.includes(boundary?.subject) ? boundary.subject : random.pick(NODES);
  if (!world.sandbox.node(name).up) return;
  await world.sandbox.removeNode(name);
  struck({ node: name });
  await sleep(random.between(500, 2000));
  await world.addNode(name);
}

/** It counts once the node's upgrade has taken it down. The operator replaces the node when the plan has halted. */
async function doomNode({ world, random, struck, isOver }) {
  const { sandbox, targets } = world;
  const nodes = (await sandbox.list('Node')).map(nodeFacts);
  const name = random.pick(nodes.filter((it) => NODES.includes(it.name) && it.version !== targets.kubelet))?.name;
  if (!name) return;
  const machine = sandbox.node(name);
  const doom = (fault) => sandbox.patch('Node', name, { metadata: { annotations: { 'sandbox/fault': fault } } });
  await doom('never-returns');
  while (machine.up && world.targets === targets && !isOver()) await sleep(100);
  if (machine.up) return doom(null);
  struck({ node: name });
  while (world.targets === targets && !isOver()) await sleep(100);
}

async function cordonByHand(it) {
  const { sandbox } = it.world;
  const name = it.random.pick(NODES);
  const node = await sandbox.get('Node', name);
  if (!node || node.spec.unschedulable) return;
  const change = (on, guard) => ({
    metadata: { ...guard, annotations: { 'chaos/cordoned-by-hand': on && 'true' } },
    spec: { unschedulable: on },
  });
  await sandbox.patch('Node', name, change(true, { resourceVersion: node.metadata.resourceVersion }));
  it.struck({ node: name });
  await sleep(it.random.between(4000, 8000));
  // Whoever uncordons a node in the midst of its upgrade breaks the promise themselves. Once that is verified they must
  // not wait any longer: a pod that is pinned to the node cannot recover under their cordon.
  while (!it.world.isStopped) {
    const latest = await sandbox.get('Node', name);
    if (latest?.metadata.uid !== node.metadata.uid) return;
    const guard = { resourceVersion: latest.metadata.resourceVersion };
    const { plan, isVerified } = nodeFacts(latest);
    if ((!plan || isVerified) && (await sandbox.patch('Node', name, change(null, guard)).catch(() => false))) return;
    await sleep(300);
  }
}

function planOf({ operator, random, boundary }) {
  return boundary?.plan ?? random.pick([...operator.plans.keys()]);
}

async function insist(work, { world }) {
  const succeeds = () =>
    work().then(
      () => true,
      (error) => error.name === 'WorkflowNotFoundError',
    );
  while (!(await succeeds()) && !world.isStopped) await sleep(500);
}

async function suspend(it) {
  const { world, operator, random, struck } = it;
  const name = planOf(it);
  const plan = operator.plans.get(name);
  if (!plan || plan.isSuspended || plan.isDue) return;
  plan.isSuspended = true;
  const payload = random.pick([[], ['a bare message'], [{ by: 'chaos' }], [[4, 2]]]);
  // One that seems to have failed may have arrived, so it is resumed all the same.
  await operator
    .withPlan(name, async (handle) => {
      await handle.signal('suspend', ...payload);
      world.timeline.add('shut', { plan: name, why: 'suspend' });
      struck({ plan: name });
    })
    .catch(() => undefined);
  await sleep(random.between(500, 6000));
  const resume = (handle) => {
    world.timeline.add('open', { plan: name, why: ['suspend'] });
    return handle.signal('resume', { everyone: true });
  };
  await insist(() => operator.withPlan(name, resume), it);
  plan.isSuspended = false;
}

async function suspendAll(it) {
  const { tidegate, timeline } = it.world;
  if (await tidegate.controlAll('suspend', { by: 'chaos' }).catch(() => undefined)) {
    timeline.add('shut', { plan: 'all', why: 'suspend' });
    it.struck();
  }
  await sleep(it.random.between(500, 4000));
  timeline.add('open', { plan: 'all', why: ['suspend'] });
  await insist(() => tidegate.controlAll('resume', { by: 'chaos', everyone: true }), it);
}

/** None of these matches anything, so none may be saved for later. */
function straySignal(it) {
  const [signal, payload] = it.random.pick([
    ['approve', {}],
    ['skip', { unit: 'node/none' }],
    ['retry', { unit: 'node/none' }],
    ['override', { past: ['window', 'suspension'] }],
    ['resume', { id: 'none' }],
    ['edit', { document: 7 }],
    ['unheard-of', 7],
  ]);
  return it.operator.withPlan(planOf(it), (handle) => handle.signal(signal, payload).then(() => it.struck({ signal })));
}

/** A third plan that wants the same nodes or release as one of the two. */
function addRival({ operator, random, boundary, struck }) {
  if (operator.plans.size === 0 || operator.plans.has('rival')) return;
  const step = random.pick(STEPS[boundary?.plan] ?? Object.values(STEPS).flat());
  operator.add('rival', [step]);
  struck({ step });
}

function endPlan(it, why, end) {
  const name = planOf(it);
  return it.operator.withPlan(name, async (handle, plan) => {
    if (plan.isDue || (await handle.describe()).status.name !== 'RUNNING') return;
    plan.isEnding = true;
    await end(handle);
    it.world.timeline.add('shut', { plan: name, why });
    plan.notBefore = Date.now() + it.random.between(0, 4000);
    it.struck({ plan: name });
  });
}

function resetPlan(it) {
  const name = planOf(it);
  return it.operator.withPlan(name, async (handle, plan) => {
    if (plan.isDue || plan.isEnding) return;
    // The failure that halted it may lie after the point that it goes back to.
    it.world.timeline.add('open', { plan: name, why: ['halt'] });
    plan.wasReset = true;
    await reset(it, handle);
    it.struck({ plan: name });
  });
}

async function reset({ world, random }, handle) {
  const { status, runId } = await handle.describe();
  if (status.name !== 'RUNNING') throw new Error('It has ended.');
  const { events } = await handle.fetchHistory();
  await world.tidegate.temporal.workflowService.resetWorkflowExecution({
    namespace: 'default',
    workflowExecution: { workflowId: handle.workflowId, runId },
    workflowTaskFinishEventId: random.pick(events.filter((it) => it.eventType === WORKFLOW_TASK_COMPLETED)).eventId,
    requestId: randomUUID(),
  });
}

async function onUnit({ world, operator, random, boundary, struck }, work) {
  const { subject } = boundary ?? {};
  const id =
    (NODES.includes(subject) && `node/${world.cluster}/${subject}`) ||
    (RELEASES.includes(subject) && `release/${world.cluster}/${NAMESPACE}/${subject}`) ||
    random.pick([...operator.plans.values()].flatMap(({ units = [] }) => units));
  if (!id) return;
  const { temporal } = world.tidegate;
  await temporal.withDeadline(Date.now() + 4000, () => work(temporal.workflow.getHandle(id)));
  struck({ unit: id.split('/').at(-1) });
}
