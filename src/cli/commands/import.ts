import type { Command } from 'commander';
import { printAside, printResult } from '../output.js';

export function addImportCommand(program: Command): void {
  program
    .command('import')
    .description('print the plan for system-upgrade-controller Plans')
    .argument('<file...>', 'manifests, folders of them, or - for standard input')
    .option('--name <name>', "the plan's name (default: what the Plans' names begin with)")
    .option('-n, --namespace <namespace>', 'for Plans that name none (default: system-upgrade)')
    .action(async (files: string[], options: { name?: string; namespace?: string }) => {
      const { readInputs } = await import('../../plan/import/inputs.js');
      const { importPlans } = await import('../../plan/import/import.js');
      const { yaml, document, warnings } = importPlans(await readInputs(files), options);
      for (const warning of warnings) printAside(`Warning: ${warning}`);
      // The JSON is the plan itself, so that either form can be saved and run.
      printResult(document, () => [yaml.replace(/\n$/, '')]);
    });
}
