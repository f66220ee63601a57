import { setTimeout as sleep } from 'node:timers/promises';
import { hasEnded } from '../../dist/protocol/status.js';
import { largestFirst, median, range, ratio, secondsOf, sideBySide, sum } from '../rig/figures.js';
import { Pool } from '../rig/pool.js';
import { yieldCpu } from '../rig/processes.js';
import { Rig, until } from '../rig/rig.js';

export const title = 'many simulated nodes, 10% at a time';

const REPLICAS = 20;
/** 1,000 pods to a namespace at every size: the controllers' work for each pod grows with its namespace. */
const DEPLOYMENTS_IN_A_NAMESPACE = 50;
const STATUS_EVERY_MS = 10_000;
const MEMORY_TARGET_NODES = 1000;

function deploymentsFor(pods) {
  return Array.from({ length: Math.ceil(pods / REPLICAS) }, (_, n) => ({
    name: `app${n}`,
    namespace: `team${Math.floor(n / DEPLOYMENTS_IN_A_NAMESPACE)}`,
    replicas: Math.min(REPLICAS, pods - n * REPLICAS),
  }));
}

/** Now and then until the signal, times `tidegate status`, and its calls alone from a client that is connected. */
async function statusTimes(rig, name, signal) {
  const times = [];
  while (await sleep(STATUS_EVERY_MS, true, { signal }).catch(() => false)) {
    const command = await secondsOf(() => rig.cli(['status', name]));
    times.push({ command, calls: await secondsOf(() => rig.tidegate.status(name)) });
  }
  return times;
}

/** On a rig of its own, so that no size inherits another's objects or memory. */
async function rollOut(nodes, { pods = 10, pending: most = nodes, profile }) {
  const pending = Math.min(nodes, most);
  const rig = await Rig.start({ profile });
  const ended = new AbortController();
  try {
    const deployments = deploymentsFor(nodes * pods);
    const pool = await Pool.create(rig.sandbox, `scale${nodes}`, { nodes, pending, deployments });
    // A real cluster has cores of its own. Here it would leave none for `status`.
    await yieldCpu(/^(etcd|kube-)/);
    const step = pool.step({ concurrency: '10%' });
    const [cost, status] = await Promise.all([
      rig.measure(pool.name, () => rig.runPlan(pool.name, step, nodes)).finally(() => ended.abort()),
      statusTimes(rig, pool.name, ended.signal),
    ]);
    await pool.requireUpgraded();
    // Temporal lists a run as ended a moment after it has.
    await until(async () => (await rig.tidegate.list()).plans.every(hasEnded), 500);
    return { ...cost, pending, status, histories: await rig.endedRuns() };
  } finally {
    await rig.stop();
  }
}

function* figuresOf(nodes, runs) {
  const [{ cpu, kinds, pending }] = runs;
  const perNode = (amountOf) => median(runs.map(amountOf)) / pending;
  const histories = runs.flatMap((run) => run.histories);
  const status = runs.flatMap((run) => run.status);
  const megabytes = Math.max(...histories.map(({ historySize }) => historySize)) / 1e6;
  yield {
    what: 'time per node',
    value: perNode(({ seconds }) => seconds * 1000),
    unit: 'ms',
    detail: `${pending} upgraded`,
  };
  yield { what: 'worker CPU per node', value: perNode((run) => run.cpu.worker), unit: 'ms' };
  const allCpu = perNode((run) => sum(Object.values(run.cpu)));
  yield { what: 'all CPU per node', value: allCpu, unit: 'ms', detail: largestFirst(cpu, pending) };
  yield { what: 'API requests per node', value: perNode((run) => run.requests), detail: largestFirst(kinds, pending) };
  yield { what: 'new connections per node', value: perNode((run) => run.connections) };
  const peak = Math.max(...runs.map((run) => run.peakMegabytes));
  yield {
    what: 'worker memory, peak',
    value: peak,
    unit: 'MB',
    atMost: nodes <= MEMORY_TARGET_NODES ? 512 : undefined,
  };
  yield {
    what: 'longest history, in events',
    value: Math.max(...histories.map(({ historyLength }) => historyLength)),
    atMost: 10_000,
    detail: `largest ${megabytes.toFixed(1)} MB; workflow runs: ${runs[0].histories.length}`,
  };
  if (status.length === 0) return;
  const timesOf = (part) => status.map((times) => times[part]);
  const timed = (part) => ({ value: median(timesOf(part)), unit: 's', detail: `${range(timesOf(part))} s` });
  yield { what: '`status` meanwhile', ...timed('command'), atMost: 1 };
  yield { what: 'its calls to Temporal alone', ...timed('calls') };
}

export async function* run({ nodes: sizes = [100, 1000], pairs = 1, ...options }) {
  const runs = await sideBySide(pairs, Object.fromEntries(sizes.map((size) => [size, () => rollOut(size, options)])));
  const perNode = (size, key) => runs[size].map((cost) => cost[key] / cost.pending);
  for (const size of sizes) {
    for (const figure of figuresOf(size, runs[size])) yield { ...figure, what: `${size} nodes: ${figure.what}` };
  }
  const [yardstick, ...others] = sizes;
  for (const size of others) {
    const against = (what, key, unit) =>
      ratio(`${size} against ${yardstick}: ${what}`, perNode(size, key), perNode(yardstick, key), {
        atMost: 1.3,
        unit,
      });
    yield against('time per node', 'seconds', 's');
    yield against('API requests per node', 'requests', 'requests');
  }
}
