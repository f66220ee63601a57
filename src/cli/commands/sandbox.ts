import type { Command } from 'commander';
import { tidegateHome } from '../../home.js';
import { visible } from '../../protocol/text.js';
import { printResult } from '../output.js';

export function addSandboxCommand(program: Command): void {
  const sandbox = program
    .command('sandbox')
    .description('a local practice cluster: a real control plane, simulated kubelets');
  sandbox
    .command('up')
    .description('start it, with three nodes, a database and a release to upgrade')
    .option('--kubernetes <minor>', 'the version to start at, from 1.29 to 1.34 (default: 1.34)')
    .action(async ({ kubernetes }: { kubernetes?: string }) => {
      const { sandboxUp } = await import('../../sandbox/control.js');
      const cluster = await sandboxUp(tidegateHome(), process.env, kubernetes);
      printResult(cluster, () => [
        `# The sandbox is up, with charts at ${cluster.repository}. To use it in this shell:`,
        `export KUBECONFIG=${quoted(cluster.kubeconfig)} PATH=${quoted(cluster.bin)}:"$PATH"`,
        `# Then: tidegate run ${quoted(cluster.clusterPlan ?? cluster.plan)}`,
      ]);
    });
  sandbox
    .command('control-plane')
    .description('upgrade its control plane to the next minor, and wait until that is ready')
    .argument('<version>', 'such as 1.32')
    .action(async (version: string) => {
      const { sandboxCommand } = await import('../../sandbox/control.js');
      printMessage(await sandboxCommand(tidegateHome(), { action: 'control-plane', version, wait: true }));
    });
  sandbox
    .command('add-machine')
    .description('add a simulated machine, which joins as a new node')
    .argument('<version>', "its kubelet's version, such as 1.32 or v1.32.3")
    .option('--label <key=value>', 'a label of its node; may be repeated', (label, labels: string[] = []) => [
      ...labels,
      label,
    ])
    .action(async (version: string, { label: labels }: { label?: string[] }) => {
      const { sandboxCommand } = await import('../../sandbox/control.js');
      printMessage(await sandboxCommand(tidegateHome(), { action: 'add-machine', version, labels }));
    });
  sandbox
    .command('remove-machine')
    .description('delete a simulated machine and its node, without draining it')
    .argument('<node>', "the node's name")
    .action(async (node: string) => {
      const { sandboxCommand } = await import('../../sandbox/control.js');
      printMessage(await sandboxCommand(tidegateHome(), { action: 'remove-machine', node }));
    });
  sandbox
    .command('down')
    .description('stop it and delete its data')
    .action(async () => {
      const { sandboxDown } = await import('../../sandbox/control.js');
      const stopped = await sandboxDown(tidegateHome());
      printResult({ stopped }, () => [stopped ? 'The sandbox is gone.' : 'No sandbox was running.']);
    });
}

function printMessage(message: string): void {
  printResult({ message }, () => [visible(message)]);
}

/** For pasting into a shell. */
function quoted(path: string): string {
  return /^[\w./-]+$/.test(path) ? path : `'${path.replaceAll("'", "'\\''")}'`;
}
