// The product as users run it: a `tidegate worker` process, Temporal at its stock settings, and the sandbox.
import { historyToJSON } from '@temporalio/common/lib/proto-utils';
import { execa } from 'execa';
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { findProgram } from '../../dist/adapters/programs/index.js';
import { scratchFolder } from '../../dist/adapters/servers/scratch-folder.js';
import { builtFile } from '../../dist/built-file.js';
import { Tidegate } from '../../dist/client/tidegate.js';
import { DEFAULT_TASK_QUEUE, PLAN_WORKFLOW, planWorkflowId } from '../../dist/protocol/ids.js';
import { withoutUserTargets } from '../../dist/sandbox/client-tools.js';
import { startSandbox } from '../../dist/sandbox/index.js';
import { startDevServer } from '../../dist/worker/embedded/dev-server.js';
import { sum } from './figures.js';
import { cpuByProgram, cpuByThread, peakMegabytes } from './processes.js';

const CLI = builtFile('cli/main.js');
const MAX_WAIT_MS = 3_600_000;
const UNIT_HISTORIES_KEPT = 30;

export async function until(isSo, everyMs = 100) {
  const deadline = Date.now() + MAX_WAIT_MS;
  while (!(await isSo())) {
    if (Date.now() > deadline) throw new Error(`Gave up waiting for ${isSo}`);
    await sleep(everyMs);
  }
}

function growth(before, after) {
  return Object.fromEntries(Object.entries(after).map(([key, amount]) => [key, amount - (before[key] ?? 0)]));
}

export class Rig {
  #undo = [];
  #profile;
  #flags;
  #worker;

  static async start({ profile, flags = [] }) {
    const rig = new Rig();
    rig.#profile = profile;
    rig.#flags = flags;
    await rig.#up().catch(async (error) => {
      await rig.stop();
      throw error;
    });
    return rig;
  }

  async stop() {
    for (const step of this.#undo.splice(0).reverse()) await step();
  }

  cli(args) {
    return execa(process.execPath, [CLI, ...args], { env: this.env, extendEnv: false });
  }

  startPlan(name, spec) {
    const document = { apiVersion: 'tidegate/v1', kind: 'UpgradePlan', metadata: { name } };
    return this.tidegate.start({ ...document, spec: { health: { stableFor: '0s' }, ...spec } });
  }

  /** Runs a plan of one step to its end, and fails unless it did that many units. */
  async runPlan(name, step, units) {
    await this.startPlan(name, { steps: [{ name: 'step', ...step }] });
    const handle = this.tidegate.temporal.workflow.getHandle(planWorkflowId(name));
    let hasEnded = false;
    const halting = until(async () => hasEnded || (await handle.describe()).memo.phase === 'Halted', 2000);
    const status = await Promise.race([handle.result(), halting.then(() => this.tidegate.status(name))]);
    hasEnded = true;
    if (status.phase !== 'Succeeded' || status.steps[0].units.done !== units)
      throw new Error(`Plan ${name} did not do its ${units} units: ${JSON.stringify(status)}`);
  }

  /** What some work cost: seconds, each program's CPU milliseconds, and the worker's dealings with Kubernetes. */
  async measure(name, work) {
    const before = await this.#reading();
    await work();
    const after = await this.#reading();
    const seconds = (after.at - before.at) / 1000;
    console.error(`  (${name} took ${seconds.toFixed(1)} s)`);
    const kinds = growth(before.requests, after.requests);
    return {
      seconds,
      cpu: growth(before.cpu, after.cpu),
      threads: growth(before.threads, after.threads),
      kinds,
      requests: sum(Object.values(kinds)),
      connections: after.connections - before.connections,
      evictions: after.evictions - before.evictions,
      peakMegabytes: peakMegabytes(this.#worker.pid),
    };
  }

  /** Every workflow run so far, of plans and of units, that has ended. */
  async endedRuns() {
    const runs = [];
    for await (const run of this.tidegate.temporal.workflow.list()) if (run.closeTime) runs.push(run);
    return runs;
  }

  async #keepHistories() {
    for (const [n, { workflowId, runId, type }] of (await this.endedRuns()).entries()) {
      if (type !== PLAN_WORKFLOW && n > UNIT_HISTORIES_KEPT) continue;
      const history = await this.tidegate.temporal.workflow.getHandle(workflowId, runId).fetchHistory();
      await writeFile(join(this.#profile, `${type}-${runId}.json`), historyToJSON(history));
    }
  }

  async #reading() {
    const at = performance.now();
    this.#worker.send('read');
    const [{ cpu, ...counts }] = await once(this.#worker, 'message');
    const programs = cpuByProgram({ [process.pid]: 'simulated kubelets', [this.#worker.pid]: 'worker' });
    return {
      at,
      ...counts,
      threads: cpuByThread(this.#worker.pid),
      cpu: { ...programs, worker: (cpu.user + cpu.system) / 1000 },
    };
  }

  async #up() {
    if (this.#profile) await mkdir(this.#profile, { recursive: true });
    const home = await scratchFolder('bench');
    this.#undo.push(() => home.remove());
    this.sandbox = await startSandbox();
    this.#undo.push(() => this.sandbox.stop());
    const program = await findProgram('temporal');
    const { address, process: server } = await startDevServer({ program, folder: home.path, lowLatency: false });
    this.#undo.push(() => server.stop());
    this.tidegate = new Tidegate({ namespace: 'default', connection: { address } });
    this.#undo.push(() => this.tidegate.close());
    const temporal = { TEMPORAL_ADDRESS: address, TEMPORAL_CONFIG_FILE: '/dev/null' };
    this.env = { ...withoutUserTargets(process.env), ...this.sandbox.env, ...temporal, TIDEGATE_HOME: home.path };
    await this.#startWorker();
    if (this.#profile) this.#undo.push(() => this.#keepHistories());
  }

  async #startWorker() {
    const profiling = this.#profile ? ['--cpu-prof', `--cpu-prof-dir=${this.#profile}`] : [];
    const worker = fork(CLI, ['worker', '--log-level', 'warn', ...this.#flags], {
      env: this.env,
      execArgv: ['--import', import.meta.resolve('./probe.js'), ...profiling],
      stdio: ['ignore', process.stderr, process.stderr, 'ipc'],
    });
    this.#worker = worker;
    const exited = once(worker, 'exit');
    // A profile is written only by a process that ends in good order.
    this.#undo.push(() => worker.kill(this.#profile ? 'SIGTERM' : 'SIGKILL') && exited);
    await until(() => worker.exitCode !== null || this.tidegate.hasWorker(DEFAULT_TASK_QUEUE));
    if (worker.exitCode !== null) throw new Error('The worker did not start.');
  }
}

/** Makes a case's `run` out of one that needs a rig. */
export function onRig(run) {
  return async function* (options) {
    const rig = await Rig.start(options);
    try {
      yield* run(rig, options);
    } finally {
      await rig.stop();
    }
  };
}
