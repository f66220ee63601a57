// The worker of many clusters that do not exist. Workflows, gates and permits are the product's; what would call
// Kubernetes or helm is a stand-in. It tells its parent when each hop begins and ends.
import { Context } from '@temporalio/activity';
import { DefaultLogger, Runtime } from '@temporalio/worker';
import { Policy } from '../../dist/adapters/policy.js';
import { BACKENDS, createActivities, createDependencies } from '../../dist/activities/index.js';
import { builtFile } from '../../dist/built-file.js';
import { runWorker } from '../../dist/temporal/worker.js';
import { activityGuard } from '../../dist/worker/activity-guard.js';

const { taskQueue, version, hopMs } = JSON.parse(process.argv[2]);
const { env } = process;

const deps = createDependencies(
  { env, home: env.TIDEGATE_HOME, policy: new Policy({ commands: [] }) },
  {
    release: (given) => ({
      ...BACKENDS.release(given),
      check: async () => ({ total: 1 }),
      observeResult: async () => ({ version, revision: 2, caveats: [] }),
    }),
  },
);
deps.clusters = { get: (context) => ({ uid: async () => context }), forRun: async () => undefined };

/** As a precheck does, it waits until its answer is not the known one. */
async function healthy(known, digestNow) {
  while (digestNow() === known) await Context.current().sleep(1000);
  return { obstacles: [], digest: digestNow() };
}

const standIns = {
  pinRelease: async () => ({ kind: 'release', from: '1.0.0', fromRevision: 1, hops: [{ version }], notes: [] }),
  surveyRelease: ({ known }) => healthy(known, () => 'healthy'),
  // A watch reports as often as the real one does.
  precheckWave: ({ known, maxGapMs }) => healthy(known, () => String(Math.floor(Date.now() / (maxGapMs / 3)))),
  async deployHop(unit) {
    const askedAt = Date.now();
    await deps.permits.require(unit, 'start');
    const hop = { cluster: unit.ref.context, askedAt, from: Date.now() };
    await Context.current().sleep(hopMs);
    process.send({ ...hop, to: Date.now() });
    return { hasRecovered: true, hasTests: false };
  },
};

process.on('disconnect', () => process.exit());
Runtime.install({ logger: new DefaultLogger('ERROR'), telemetryOptions: { logging: { filter: { core: 'ERROR' } } } });
await runWorker(
  { namespace: 'default', connection: { address: env.TEMPORAL_ADDRESS } },
  {
    taskQueue,
    workflowBundle: { codePath: builtFile('workflow-bundle.js') },
    activities: { ...createActivities(deps), ...standIns },
    sinks: { auditSink: { record: { fn: () => undefined } }, deliverySink: { record: { fn: () => undefined } } },
    interceptors: { activity: [activityGuard(deps)] },
  },
);
