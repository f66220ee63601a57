import type { Command } from 'commander';
import type { ImportOptions } from '../../plan/import/import.js';
import { printAside, printResult } from '../output.js';

export function addImportCommand(program: Command): void {
  program
    .command('import')
    .description('print the plan for system-upgrade-controller Plans or Flux HelmReleases')
    .argument('<file...>', 'manifests, folders of them, or - for standard input')
    .option('--name <name>', "the plan's name (default: what the objects' names begin with)")
    .option(
      '-n, --namespace <namespace>',
      'for objects that name none (default: system-upgrade for Plans, else default)',
    )
    .option('--git <url>', 'write steps that commit each version to this repository, for Flux to deploy')
    .option('--branch <branch>', 'with --git: the branch that Flux applies (default: the one checked out)')
    .action(async (files: string[], options: ImportOptions) => {
      const { readInputs } = await import('../../plan/import/inputs.js');
      const { importPlans } = await import('../../plan/import/import.js');
      const { checkoutsOf } = await import('../../plan/import/checkout.js');
      const inputs = await readInputs(files);
      const { yaml, document, warnings } = importPlans(inputs, { ...options, checkouts: checkoutsOf(inputs) });
      for (const warning of warnings) printAside(`Warning: ${warning}`);
      // The JSON is the plan itself, so that either form can be saved and run.
      printResult(document, () => [yaml.replace(/\n$/, '')]);
    });
}
