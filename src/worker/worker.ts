import { NativeConnection, Worker } from '@temporalio/worker';
import { setFlagsFromString } from 'node:v8';
import type { Dependencies } from '../activities/dependencies.js';
import { createActivities } from '../activities/index.js';
import { Clusters } from '../adapters/kubernetes/clusters.js';
import { builtFile } from '../built-file.js';
import type { TemporalTarget } from '../temporal/target.js';
import { activityGuard } from './activity-guard.js';
import { auditSinks, type EntryListener } from './audit-sink.js';

export interface WorkerOptions extends Omit<Dependencies, 'clusters'> {
  target: TemporalTarget;
  taskQueue: string;
  onEntry?: EntryListener;
  /** Until it settles, the worker runs plans but none of their units' work. */
  unitsMayRun?: Promise<void>;
}

export interface RunningWorker {
  /** Settles when the worker has stopped, by `stop` or by a fault. */
  stopped: Promise<void>;
  /** Takes no more work, cuts waits short, and lets a running helm or command finish. */
  stop: () => Promise<void>;
}

/** The widest rollout has 500 units, and most of their activities only wait. */
const ACTIVITY_SLOTS = 1500;

export async function startWorker({
  target,
  taskQueue,
  onEntry,
  unitsMayRun,
  ...deps
}: WorkerOptions): Promise<RunningWorker> {
  // On a machine with memory to spare, V8 would let each heap grow to four times what is in use before collecting it.
  setFlagsFromString('--heap-growing-percent=40');
  // For the workflows' thread, which is yet to start and makes little garbage. The default costs it 48 MB.
  setFlagsFromString('--max-semi-space-size=2');
  const connection = await NativeConnection.connect(target.connection);
  const clusters = new Clusters(deps.env);
  const worker = await Worker.create({
    connection,
    namespace: target.namespace,
    taskQueue,
    workflowBundle: { codePath: builtFile('workflow-bundle.js') },
    activities: createActivities({ ...deps, clusters }),
    sinks: auditSinks(onEntry),
    interceptors: { activity: [(context) => activityGuard(context, unitsMayRun)] },
    maxConcurrentActivityTaskExecutions: ACTIVITY_SLOTS,
    maxConcurrentLocalActivityExecutions: ACTIVITY_SLOTS,
    // An activity hears of its cancellation in the answer to a heartbeat.
    maxHeartbeatThrottleInterval: '2s',
    // How long a dead worker's workflows wait before another may take them.
    stickyQueueScheduleToStartTimeout: '2s',
  });
  const stopped = worker.run().finally(async () => {
    clusters.close();
    await connection.close();
  });
  return {
    stopped,
    stop() {
      if (worker.getState() === 'RUNNING') worker.shutdown();
      return stopped;
    },
  };
}
