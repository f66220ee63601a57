import { Command, Option } from 'commander';
import { readFileSync } from 'node:fs';
import { builtFile } from '../built-file.js';
import { OTHER_COMMANDS } from '../client/grammar.js';
import { visible } from '../protocol/text.js';
import { addApplyCommand } from './commands/apply.js';
import { addChatopsCommand } from './commands/chatops.js';
import { addCodecServerCommand } from './commands/codec-server.js';
import { addCompletionCommand } from './commands/completion.js';
import { addControlCommands } from './commands/controls.js';
import { addDoctorCommand } from './commands/doctor.js';
import { addFluxCommand } from './commands/flux.js';
import { addHistoryCommand } from './commands/history.js';
import { addImportCommand } from './commands/import.js';
import { addInitCommand } from './commands/init.js';
import { addPinCommand } from './commands/pin.js';
import { addPreviewCommand } from './commands/preview.js';
import { addReportCommand } from './commands/report.js';
import { addRouteCommand } from './commands/route.js';
import { addRunCommand } from './commands/run.js';
import { addSandboxCommand } from './commands/sandbox.js';
import { addSchemaCommand } from './commands/schema.js';
import { addStartCommand } from './commands/start.js';
import { addStatusCommand } from './commands/status.js';
import { addValidateCommand } from './commands/validate.js';
import { addVersionsCommand } from './commands/versions.js';
import { addWindowsCommand } from './commands/windows.js';
import { addWorkerCommand } from './commands/worker.js';
import { setOutputFormat, type OutputFormat } from './output.js';

const EPILOGUE = `
Temporal is found as its own CLI finds it (TEMPORAL_ADDRESS and so on); with none, an embedded one is used.
TIDEGATE_ENCRYPTION_KEYS (or TIDEGATE_ENCRYPTION_KEYS_FILE) encrypts what is stored there.
Exit codes: 0 done; 1 halted, aborted, blocked or failed; 2 bad input or usage.`;

/** Commands import what they need when they run, so that `--help` and `validate` start quickly. */
export function createProgram(): Command {
  const { version } = JSON.parse(readFileSync(builtFile('../package.json'), 'utf8')) as { version: string };
  const program = new Command('tidegate')
    .description('Upgrades Kubernetes nodes one at a time and Helm releases one version at a time, behind one gate.')
    .version(version)
    .addOption(new Option('-o, --output <format>', 'how to print').choices(['text', 'json']).default('text'))
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ outputError: (text, write) => write(text.split('\n').map(visible).join('\n')) })
    .helpCommand('help [command]', OTHER_COMMANDS.help.summary)
    .showHelpAfterError('Add --help for usage.')
    .addHelpText('after', EPILOGUE)
    .exitOverride()
    .hook('preAction', (root) => setOutputFormat(root.opts<{ output: OutputFormat }>().output));

  program.commandsGroup('Before a run:');
  addInitCommand(program);
  addRouteCommand(program);
  addValidateCommand(program);
  addPinCommand(program);
  addPreviewCommand(program);
  addWindowsCommand(program);
  addImportCommand(program);
  addVersionsCommand(program);

  program.commandsGroup('Running:');
  addRunCommand(program);
  addStartCommand(program);
  addApplyCommand(program);
  addStatusCommand(program);
  addHistoryCommand(program);
  addReportCommand(program);

  program.commandsGroup('Controls:');
  addControlCommands(program);
  addFluxCommand(program);

  program.commandsGroup('Processes:');
  addWorkerCommand(program);
  addChatopsCommand(program);
  addCodecServerCommand(program);
  addSandboxCommand(program);

  program.commandsGroup('Setting up:');
  addDoctorCommand(program);
  addSchemaCommand(program);
  addCompletionCommand(program);

  // A script may well pass the same flags to every command, also to those that need no Temporal.
  for (const command of program.commands.filter(
    ({ options }) => !options.some(({ long }) => long === '--task-queue'),
  )) {
    command.addOption(new Option('--task-queue <name>').hideHelp());
  }
  return program;
}
