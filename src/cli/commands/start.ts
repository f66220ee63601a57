import type { Command } from 'commander';
import { OTHER_COMMANDS } from '../../client/grammar.js';
import type { StartResult } from '../../client/tidegate.js';
import { Problem } from '../../protocol/errors.js';
import type { PlanStatus } from '../../protocol/status.js';
import { visible } from '../../protocol/text.js';
import { follow, lacksWorker } from '../follow.js';
import { EXIT, printAside, printResult } from '../output.js';
import { authorOf, authorOption, taskQueueOption, withSession } from '../session.js';
import { statusLines } from '../view/status.js';
import { styleFor } from '../view/style.js';

const CHECKED_WITHIN_MS = 30_000;

export function addStartCommand(program: Command): void {
  program
    .command('start')
    .description(OTHER_COMMANDS.start.summary)
    .argument('<file>', 'the plan, or - for standard input')
    .addOption(taskQueueOption())
    .addOption(authorOption())
    .action(async (file: string, options: { taskQueue?: string; by?: string }) => {
      const { loadPlanFile } = await import('../../plan/file.js');
      const { document, plan } = await loadPlanFile(file);
      await withSession({ create: true }, async ({ tidegate }) => {
        const result = requireStarted(
          await tidegate.start(document, { taskQueue: options.taskQueue, by: authorOf(options) }),
        );
        // A cluster or chart that cannot be found is better told now than when the window opens.
        const deadline = Date.now() + CHECKED_WITHIN_MS;
        const status = await follow(tidegate, plan.name, {
          until: (now) => !now.checking || lacksWorker(now) || Date.now() > deadline,
        });
        if (status) show(result, status);
      });
    });
}

export function requireStarted(result: StartResult): StartResult {
  if (result.outcome !== 'rejected') return result;
  throw new Problem(`Plan ${result.name} is running, and refused the edit: ${result.message}`);
}

function show(result: StartResult, status: PlanStatus): void {
  const failedCheck = status.waitingFor.find(({ kind, unit }) => kind === 'failure' && unit === undefined);
  printResult({ ...status, ...result }, () => [
    visible(`${result.name}: ${result.message}.`),
    '',
    ...statusLines(status, styleFor(process.stdout)),
  ]);
  if (!failedCheck || lacksWorker(status)) return;
  printAside(failedCheck.message ?? '');
  process.exitCode = EXIT.failed;
}
