import type { Command } from 'commander';
import { few, plural, visible } from '../../protocol/text.js';
import { EXIT, printAside, printResult } from '../output.js';
import { errorsOf, type FaultyFile, InvalidFiles, isFaulty, type PlanFile, readPlanFiles } from '../plan-files.js';
import { startOptionsOf } from '../plan-session.js';
import { taskQueueOption } from '../session.js';
import { type StartForm, startFormLines, startFormOf } from '../start-form.js';
import type { WorkerFile } from '../../plan/worker-files.js';

type CheckedPlan = PlanFile & { warnings?: string[]; startForm?: StartForm };
type ValidFile = CheckedPlan | (WorkerFile & { file: string });

interface PlanSummary {
  valid: true;
  name: string;
  steps: string[];
  waves?: { name: string; clusters: string[] }[];
  warnings?: string[];
  startForm?: StartForm;
}

export function addValidateCommand(program: Command): void {
  program
    .command('validate')
    .description('check plans, fleets, worker policies and catalogs, offline')
    .argument('<file...>', 'the files, or - for standard input')
    .option('--start-form', "also print what to enter in the Temporal web UI's Start Workflow form")
    .addOption(taskQueueOption())
    .action(async (files: string[], _options: unknown, command: Command) => {
      const { readWorkerFile } = await import('../../plan/worker-files.js');
      const read: (ValidFile | FaultyFile)[] = [];
      for (const one of await readPlanFiles(files, readWorkerFile))
        read.push('plan' in one ? await checked(one, command, files.length > 1 ? `${one.file}: ` : '') : one);
      const [only] = read;
      if (!only || read.length > 1) return showMany(read);
      if (isFaulty(only)) throw only.error;
      printResult(jsonOf(only), () => linesOf(only));
    });
}

/** Prints the warnings too. They leave a plan valid. */
async function checked(file: PlanFile, command: Command, prefix: string): Promise<CheckedPlan> {
  const { scheduleWarnings } = await import('../../preview/schedule.js');
  const warnings = await scheduleWarnings(file.plan, Date.now());
  for (const warning of warnings) printAside(`Warning: ${prefix}${warning}`);
  return {
    ...file,
    warnings: warnings.length > 0 ? warnings : undefined,
    startForm: command.getOptionValue('startForm') ? startFormOf(file, startOptionsOf(command)) : undefined,
  };
}

function showMany(read: (ValidFile | FaultyFile)[]): void {
  const faulty = read.filter(isFaulty);
  const failure = new InvalidFiles(faulty, `${faulty.length} of ${read.length} files cannot be used.`);
  const files = read.map((one) => ({
    file: one.file,
    ...(isFaulty(one) ? { valid: false, errors: errorsOf(one) } : jsonOf(one)),
  }));
  printResult({ valid: faulty.length === 0, files, errors: failure.errors }, () =>
    read.flatMap((one) => (isFaulty(one) ? [] : linesOf(one, `${one.file}: `))),
  );
  if (faulty.length === 0) return;
  printAside(failure.message);
  process.exitCode = EXIT.badInput;
}

function jsonOf(file: ValidFile): object {
  return 'plan' in file ? summaryOf(file) : { valid: true, kind: file.kind };
}

function summaryOf({ plan, warnings, startForm }: CheckedPlan): PlanSummary {
  const waves =
    'waves' in plan
      ? plan.waves.map(({ name, clusters }) => ({ name, clusters: clusters.map((cluster) => cluster.name) }))
      : undefined;
  const steps = ('waves' in plan ? plan.waves : plan.steps).map(({ name }) => name);
  return { valid: true, name: plan.name, steps, waves, warnings, startForm };
}

function linesOf(file: ValidFile, prefix = ''): string[] {
  if (!('plan' in file)) return [visible(`${prefix}The ${file.kind} is valid.`)];
  return [visible(prefix + describeValid(file)), ...(file.startForm ? startFormLines(file.startForm) : [])];
}

function describeValid(file: PlanFile): string {
  const { name, steps, waves } = summaryOf(file);
  const listed = waves?.map((wave) => `${wave.name} (${few(wave.clusters, ', ')})`);
  if (listed) return `Fleet ${name} is valid, with ${plural(listed.length, 'wave')}: ${listed.join(', ')}.`;
  return `Plan ${name} is valid, with ${plural(steps.length, 'step')}: ${steps.join(', ')}.`;
}
