import type { Command } from 'commander';
import { tidegateHome } from '../../home.js';
import { printAside, printResult } from '../output.js';

export function addPinCommand(program: Command): void {
  program
    .command('pin')
    .description('print the plan with every range and channel resolved, so that what is approved is what runs')
    .argument('<file>', 'the plan, or - for standard input')
    .action(async (file: string) => {
      const { readPlanSource, readPlanText } = await import('../../plan/file.js');
      const { source, folder } = await readPlanSource(file);
      const { plan } = readPlanText(source, folder);
      const { pinPlan } = await import('../../preview/pin.js');
      const { rewriteSteps } = await import('../../plan/rewrite.js');
      const text = rewriteSteps(source.text, await pinPlan(plan, { env: process.env, home: tidegateHome() }));
      // Read again, so that a plan that has grown past a limit is refused here, and not when it is to run.
      const { document } = readPlanText({ name: 'the pinned plan', text }, folder);
      if (plan.follow) printAside('The plan follows, but once it is pinned it takes no newer version.');
      printResult(document, () => [text.trimEnd()]);
    });
}
