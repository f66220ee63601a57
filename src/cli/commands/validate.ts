import type { Command } from 'commander';
import { few, plural, visible } from '../../protocol/text.js';
import { EXIT, printAside, printResult } from '../output.js';
import { errorsOf, type FaultyFile, InvalidFiles, isFaulty, type PlanFile, readPlanFiles } from '../plan-files.js';
import { startOptionsOf } from '../plan-session.js';
import { taskQueueOption } from '../session.js';
import { type StartForm, startFormLines, startFormOf } from '../start-form.js';

type CheckedFile = PlanFile & { warnings?: string[]; startForm?: StartForm };

export function addValidateCommand(program: Command): void {
  program
    .command('validate')
    .description('check plans, offline')
    .argument('<file...>', 'the plans and fleets, or - for standard input')
    .option('--start-form', "also print what to enter in the Temporal web UI's Start Workflow form")
    .addOption(taskQueueOption())
    .action(async (files: string[], { startForm }: { startForm?: boolean }, command: Command) => {
      const read = (await withWarnings(await readPlanFiles(files))).map((one) =>
        startForm && !isFaulty(one) ? { ...one, startForm: startFormOf(one, startOptionsOf(command)) } : one,
      );
      const [only] = read;
      if (!only || read.length > 1) return showMany(read);
      if (isFaulty(only)) throw only.error;
      printResult(summaryOf(only), () => linesOf(only));
    });
}

/** Prints them too. They leave a plan valid. */
async function withWarnings(read: (PlanFile | FaultyFile)[]): Promise<(CheckedFile | FaultyFile)[]> {
  const { scheduleWarnings } = await import('../../preview/schedule.js');
  const checked: (CheckedFile | FaultyFile)[] = [];
  for (const one of read) {
    const warnings = isFaulty(one) ? [] : await scheduleWarnings(one.plan, Date.now());
    for (const warning of warnings) printAside(`Warning: ${read.length > 1 ? `${one.file}: ` : ''}${warning}`);
    checked.push(warnings.length > 0 ? { ...one, warnings } : one);
  }
  return checked;
}

function showMany(read: (CheckedFile | FaultyFile)[]): void {
  const faulty = read.filter(isFaulty);
  const failure = new InvalidFiles(faulty, `${faulty.length} of ${read.length} files cannot be used.`);
  const files = read.map((one) => ({
    file: one.file,
    ...(isFaulty(one) ? { valid: false, errors: errorsOf(one) } : summaryOf(one)),
  }));
  printResult({ valid: faulty.length === 0, files, errors: failure.errors }, () =>
    read.flatMap((one) => (isFaulty(one) ? [] : linesOf(one, `${one.file}: `))),
  );
  if (faulty.length === 0) return;
  printAside(failure.message);
  process.exitCode = EXIT.badInput;
}

function summaryOf({ plan, warnings, startForm }: CheckedFile): {
  valid: true;
  name: string;
  steps: string[];
  waves?: { name: string; clusters: string[] }[];
  warnings?: string[];
  startForm?: StartForm;
} {
  if (!('waves' in plan))
    return { valid: true, name: plan.name, steps: plan.steps.map(({ name }) => name), warnings, startForm };
  const waves = plan.waves.map(({ name, clusters }) => ({ name, clusters: clusters.map((cluster) => cluster.name) }));
  return { valid: true, name: plan.name, steps: waves.map(({ name }) => name), waves, warnings, startForm };
}

function linesOf(file: CheckedFile, prefix = ''): string[] {
  return [visible(prefix + describeValid(file)), ...(file.startForm ? startFormLines(file.startForm) : [])];
}

function describeValid(file: PlanFile): string {
  const { name, steps, waves } = summaryOf(file);
  const listed = waves?.map((wave) => `${wave.name} (${few(wave.clusters, ', ')})`);
  if (listed) return `Fleet ${name} is valid, with ${plural(listed.length, 'wave')}: ${listed.join(', ')}.`;
  return `Plan ${name} is valid, with ${plural(steps.length, 'step')}: ${steps.join(', ')}.`;
}
