import type { Command } from 'commander';
import { tidegateHome } from '../../home.js';
import { printResult } from '../output.js';

export function addSandboxCommand(program: Command): void {
  const sandbox = program
    .command('sandbox')
    .description('a local practice cluster: a real control plane, simulated kubelets');
  sandbox
    .command('up')
    .description('start it, with three nodes, a database and a release to upgrade')
    .action(async () => {
      const { sandboxUp } = await import('../../sandbox/control.js');
      const cluster = await sandboxUp(tidegateHome(), process.env);
      printResult(cluster, () => [
        `# The sandbox is up, with charts at ${cluster.repository}. To use it in this shell:`,
        `export KUBECONFIG=${quoted(cluster.kubeconfig)} PATH=${quoted(cluster.bin)}:"$PATH"`,
        `# Then: tidegate run ${quoted(cluster.plan)}`,
      ]);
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

/** For pasting into a shell. */
function quoted(path: string): string {
  return /^[\w./-]+$/.test(path) ? path : `'${path.replaceAll("'", "'\\''")}'`;
}
