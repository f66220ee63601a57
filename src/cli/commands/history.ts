import type { Command } from 'commander';
import { OTHER_COMMANDS } from '../../client/grammar.js';
import { describeEntry } from '../../client/wording.js';
import { visible } from '../../protocol/text.js';
import { printAside, printResult } from '../output.js';
import { withSession } from '../session.js';
import { formatInstant } from '../../protocol/times.js';

export function addHistoryCommand(program: Command): void {
  program
    .command('history')
    .description(OTHER_COMMANDS.history.summary)
    .argument('<name>', 'the plan')
    .action(async (name: string) => {
      const trail = await withSession({ create: false }, ({ tidegate }) => tidegate.history(name));
      if (!trail.complete) printAside("The earliest part of this run is past the Temporal namespace's retention.");
      printResult(trail, () =>
        trail.entries.map(
          (entry) => `${formatInstant(entry.at)}  ${entry.event.padEnd(12)}  ${visible(describeEntry(entry))}`,
        ),
      );
    });
}
