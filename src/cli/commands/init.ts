import { type Command, Option } from 'commander';
import { basename } from 'node:path';
import { writeFileIfRoom } from '../../full-disk.js';
import { messageOf, TidegateError, UsageError } from '../../protocol/errors.js';
import { plural, visible } from '../../protocol/text.js';
import type { InitOptions } from '../../setup/init.js';
import type { Starter } from '../../setup/starter.js';
import { catalogOption } from '../catalog-option.js';
import { printAside, printResult } from '../output.js';
import { starterLines } from '../view/starter.js';

interface Options extends InitOptions {
  policyFor?: string;
  discover?: boolean;
}

export function addInitCommand(program: Command): void {
  program
    .command('init')
    .description("write a commented starter plan, or a goal for `route`, from the cluster's nodes and releases")
    .argument('[file]', 'a file that does not exist yet (default: standard output)')
    .option('--to <version>', 'write a goal for this Kubernetes: 1.34, v1.34.3 or v1.34.3+k3s1')
    .addOption(catalogOption())
    .option('--name <name>', "the plan's name", 'upgrade')
    .option('--context <name>', 'a kubeconfig context (default: the current one)')
    .addOption(
      new Option(
        '--policy-for <plan>',
        'write the least worker policy for this plan or fleet instead; it needs no cluster',
      ).conflicts(['to', 'catalog', 'name', 'context']),
    )
    .option('--discover', 'with --policy-for: download each chart, to list the other hosts that its repository uses')
    .action(async (file: string | undefined, { policyFor, discover, ...options }: Options) => {
      if (policyFor !== undefined) return writePolicy(policyFor, file, discover);
      if (discover) throw new UsageError('--discover is for a policy. Add --policy-for PLAN, or remove it.');
      const { starterPlan } = await import('../../setup/init.js');
      const starter = await starterPlan(process.env, options);
      const { text, document, plan, warnings, distribution, kubernetes, to, releases } = starter;
      for (const warning of warnings) printAside(`Warning: ${warning}`);
      if (file === undefined || file === '-') {
        if (to) printAside(starterLines(starter).join('\n'));
        // As with `import`, the JSON is the plan itself.
        return printResult(document, () => [text.trimEnd()]);
      }
      create(file, text);
      const steps = plan.steps.map(({ name }) => name);
      printResult({ file, name: plan.name, steps, distribution, kubernetes, to, releases, warnings }, () => [
        ...starterLines(starter),
        visible(
          `Wrote ${file}, with ${plural(steps.length, 'step')}. Edit it, then: ${nextCommand(file, starter, options)}`,
        ),
      ]);
    });
}

async function writePolicy(planFile: string, file: string | undefined, discover: boolean | undefined): Promise<void> {
  const { plan } = await (await import('../../plan/file.js')).loadPlanOrFleet(planFile);
  const { leastPolicy } = await import('../../setup/least-policy.js');
  const { text, document, warnings } = await leastPolicy(plan, { env: process.env, discover });
  for (const warning of warnings) printAside(`Warning: ${warning}`);
  if (file === undefined || file === '-') return printResult(document, () => [text.trimEnd()]);
  create(file, text);
  printResult({ file, warnings }, () => [visible(`Wrote ${file}. Read it, then: tidegate worker --policy ${file}`)]);
}

function nextCommand(file: string, { to, needsThrough }: Starter, { catalog = [] }: InitOptions): string {
  if (to === undefined) return `tidegate preview ${file}`;
  const flags = [...catalog.map((name) => `--catalog ${name}`), ...(needsThrough ? ['--through VERSION,...'] : [])];
  // The shell would empty a goal that has the plan's name before it is read.
  const output = basename(file) === 'plan.yaml' ? 'route.yaml' : 'plan.yaml';
  return ['tidegate route', file, ...flags, '>', output].join(' ');
}

function create(file: string, text: string): void {
  try {
    writeFileIfRoom(file, text, 'wx');
  } catch (error) {
    if (error instanceof TidegateError) throw error;
    if ((error as NodeJS.ErrnoException).code === 'EEXIST')
      throw new UsageError(`${file} exists, and was left as it is. Name another file.`);
    throw new UsageError(`${file} cannot be written: ${messageOf(error)}. Name another file.`);
  }
}
