// The plan workflow on a real Temporal server, over weeks. No cluster keeps a fake clock's pace, so a stand-in answers
// for it here; test/e2e runs the same controls against a real one.
import { afterAll, beforeAll } from '@jest/globals';
import { Context } from '@temporalio/activity';
import { bundleWorkflowCode, DefaultLogger, Runtime } from '@temporalio/worker';
import { randomUUID } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { fleetActivities } from '../../../src/activities/fleet/index.js';
import { hookActivities } from '../../../src/activities/hooks.js';
import { BACKENDS, createDependencies } from '../../../src/activities/index.js';
import { notificationActivities } from '../../../src/activities/notifications.js';
import { planActivities } from '../../../src/activities/plan.js';
import { unitEnds } from '../../../src/activities/unit-ending.js';
import { UNRESTRICTED } from '../../../src/adapters/policy.js';
import { scratchFolder } from '../../../src/adapters/servers/scratch-folder.js';
import { Tidegate } from '../../../src/client/tidegate.js';
import { planReader } from '../../../src/plan/read.js';
import { STEP_KINDS } from '../../../src/plan/steps/index.js';
import { isExact } from '../../../src/plan/version-range.js';
import { TidegateError } from '../../../src/protocol/errors.js';
import { ackQuery } from '../../../src/protocol/messages.js';
import { runWorker } from '../../../src/temporal/worker.js';
import { activityGuard } from '../../../src/worker/activity-guard.js';
import { planOf } from '../../plan/plans.js';
import { eventually } from '../../support/eventually.js';
import { startTemporal } from '../../support/temporal.js';
import { untilStatus } from '../../support/tidegate.js';
import { touchActivities, touchBackend, touchKind } from '../touch-kind/worker.js';

const pathOf = (file) => fileURLToPath(new URL(file, import.meta.url));

export const nodes = (extra = {}) => ({ job: { image: 'upgrade' }, verify: 'ready', ...extra });
export const release = (extra = {}) => ({
  name: 'app',
  namespace: 'app',
  repository: 'https://charts.example',
  chart: 'app',
  version: '1.*',
  ...extra,
});

/** One plan, and the cluster that it believes in. */
class Trial {
  nodes = ['a', 'b', 'c'];
  hops = ['1.1.0', '1.2.0', '1.3.0'];
  obstacles = [];
  /** Units that passed their permit and did their work, in order. */
  worked = [];
  released = [];
  /** By unit: an outcome for its next attempt, or a function that is run in its place. */
  script = new Map();
  /** Units wait here, before they ask for their permit, while it is true. */
  isHeld = false;
  /** The gate's next verdict does not come while it is true. */
  isVerdictHeld = false;
  checkFails = undefined;
  looks = 0;

  constructor(
    readonly name,
    readonly tidegate,
  ) {
    this.handle = tidegate.temporal.workflow.getHandle(`plan/${name}`);
  }

  async start(spec, { now = undefined, taskQueue = 'tidegate' } = {}) {
    this.isOnFakeClock = now !== undefined;
    const memo = now === undefined ? {} : { fakeNow: Date.parse(now) };
    const options = { workflowId: `plan/${this.name}`, taskQueue, args: [planOf(this.name, spec)], memo };
    await this.tidegate.temporal.workflow.start('upgradePlan', options);
  }

  edit(spec) {
    return this.tidegate.start(planOf(this.name, spec), { by: 'editor' });
  }

  /** A raw signal, which is dated by the workflow's own clock. Returns the plan's acknowledgement. */
  async send(verb, payload = {}) {
    const requestId = randomUUID();
    await this.handle.signal(verb, { by: 'ops', ...payload, requestId });
    return eventually(() => this.handle.query(ackQuery, requestId));
  }

  setClock(instant) {
    return this.handle.signal('clock.set', typeof instant === 'number' ? instant : Date.parse(instant));
  }

  async timers() {
    return (await this.handle.query('clock.timers')).map(({ at, summary }) => [new Date(at).toISOString(), summary]);
  }

  until(matches) {
    return untilStatus(this.tidegate, this.name, matches);
  }

  untilPhase(phase) {
    return this.until((status) => status.phase === phase && status.active.length === 0);
  }

  /** Waits until the plan is idle for exactly these kinds of reason. */
  untilWaiting(...kinds) {
    const has = ({ waitingFor }) => waitingFor.map(({ kind }) => kind).join() === kinds.join();
    return this.until((status) => has(status) && status.active.length === 0 && !status.checking);
  }

  async history(...events) {
    const { entries } = await this.tidegate.history(this.name);
    return entries.filter(({ event }) => events.length === 0 || events.includes(event));
  }

  surveyNodes({ step, inFlight, excluded, waived }) {
    const ignored = this.nodes.filter((name) => step.health.ignore.includes(`node/${name}`));
    const isDone = (name) => this.worked.includes(`${step.name}:node/${name}`);
    const pending = this.nodes.filter(
      (name) => !isDone(name) && ![...inFlight, ...excluded, ...ignored].includes(name),
    );
    const { obstacles } = this.surveyRelease({ waived });
    const slots = step.nodes.concurrency.count;
    const offered = obstacles.length > 0 ? [] : pending.slice(0, slots - inFlight.length);
    const counts = { done: this.nodes.filter(isDone).length, ignored: ignored.length, pending: pending.length };
    return {
      obstacles,
      offers: offered.map((name) => ({ name, uid: name })),
      next: pending[0],
      counts,
      ignored,
      slots,
    };
  }

  seenVersion({ step }) {
    if (step.kind === 'nodes') return step.nodes.version;
    return this.worked.findLast((unit) => unit.includes('@'))?.split('@')[1] ?? '1.0.0';
  }

  /** What the web UI shows of the plan, or of one of its units. */
  async details(handle = this.handle) {
    return (await handle.query('__temporal_workflow_metadata')).currentDetails;
  }

  precheckWave() {
    return { obstacles: this.obstacles };
  }

  surveyRelease({ waived }) {
    return { obstacles: this.obstacles.filter(({ key }) => !waived.includes(key)) };
  }
}

function standIns(trials, deps) {
  const trialOf = ({ ref }) => trials.get(ref.plan);
  const precheck = (method) => async (request) => {
    const trial = trialOf(request);
    trial.looks += 1;
    for (;;) {
      const answer = trial[method](request);
      const digest = JSON.stringify(answer);
      if (digest !== request.known) return { ...answer, digest };
      await Context.current().sleep(100);
    }
  };
  const units = {
    surveyNodes: precheck('surveyNodes'),
    surveyRelease: precheck('surveyRelease'),
    precheckWave: precheck('precheckWave'),
    pinNodes: async (request) => ({
      kind: 'nodes',
      roster: 'r',
      rosterKey: 'r',
      version: request.step.nodes.version,
      from: 'v1.33.4',
      total: trialOf(request).nodes.length,
      notes: [],
    }),
    async pinRelease(request) {
      const { hops, worked } = trialOf(request);
      const { version: range } = request.step.release;
      const listed = isExact(range) && hops.includes(range) ? hops.slice(0, hops.indexOf(range) + 1) : hops;
      const ahead = listed.filter((version) => !worked.some((unit) => unit.endsWith(`@${version}`)));
      const before = { from: '1.0.0', fromAppVersion: 'v1.0.0', fromRevision: 1 };
      return { kind: 'release', ...before, hops: ahead.map((version) => ({ version })), notes: [] };
    },
    followPlan: (request) => trialOf(request).followPlan(request),
    async releaseNode(request) {
      trialOf(request).released.push([request.node.name, request.why, request.uncordon]);
      return { leftCordoned: !request.uncordon };
    },
    async work(unit) {
      const trial = trialOf(unit);
      if (!trial.isOnFakeClock) deps.reports.report(unit, 'cordon');
      while (trial.isHeld) await Context.current().sleep(100);
      // A permit is judged by the worker's clock, which is real.
      if (!trial.isOnFakeClock) await deps.permits.require(unit, 'start');
      const scripted = trial.script.get(unit.unit);
      trial.script.delete(unit.unit);
      if (typeof scripted === 'function') await scripted(unit);
      else if (scripted) throw unitEnds(scripted);
      trial.worked.push(`${unit.step.name}:${unit.unit}`);
    },
  };
  const ofPlan = planActivities(deps, planReader({ ...STEP_KINDS, touch: touchKind }));
  async function judgeGate(request) {
    while (trials.get(request.facts.plan)?.isVerdictHeld) await Context.current().sleep(100);
    return ofPlan.judgeGate(request);
  }
  return {
    ...units,
    ...ofPlan,
    judgeGate,
    ...notificationActivities(deps),
    ...fleetActivities(deps),
    precheckWave: units.precheckWave,
    ...hookActivities(deps),
    ...touchActivities(deps),
  };
}

function dependencies(trials, settings) {
  const standIn = (backend, list, observeResult) => (deps) => ({
    ...backend(deps),
    async check({ ref }) {
      const trial = trials.get(ref.plan);
      if (trial.checkFails) throw new TidegateError(trial.checkFails);
      return { total: trial[list].length };
    },
    observeResult: async (request) => ({ ...observeResult(trials.get(request.ref.plan), request), caveats: [] }),
  });
  const deps = createDependencies(settings, {
    nodes: standIn(BACKENDS.nodes, 'nodes', (trial, request) => ({ version: trial.seenVersion(request) })),
    release: standIn(BACKENDS.release, 'hops', (trial, request) => {
      const [version, hops] = [trial.seenVersion(request), trial.worked.filter((unit) => unit.includes('@'))];
      return { version, appVersion: `v${version}`, revision: 1 + hops.length };
    }),
    touch: touchBackend,
  });
  // Each plan has a cluster of its own, unless its context names a shared one.
  deps.clusters = { get: (context) => ({ uid: async () => context ?? randomUUID() }), forRun: async () => undefined };
  return deps;
}

export function useBench(temporalOptions = {}) {
  const trials = new Map();
  const stops = [];
  const bench = {
    /** The workers' environment. */
    env: {},
    trial(name) {
      trials.set(name, new Trial(name, bench.tidegate));
      return trials.get(name);
    },
    async startWorker(taskQueue) {
      const { stop } = await runWorker(bench.tidegate.target, {
        taskQueue,
        workflowBundle: bench.workflowBundle,
        activities: standIns(trials, bench.deps),
        sinks: { auditSink: { record: { fn: () => undefined } }, deliverySink: { record: { fn: () => undefined } } },
        interceptors: { activity: [activityGuard(bench.deps)] },
        maxHeartbeatThrottleInterval: '200ms',
        stickyQueueScheduleToStartTimeout: '1s',
      });
      stops.push(stop);
      await eventually(() => bench.tidegate.hasWorker(taskQueue));
      return stop;
    },
  };
  beforeAll(async () => {
    const logger = new DefaultLogger(process.env.TIDEGATE_TEST_LOG ? 'WARN' : 'ERROR');
    Runtime.install({
      logger,
      telemetryOptions: { logging: { filter: { core: process.env.TIDEGATE_TEST_LOG ? 'WARN' : 'ERROR' } } },
    });
    [bench.temporal, bench.workflowBundle] = await Promise.all([
      startTemporal(temporalOptions),
      bundleWorkflowCode({
        workflowsPath: pathOf('workflows.ts'),
        workflowInterceptorModules: [pathOf('fake-clock.ts'), pathOf('../../../src/workflows/task-boundaries.ts')],
        payloadConverterPath: pathOf('../../../src/workflows/payload-converter.ts'),
        logger,
      }),
    ]);
    bench.tidegate = new Tidegate({ namespace: 'default', connection: { address: bench.temporal.address } });
    bench.home = await scratchFolder('home');
    bench.deps = dependencies(trials, { env: bench.env, home: bench.home.path, policy: UNRESTRICTED });
    await bench.startWorker('tidegate');
  });
  afterAll(async () => {
    await Promise.all(stops.map((stop) => stop()));
    await bench.tidegate?.close();
    await bench.temporal?.stop();
    await bench.home?.remove();
  });
  return bench;
}
