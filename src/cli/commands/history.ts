import type { Command } from 'commander';
import { OTHER_COMMANDS } from '../../client/grammar.js';
import { describeEntry, runLines, withFailuresOnce } from '../../client/wording.js';
import type { RunChoice } from '../../client/runs.js';
import { visible } from '../../protocol/text.js';
import { printAside, printResult } from '../output.js';
import { runOption, scopeOption, withSession } from '../session.js';
import { formatInstant } from '../../protocol/times.js';

export function addHistoryCommand(program: Command): void {
  program
    .command('history')
    .description(OTHER_COMMANDS.history.summary)
    .argument('<name>', 'the plan')
    .addOption(runOption())
    .addOption(scopeOption())
    .action(async (name: string, choice: RunChoice) => {
      const trail = await withSession({ create: false }, ({ tidegate }) => tidegate.history(name, choice));
      runLines(trail).forEach(printAside);
      if (!trail.complete) printAside("The earliest part of this run is past the Temporal namespace's retention.");
      printResult(trail, () =>
        withFailuresOnce(trail.entries).flatMap((entry) => [
          `${formatInstant(entry.at)}  ${entry.event.padEnd(12)}  ${visible(describeEntry(entry))}`,
          ...(entry.outputs ?? []).flatMap(({ of, text }) =>
            text.split('\n').map((line) => `    ${of}: ${visible(line)}`),
          ),
        ]),
      );
    });
}
