import type { Command } from 'commander';
import type { Policy } from '../../adapters/policy.js';
import { tidegateHome } from '../../home.js';
import type { Tidegate } from '../../client/tidegate.js';
import type { Fleet } from '../../plan/fleet/model.js';
import type { Plan } from '../../plan/model.js';
import type { FleetPreview, Preview, PreviewSettings } from '../../preview/report.js';
import { TidegateError } from '../../protocol/errors.js';
import { DEFAULT_TASK_QUEUE } from '../../protocol/ids.js';
import { shorten, visible } from '../../protocol/text.js';
import { configuredTarget } from '../../temporal/target.js';
import { catalogOption } from '../catalog-option.js';
import { EXIT, printAside, printResult } from '../output.js';
import { addPaceOptions, type PaceOptions, readPace } from '../pace.js';
import { formatOption, type PageOptions, wantsMarkdown, writePage } from '../page-file.js';
import { startOptionsOf } from '../plan-session.js';
import { policyOption } from '../policy-option.js';
import { NoPlansYet, taskQueueOption, withSession } from '../session.js';
import { fleetPreviewLines, previewLines } from '../view/preview.js';
import { styleFor } from '../view/style.js';

const WIDTH = { least: 60, most: 100 };

interface Options extends PageOptions, PaceOptions {
  diff?: boolean;
  step?: string;
  catalog?: string[];
  policy?: string;
}

export function addPreviewCommand(program: Command): void {
  const command = program
    .command('preview')
    .description('show the hops, node order, blockers and windows of a run, and change nothing')
    .argument('<file>', 'the plan or fleet, or - for standard input')
    .option('--diff', 'show what each hop changes, with secrets masked')
    .option('--step <name>', 'show only this step, group, wave or cluster, judged after those before it')
    .addOption(catalogOption())
    .addOption(policyOption('show what a worker with this policy would refuse'))
    .option('--file <path>', 'also write a page for the change ticket, with the diff')
    .addOption(formatOption())
    .addOption(taskQueueOption());
  addPaceOptions(command).action(async (file: string, options: Options) => {
    const wantsPage = options.file !== undefined || options.format !== undefined;
    const settings = {
      diff: options.diff ?? wantsPage,
      only: options.step,
      catalogFiles: options.catalog,
      ...readPace(options),
      policy: await (await import('../../adapters/policy.js')).loadPolicy(options.policy),
    };
    const { loadPlanOrFleet } = await import('../../plan/file.js');
    const { plan } = await loadPlanOrFleet(file);
    const previewing = 'waves' in plan ? previewOfFleet(plan, settings, command) : previewHere(plan, settings);
    const preview = await previewing.finally(() => showProgress(''));
    if (preview.blockers.length > 0) process.exitCode = EXIT.failed;
    if (wantsPage) {
      const { previewHtml, previewMarkdown } = await import('../../report/preview-page.js');
      const page = (wantsMarkdown(options) ? previewMarkdown : previewHtml)(preview, new Date());
      if (options.file === undefined) return printResult(preview, () => [page]);
      await writePage(options.file, page);
      printAside(`Wrote ${options.file}.`);
    }
    const shown = options.diff ? preview : 'waves' in preview ? fleetWithoutDiffs(preview) : withoutDiffs(preview);
    const width = Math.max(WIDTH.least, Math.min(process.stdout.columns || WIDTH.most, WIDTH.most));
    const page = { ...styleFor(process.stdout), width };
    const inFull = options.diff ?? options.step !== undefined;
    printResult(shown, () => ('waves' in shown ? fleetPreviewLines(shown, page, inFull) : previewLines(shown, page)));
  });
}

type Settings = PreviewSettings & { only?: string; catalogFiles?: string[]; policy: Policy };

async function previewHere(plan: Plan, settings: Settings): Promise<Preview> {
  const { previewPlan } = await import('../../preview/index.js');
  return previewPlan(plan, { env: process.env, home: tidegateHome(), onProgress: showProgress, ...settings });
}

/** Each cluster is previewed where `run` would work on it: by its workers, or else on this host. */
async function previewOfFleet(
  fleet: Fleet,
  { only, catalogFiles, policy, ...settings }: Settings,
  command: Command,
): Promise<FleetPreview> {
  const { previewFleet } = await import('../../preview/fleet.js');
  const { readPlan } = await import('../../plan/read.js');
  const { wantedQueue } = await import('../../client/start.js');
  const named = wantedQueue({ metadata: fleet, spec: fleet }, startOptionsOf(command));
  const taskQueue = named ?? ((await configuredTarget()) && DEFAULT_TASK_QUEUE);
  const previewWith = (tidegate?: Tidegate): Promise<FleetPreview> =>
    previewFleet(fleet, {
      settings,
      only,
      taskQueue,
      refusalsOf: (document) =>
        policy
          .planRefusals(readPlan(document), process.env)
          .map(({ step = 'plan', message }) => ({ step, kind: 'step', message })),
      ask(queue, request) {
        if (queue === undefined)
          return previewHere(readPlan(request.document), { ...request.settings, catalogFiles, policy });
        if (tidegate) return tidegate.previewOn(queue, request);
        throw new TidegateError(
          `its workers poll task queue ${queue}, and no Temporal is configured; set TEMPORAL_ADDRESS`,
        );
      },
    });
  if (fleet.waves.every(({ clusters }) => clusters.every((one) => (one.taskQueue ?? taskQueue) === undefined)))
    return previewWith();
  return withSession({ create: false }, async ({ tidegate }) => {
    await tidegate.ping();
    return previewWith(tidegate);
  }).catch((error: unknown) => {
    if (error instanceof NoPlansYet) return previewWith();
    throw error;
  });
}

function fleetWithoutDiffs(fleet: FleetPreview): FleetPreview {
  const waves = fleet.waves.map((wave) => ({
    ...wave,
    clusters: wave.clusters.map((cluster) => ({
      ...cluster,
      preview: cluster.preview && withoutDiffs(cluster.preview),
    })),
  }));
  return { ...fleet, waves };
}

function withoutDiffs(preview: Preview): Preview {
  const steps = preview.steps.map((step) =>
    step.kind === 'release' ? { ...step, hops: step.hops.map((hop) => ({ ...hop, diff: undefined })) } : step,
  );
  return { ...preview, steps };
}

/** Rendering a long walk takes a minute, so a terminal shows how far it is. */
function showProgress(text: string): void {
  if (!styleFor(process.stderr).isTerminal) return;
  process.stderr.cursorTo(0);
  process.stderr.clearLine(0);
  process.stderr.write(shorten(visible(text), WIDTH.least));
}
