import { Option, type Command } from 'commander';
import { tidegateHome } from '../../home.js';
import { DEFAULT_TASK_QUEUE } from '../../protocol/ids.js';
import { onInterruption } from '../interruption.js';
import { wantsJson } from '../output.js';
import { taskQueueOption, withSession } from '../session.js';

interface Options {
  allowCommands?: boolean;
  taskQueue?: string;
  logLevel: 'debug' | 'info' | 'warn' | 'error';
}

const LEVELS = { debug: 'DEBUG', info: 'INFO', warn: 'WARN', error: 'ERROR' } as const;

export function addWorkerCommand(program: Command): void {
  program
    .command('worker')
    .description('run plans: the one process that holds the keys to the cluster')
    .option('--allow-commands', "run plans' commands; whoever can start a workflow can then run programs here")
    .addOption(taskQueueOption())
    .addOption(new Option('--log-level <level>', 'how much to log').choices(Object.keys(LEVELS)).default('info'))
    .action(({ allowCommands = false, taskQueue = DEFAULT_TASK_QUEUE, logLevel }: Options) =>
      withSession({ create: true }, async ({ tidegate, embedded }) => {
        const signal = onInterruption();
        await tidegate.ping();
        const { installLogging } = await import('../../worker/logging.js');
        const { startWorker } = await import('../../worker/worker.js');
        const log = installLogging({
          level: LEVELS[logLevel],
          format: wantsJson() ? 'json' : 'text',
          write: (line) => process.stdout.write(line),
        });
        const { target } = tidegate;
        const worker = await startWorker({
          target,
          taskQueue,
          env: process.env,
          home: tidegateHome(),
          allowsCommand: () => allowCommands,
        });
        const ui = embedded?.uiUrl ? `; web UI: ${embedded.uiUrl}` : '';
        log.info(
          `Polling task queue ${taskQueue} in namespace ${target.namespace} at ${target.connection.address}${ui}`,
        );

        const stop = (): void => void worker.stop().catch(() => undefined);
        if (signal.aborted) stop();
        else signal.addEventListener('abort', stop);
        await worker.stopped;
      }),
    );
}
