import { setTimeout as sleep } from 'node:timers/promises';
import { hasEnded } from '../../dist/protocol/status.js';
import { largestFirst, median, range, ratio, secondsOf, sum } from '../rig/figures.js';
import { Lags } from '../rig/lag.js';
import { Pool } from '../rig/pool.js';
import { yieldCpu } from '../rig/processes.js';
import { Rig, until } from '../rig/rig.js';

export const title = 'many simulated nodes, 10% at a time';

const REPLICAS = 20;
/** 1,000 pods to a namespace at every size: the controllers' work for each pod grows with its namespace. */
const DEPLOYMENTS_IN_A_NAMESPACE = 50;
const MOST_EVICTIONS = { taint: 1.15, surge: 1 };
const STATUS_EVERY_MS = 10_000;
/** The size that the targets for memory and CPU time are for. */
const TARGET_NODES = 1000;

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
async function rollOut(nodes, { pods = 10, pending: most = nodes, steer, wide = '10%', profile }) {
  const pending = Math.min(nodes, most);
  const rig = await Rig.start({ profile, flags: steer === 'surge' ? ['--allow-commands'] : [] });
  const ended = new AbortController();
  try {
    const deployments = deploymentsFor(nodes * pods);
    const pool = await Pool.create(rig.sandbox, `scale${nodes}`, { nodes, pending, deployments });
    const lags = new Lags(pool);
    // Guarded pods can run on only a few nodes, and so would move more often than others.
    if (!steer) await lags.guard();
    const hosts = new Set(pool.nodes);
    const hosted = (await rig.sandbox.list('Pod')).filter(({ spec }) => hosts.has(spec.nodeName)).length;
    // A real cluster has cores of its own. Here it would leave none for `status`.
    await yieldCpu(/^(etcd|kube-)/);
    const settings = { concurrency: wide, taintPending: steer !== undefined };
    const step = steer === 'surge' ? pool.surgeStep(settings) : pool.step(settings);
    const [cost, status] = await Promise.all([
      rig.measure(pool.name, () => rig.runPlan(pool.name, step, nodes)).finally(() => ended.abort()),
      statusTimes(rig, pool.name, ended.signal),
      lags.measure(rig.tidegate.temporal, ended.signal),
    ]);
    await pool.requireUpgraded();
    // Temporal lists a run as ended a moment after it has.
    await until(async () => (await rig.tidegate.list()).plans.every(hasEnded), 500);
    const { entries } = await rig.tidegate.history(pool.name);
    const requeued = entries.filter(({ result }) => result === 'gave-back').map(({ detail }) => detail);
    return { ...cost, requeued, pending, hosted, status, lags: lags.seconds, histories: await rig.endedRuns() };
  } finally {
    await rig.stop();
  }
}

function* figuresOf(nodes, runs, { steer }) {
  const [{ cpu, kinds, pending, hosted }] = runs;
  const perNode = (amountOf) => median(runs.map(amountOf)) / pending;
  const histories = runs.flatMap((run) => run.histories);
  const megabytes = Math.max(...histories.map(({ historySize }) => historySize)) / 1e6;
  yield {
    what: 'time per node',
    value: perNode(({ seconds }) => seconds * 1000),
    unit: 'ms',
    detail: `${pending} upgraded`,
  };
  yield {
    what: 'worker CPU per node',
    value: perNode((run) => run.cpu.worker),
    unit: 'ms',
    atMost: nodes === TARGET_NODES && steer !== 'surge' ? 150 : undefined,
    detail: largestFirst(runs[0].threads, pending),
  };
  if (hosted > 0) {
    const value = median(runs.map((run) => run.evictions / run.hosted));
    yield { what: 'evictions per pod', value, atMost: MOST_EVICTIONS[steer], detail: `${hosted} pods` };
  }
  const allCpu = perNode((run) => sum(Object.values(run.cpu)));
  yield { what: 'all CPU per node', value: allCpu, unit: 'ms', detail: largestFirst(cpu, pending) };
  yield { what: 'API requests per node', value: perNode((run) => run.requests), detail: largestFirst(kinds, pending) };
  yield { what: 'new connections per node', value: perNode((run) => run.connections) };
  const requeued = runs.flatMap((run) => run.requeued);
  yield { what: 'units requeued', value: requeued.length / runs.length, detail: requeued[0]?.slice(0, 200) };
  const peak = Math.max(...runs.map((run) => run.peakMegabytes));
  yield {
    what: 'worker memory, peak',
    value: peak,
    unit: 'MB',
    atMost: nodes <= TARGET_NODES ? 512 : undefined,
  };
  yield {
    what: 'longest history, in events',
    value: Math.max(...histories.map(({ historyLength }) => historyLength)),
    atMost: 10_000,
    detail: `largest ${megabytes.toFixed(1)} MB; workflow runs: ${runs[0].histories.length}`,
  };
}

function* statusFiguresOf(runs) {
  for (const what of ['stages', 'reasons']) {
    const lags = runs.flatMap((run) => run.lags[what]);
    const detail = `median ${range([median(lags)])} s of ${lags.length}`;
    if (lags.length > 0)
      yield { what: `longest lag of ${what} in status`, value: Math.max(...lags), unit: 's', atMost: 10, detail };
  }
  const status = runs.flatMap((run) => run.status);
  if (status.length === 0) return;
  const timesOf = (part) => status.map((times) => times[part]);
  const timed = (part) => ({ value: median(timesOf(part)), unit: 's', detail: `${range(timesOf(part))} s` });
  yield { what: '`status` meanwhile', ...timed('command'), atMost: 1 };
  yield {
    what: '`status` meanwhile, slowest',
    value: Math.max(...timesOf('command')),
    unit: 's',
    atMost: 1.5,
    detail: `of ${status.length}`,
  };
  yield { what: 'its calls to Temporal alone', ...timed('calls') };
}

export async function* run({ nodes: sizes = [100, 1000], pairs = 1, ...options }) {
  const runs = Object.fromEntries(sizes.map((size) => [size, []]));
  // The order flips, so that no size always has the warmer machine. A size is printed as soon as its last run has ended.
  for (let round = 0; round < pairs; round++) {
    for (const size of round % 2 ? sizes.toReversed() : sizes) {
      if (runs[size].push(await rollOut(size, options)) < pairs) continue;
      for (const figure of [...figuresOf(size, runs[size], options), ...statusFiguresOf(runs[size])])
        yield { ...figure, what: `${size} nodes: ${figure.what}` };
    }
  }
  const perNode = (size, key) => runs[size].map((cost) => cost[key] / cost.pending);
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
