import type { Command } from 'commander';
import { writeFile } from 'node:fs/promises';
import { UsageError, messageOf } from '../../protocol/errors.js';
import { plural, visible } from '../../protocol/text.js';
import { printAside, printResult } from '../output.js';

export function addInitCommand(program: Command): void {
  program
    .command('init')
    .description("write a commented starter plan from the cluster's nodes and releases")
    .argument('[file]', 'a file that does not exist yet (default: standard output)')
    .option('--name <name>', "the plan's name", 'upgrade')
    .option('--context <name>', 'a kubeconfig context (default: the current one)')
    .action(async (file: string | undefined, options: { name: string; context?: string }) => {
      const { starterPlan } = await import('../../setup/starter.js');
      const { text, document, plan, warnings } = await starterPlan(process.env, options);
      for (const warning of warnings) printAside(`Warning: ${warning}`);
      // As with `import`, the JSON is the plan itself.
      if (file === undefined || file === '-') return printResult(document, () => [text.trimEnd()]);
      await create(file, text);
      const steps = plan.steps.map(({ name }) => name);
      printResult({ file, name: plan.name, steps }, () => [
        visible(`Wrote ${file}, with ${plural(steps.length, 'step')}. Edit it, then: tidegate preview ${file}`),
      ]);
    });
}

async function create(file: string, text: string): Promise<void> {
  await writeFile(file, text, { flag: 'wx' }).catch((error: NodeJS.ErrnoException) => {
    if (error.code === 'EEXIST') throw new UsageError(`${file} exists, and was left as it is. Name another file.`);
    throw new UsageError(`${file} cannot be written: ${messageOf(error)}. Name another file.`);
  });
}
