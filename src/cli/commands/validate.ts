import type { Command } from 'commander';
import { plural, visible } from '../../protocol/text.js';
import { printResult } from '../output.js';

export function addValidateCommand(program: Command): void {
  program
    .command('validate')
    .description('check a plan, offline')
    .argument('<file>', 'the plan, or - for standard input')
    .action(async (file: string) => {
      const { loadPlanFile } = await import('../../plan/file.js');
      const { plan } = await loadPlanFile(file);
      const steps = plan.steps.map(({ name }) => name);
      printResult({ valid: true, name: plan.name, steps }, () => [
        visible(`Plan ${plan.name} is valid, with ${plural(steps.length, 'step')}: ${steps.join(', ')}.`),
      ]);
    });
}
