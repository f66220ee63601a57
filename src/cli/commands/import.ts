import type { Command } from 'commander';
import type { RepositoryOptions } from '../../repository/import/index.js';
import { printAside, printResult } from '../output.js';

export function addImportCommand(program: Command): void {
  program
    .command('import')
    .description('print the plan for system-upgrade-controller Plans, Flux HelmReleases or Argo CD Applications')
    .argument('<file...>', 'manifests, folders of a repository, or - for standard input')
    .option('--name <name>', "the plan's name (default: what the objects' names begin with)")
    .option(
      '-n, --namespace <namespace>',
      'for objects that name none (default: system-upgrade for Plans, else default)',
    )
    .option('--entry <folder>', 'the cluster or overlay to import, where several include the input')
    .option(
      '--destination <cluster>',
      "the name or address of the cluster whose Applications to import (default: Argo CD's own)",
    )
    .option(
      '--exclude <glob>',
      'leave out the objects of these files; may be repeated',
      (glob: string, earlier: string[] = []) => [...earlier, glob],
    )
    .option('--widen <part>', 'turn each exact version into a range: patch, minor or major')
    .option('--git <url>', 'write steps that commit each version to this repository, for Flux or Argo CD to deploy')
    .option('--branch <branch>', 'with --git: the branch that is deployed (default: the one checked out)')
    .option(
      '--pull-request [provider]',
      'with --git: merge a pull request for each hop; github, gitlab, gitea or forgejo',
    )
    .option('--all-warnings', 'print every warning, and not only the first of each kind')
    .action(async (files: string[], options: RepositoryOptions & { allWarnings?: boolean }) => {
      const { importPaths } = await import('../../repository/import/index.js');
      const { yaml, document, warnings, grouped } = await importPaths(files, options, process.env);
      const shown = options.allWarnings ? warnings : grouped;
      for (const warning of shown) printAside(`Warning: ${warning}`);
      if (shown.length < warnings.length) printAside(`--all-warnings prints all ${warnings.length} warnings.`);
      // The JSON is the plan itself, so that either form can be saved and run.
      printResult(document, () => [yaml.replace(/\n$/, '')]);
    });
}
