import { missingProgram, requireAllowed } from '../activities/commands.js';
import { earlierSteps } from '../activities/release/pin.js';
import type { Plan, Step } from '../plan/model.js';
import { commandsOf } from '../plan/steps/index.js';
import { didYouMean, nearest } from '../plan/suggest.js';
import { UsageError } from '../protocol/errors.js';
import { isFollowed } from '../protocol/follow.js';
import { karpenterSelectorsAfter } from '../protocol/steps/provider.js';
import { few } from '../protocol/text.js';
import { previewNodes } from './nodes.js';
import { previewOneUnit } from './one-unit.js';
import { previewRelease, type RenderSettings } from './release.js';
import type { NodesPreview, Preview, ReleasePreview, StepPreview } from './report.js';
import { readSchedules } from './schedule.js';
import { type Host, type SimulatedCluster, simulating } from './simulated-cluster.js';
import { forecastWindows, type Pace, reportSchedules } from './timeline.js';

export interface PreviewOptions extends Host, Pace, RenderSettings {
  /** The step or group to show. */
  only?: string;
}

/** Goes through a plan by the rules of a run, and only reads. It needs no Temporal. */
export function previewPlan(plan: Plan, options: PreviewOptions): Promise<Preview> {
  const shown = stepsNamed(plan, options.only);
  const needed = plan.steps.slice(0, plan.steps.findLastIndex(({ name }) => shown.includes(name)) + 1);
  return simulating(plan, options, async (simulated) => {
    // Here a bad catalog is bad input. Within a step it would pass for a blocker.
    await simulated.deps.catalog();
    const { kubernetes, cluster } = simulated;
    simulated.judge({ ...plan, steps: needed });
    const steps: StepPreview[] = [];
    for (const step of needed) {
      const diff = options.diff && shown.includes(step.name);
      steps.push(await previewStep(simulated, plan, step, { ...options, diff }));
    }
    const schedules = await readSchedules({ ...plan, steps: needed }, options.env, options.from, simulated.deps.policy);
    reportSchedules(simulated, schedules, shown);
    const { windows, ...forecast } = forecastWindows(simulated, schedules.plan, steps, options);
    const isShown = ({ name }: { name: string }): boolean => shown.includes(name);
    return {
      name: plan.name,
      context: cluster.context,
      kubernetes,
      steps: steps.filter(isShown),
      // A blocker of an earlier step keeps the run from ever getting to this one.
      blockers: simulated.blockers,
      warnings: simulated.warnings.filter(({ step }) => shown.includes(step)),
      windows: windows.map((it) => ({ ...it, steps: it.steps.filter(isShown) })).filter((it) => it.steps.length > 0),
      ...forecast,
    };
  });
}

function stepsNamed({ steps }: Plan, only: string | undefined): string[] {
  const names = steps.map(({ name }) => name);
  const found = names.filter((name) => only === undefined || name === only || name.startsWith(`${only}/`));
  if (found.length > 0) return found;
  const meant = nearest(only ?? '', names);
  throw new UsageError(
    `--step: the plan has no step "${only}". ${meant ? didYouMean(meant) : `Name one of: ${few(names, ', ')}.`}`,
  );
}

async function previewStep(
  simulated: SimulatedCluster,
  plan: Plan,
  step: Step,
  settings: RenderSettings,
): Promise<StepPreview> {
  const { name } = step;
  settings.onProgress?.(name);
  // Looking would tell which files a worker has.
  if (!simulated.isRefused(name)) findMissingPrograms(simulated, step);
  for (const argv of commandsOf(step))
    await simulated.attempt(name, () => Promise.resolve(requireAllowed(simulated.deps, argv)));
  switch (step.kind) {
    case 'nodes': {
      const { version } = step.nodes;
      const preview: NodesPreview = {
        name,
        kind: 'nodes',
        version,
        channel: step.nodes.channel,
        replaces: step.nodes.upgrade.kind === 'replace' || undefined,
        nodes: [],
        batches: [],
        done: [],
        ignored: [],
        notes: [],
      };
      await simulated.attempt(name, () =>
        previewNodes(simulated, step, preview, karpenterSelectorsAfter(step, plan.steps)),
      );
      return preview;
    }
    case 'release': {
      const [release, { kubernetes }] = [`${step.release.namespace}/${step.release.name}`, simulated];
      const preview: ReleasePreview = {
        name,
        kind: 'release',
        release,
        chart: step.release.chart,
        kubernetes,
        isPinned: step.release.route.pinned !== undefined,
        images: [],
        hops: [],
        notes: [],
      };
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
    case 'controlPlane':
    case 'nodePool':
    case 'run':
    case 'wait':
      return previewOneUnit(simulated, plan, step);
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
