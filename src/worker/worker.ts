import { setFlagsFromString } from 'node:v8';
import type { WorkerSettings } from '../activities/dependencies.js';
import { createActivities, createDependencies } from '../activities/index.js';
import { builtFile } from '../built-file.js';
import type { TemporalTarget } from '../temporal/target.js';
import { type RunningWorker, runWorker } from '../temporal/worker.js';
import { activityGuard } from './activity-guard.js';
import { auditSinks, type EntryListener } from './audit-sink.js';
import { hopDescriber } from './hop-description.js';
import { previewActivity } from './preview-activity.js';

export interface WorkerOptions extends WorkerSettings {
  target: TemporalTarget;
  taskQueue: string;
  onEntry?: EntryListener;
  /** Until it settles, the worker runs plans but none of their units' work. */
  unitsMayRun?: Promise<void>;
}

export async function startWorker({
  target,
  taskQueue,
  onEntry,
  unitsMayRun,
  ...settings
}: WorkerOptions): Promise<RunningWorker> {
  // On a machine with memory to spare, V8 would let each heap grow to four times what is in use before collecting it.
  setFlagsFromString('--heap-growing-percent=40');
  // For the workflows' thread, which is yet to start and makes little garbage. The default costs it 48 MB.
  setFlagsFromString('--max-semi-space-size=2');
  const deps = createDependencies({ ...settings, describeHop: hopDescriber(settings) });
  // Read now, so that no later change to a file of TIDEGATE_CATALOG can fail a step in mid-run.
  await deps.catalog();
  const worker = await runWorker(target, {
    taskQueue,
    workflowBundle: { codePath: builtFile('workflow-bundle.js') },
    activities: { ...createActivities(deps), previewPlan: previewActivity(settings) },
    sinks: auditSinks(onEntry),
    interceptors: { activity: [activityGuard(deps, unitsMayRun)] },
  });
  const stopped = worker.stopped.finally(() => deps.clusters.close());
  return { stopped, stop: () => Promise.all([worker.stop(), stopped]).then() };
}
