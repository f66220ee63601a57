import type { Command } from 'commander';
import { readTime } from '../../client/grammar.js';
import type { Plan, Schedule } from '../../plan/model.js';
import { UsageError } from '../../protocol/errors.js';
import { printResult } from '../output.js';
import { describeOpening } from '../view/opening.js';

const MAX_WINDOWS = 1000;

interface Options {
  from?: string;
  count: string;
  step?: string;
}

export function addWindowsCommand(program: Command): void {
  program
    .command('windows')
    .description("list a plan's next windows, with freezes cut out")
    .argument('<file>', 'the plan, or - for standard input')
    .option('--from <time>', 'as in 2027-01-04 or 2027-01-04T06:00+01:00, UTC if no offset (default: now)')
    .option('--count <n>', `how many, at most ${MAX_WINDOWS}`, '5')
    .option('--step <name>', "this step's windows, which intersect the plan's")
    .action(async (file: string, options: Options) => {
      const from = options.from === undefined ? Date.now() : readTime('--from', options.from);
      const count = /^\d+$/.test(options.count) ? Number(options.count) : 0;
      if (count < 1 || count > MAX_WINDOWS)
        throw new UsageError(`--count: "${options.count}" is not a whole number from 1 to ${MAX_WINDOWS}.`);
      const { loadPlanFile } = await import('../../plan/file.js');
      const { listOpenings, timeZoneOf } = await import('../../rules/schedule/verdict.js');
      const schedule = scheduleOf((await loadPlanFile(file)).plan, options.step);
      const openings = listOpenings(schedule, from, count);
      const windows = openings.map(({ opens, closes }) => ({
        opens: new Date(opens).toISOString(),
        closes: closes === undefined ? null : new Date(closes).toISOString(),
      }));
      const timeZone = timeZoneOf(schedule);
      printResult({ windows }, () =>
        openings.length === 0
          ? ['No opening is in sight.']
          : openings.map((opening) => describeOpening(opening, timeZone)),
      );
    });
}

function scheduleOf(plan: Plan, stepName: string | undefined): Schedule {
  if (stepName === undefined) return plan.schedule;
  const step = plan.steps.find(({ name }) => name === stepName);
  if (step) return step.schedule;
  throw new UsageError(
    `--step: plan ${plan.name} has no step ${stepName}. Its steps: ${plan.steps.map(({ name }) => name).join(', ')}.`,
  );
}
