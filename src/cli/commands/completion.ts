import { Argument, type Command } from 'commander';
import type { Shell } from '../completion.js';
import { printResult } from '../output.js';

const SETUP = `
To load it in every shell:
  bash   echo 'source <(tidegate completion bash)' >> ~/.bashrc
  zsh    echo 'source <(tidegate completion zsh)' >> ~/.zshrc
  fish   tidegate completion fish > ~/.config/fish/completions/tidegate.fish`;

export function addCompletionCommand(program: Command): void {
  program
    .command('completion')
    .description('print a script that completes commands and options')
    .addArgument(new Argument('<shell>', 'the shell').choices(['bash', 'zsh', 'fish'] satisfies Shell[]))
    .addHelpText('after', SETUP)
    .action(async (shell: Shell) => {
      const script = (await import('../completion.js')).completionScript(program, shell);
      printResult({ shell, script }, () => [script]);
    });
}
