import { NativeConnection, Worker, type WorkerOptions } from '@temporalio/worker';
import { encryptionOptions } from './encryption/worker-options.js';
import type { TemporalTarget } from './target.js';

export interface RunningWorker {
  /** Settles when the worker has stopped, by `stop` or by a fault. */
  stopped: Promise<void>;
  /** Takes no more work, cuts waits short, and lets a running helm or command finish. */
  stop: () => Promise<void>;
}

/** The widest rollout has 500 units, and most of their activities only wait. */
const ACTIVITY_SLOTS = 1500;

/** Connects, and runs a worker until it is stopped. */
export async function runWorker(
  target: TemporalTarget,
  options: Omit<WorkerOptions, 'connection' | 'namespace'>,
): Promise<RunningWorker> {
  const connection = await NativeConnection.connect(target.connection);
  const worker = await Worker.create({
    connection,
    namespace: target.namespace,
    maxConcurrentActivityTaskExecutions: ACTIVITY_SLOTS,
    maxConcurrentLocalActivityExecutions: ACTIVITY_SLOTS,
    // An activity hears of its cancellation in the answer to a heartbeat.
    maxHeartbeatThrottleInterval: '2s',
    // How long a dead worker's workflows wait before another may take them.
    stickyQueueScheduleToStartTimeout: '2s',
    ...options,
    ...(await encryptionOptions(target.encryptionKeys ?? [], options.workflowBundle)),
  });
  const stopped = worker.run().finally(() => connection.close());
  return {
    stopped,
    stop() {
      if (worker.getState() === 'RUNNING') worker.shutdown();
      return stopped;
    },
  };
}
