import { missingProgram } from '../activities/commands.js';
import type { Dependencies } from '../activities/dependencies.js';
import { createDependencies } from '../activities/index.js';
import { earlierSteps } from '../activities/release/pin.js';
import type { Plan, Step } from '../plan/model.js';
import { commandsOf } from '../plan/steps/index.js';
import { isFollowed } from '../protocol/follow.js';
import type { RenderSettings } from './hop-renderer.js';
import { previewNodes } from './nodes.js';
import { previewRelease } from './release.js';
import type { NodesPreview, Preview, ReleasePreview, StepPreview } from './report.js';
import { SimulatedCluster } from './simulated-cluster.js';
import { forecastWindows, type Pace } from './timeline.js';

export type PreviewOptions = Pick<Dependencies, 'env' | 'home'> & Pace & RenderSettings;

/** Goes through a plan by the rules of a run, and only reads. It needs no Temporal. */
export async function previewPlan(plan: Plan, options: PreviewOptions): Promise<Preview> {
  const { env, home } = options;
  // No command is run. Whether a worker would allow one is for that worker to say.
  const deps = createDependencies({ env, home, allowsCommand: () => true });
  const { clusters } = deps;
  try {
    const cluster = clusters.get(plan.context);
    const ref = { plan: plan.name, run: 'preview', context: plan.context, cluster: await cluster.uid() };
    const kubernetes = await cluster.serverVersion();
    const simulated = new SimulatedCluster(deps, ref, cluster, kubernetes);
    const steps: StepPreview[] = [];
    for (const step of plan.steps) steps.push(await previewStep(simulated, plan, step, options));
    const forecast = forecastWindows(simulated, plan, steps, options);
    const { blockers, warnings } = simulated;
    return { name: plan.name, context: cluster.context, kubernetes, steps, blockers, warnings, ...forecast };
  } finally {
    clusters.close();
  }
}

async function previewStep(
  simulated: SimulatedCluster,
  plan: Plan,
  step: Step,
  settings: RenderSettings,
): Promise<StepPreview> {
  const { name } = step;
  settings.onProgress?.(name);
  findMissingPrograms(simulated, step);
  switch (step.kind) {
    case 'nodes': {
      const { version } = step.nodes;
      const preview: NodesPreview = {
        name,
        kind: 'nodes',
        version,
        nodes: [],
        batches: [],
        done: [],
        ignored: [],
        notes: [],
      };
      await simulated.attempt(name, () => previewNodes(simulated, step, preview));
      return preview;
    }
    case 'release': {
      const [release, { kubernetes }] = [`${step.release.namespace}/${step.release.name}`, simulated];
      const preview: ReleasePreview = { name, kind: 'release', release, kubernetes, hops: [], notes: [] };
      const follows = plan.follow !== undefined && isFollowed(step, plan.steps);
      await simulated.attempt(name, () =>
        previewRelease(simulated, step, preview, {
          ...settings,
          isFollowed: follows,
          earlier: earlierSteps(step, plan),
        }),
      );
      return preview;
    }
  }
}

/** A script goes with the plan, as its values files do. What is on PATH may differ between this host and the worker. */
function findMissingPrograms(simulated: SimulatedCluster, step: Step): void {
  for (const argv of commandsOf(step)) {
    const message = missingProgram(simulated.deps, argv);
    if (message === undefined) continue;
    if (argv[0]?.includes('/')) simulated.block({ step: step.name, kind: 'step', message });
    else simulated.warn({ step: step.name, kind: 'step', message: `On this host, ${message}` });
  }
}
