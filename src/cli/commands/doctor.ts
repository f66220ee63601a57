import type { Command } from 'commander';
import { visible } from '../../protocol/text.js';
import type { Finding } from '../../setup/finding.js';
import { EXIT, printResult } from '../output.js';
import { policyOption } from '../policy-option.js';
import { taskQueueOption } from '../session.js';
import { styleFor, type Colour } from '../view/style.js';
import { tableLines } from '../view/table.js';

const COLOURS: Record<Finding['status'], Colour> = { ok: 'green', warning: 'yellow', failed: 'red', skipped: 'dim' };

export function addDoctorCommand(program: Command): void {
  program
    .command('doctor')
    .description('check Temporal, workers, the cluster, RBAC, helm and git, and say how to fix each')
    .argument('[file]', 'check what this plan needs, in its namespaces')
    .option('--context <name>', "a kubeconfig context (default: the plan's, or the current one)")
    .addOption(policyOption('check this policy, and that it allows the plan or fleet'))
    .addOption(taskQueueOption())
    .addHelpText('after', '\nThe cluster, RBAC and programs are checked from here, so run it where the worker runs.')
    .action(async (file: string | undefined, options: { context?: string; taskQueue?: string; policy?: string }) => {
      const policy = await (await import('../../adapters/policy.js')).loadPolicy(options.policy);
      const { loadPlanFile, loadPlanOrFleet } = await import('../../plan/file.js');
      const given = file === undefined ? undefined : (await (policy.file ? loadPlanOrFleet : loadPlanFile)(file)).plan;
      const subject = given && 'waves' in given ? { fleet: given } : { plan: given };
      const { examine } = await import('../../setup/doctor.js');
      const checks = await examine({ ...options, ...subject, env: process.env, policy });
      const ok = checks.every(({ status }) => status !== 'failed');
      printResult({ ok, checks }, () => findingLines(checks));
      if (!ok) process.exitCode = EXIT.failed;
    });
}

function findingLines(findings: Finding[]): string[] {
  const { paint } = styleFor(process.stdout);
  return tableLines(
    findings.flatMap(({ name, status, message, remedy }) => [
      [paint(COLOURS[status], status), name, visible(message)],
      ...(remedy === undefined ? [] : [['', '', visible(remedy)]]),
    ]),
  );
}
