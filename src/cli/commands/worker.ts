import { Option, type Command } from 'commander';
import type { Policy } from '../../adapters/policy.js';
import { tidegateHome } from '../../home.js';
import { readListenAddress, type ListenAddress } from '../../listen.js';
import { UsageError } from '../../protocol/errors.js';
import { DEFAULT_TASK_QUEUE } from '../../protocol/ids.js';
import type { Monitor } from '../../worker/monitor.js';
import { onInterruption } from '../interruption.js';
import { outliveOutput, wantsJson } from '../output.js';
import { policyOption } from '../policy-option.js';
import { taskQueueOption, withSession, type Session } from '../session.js';

interface Options {
  allowCommands?: boolean;
  policy?: string;
  taskQueue?: string;
  listen?: string;
  logLevel: 'debug' | 'info' | 'warn' | 'error';
}

const LEVELS = { debug: 'DEBUG', info: 'INFO', warn: 'WARN', error: 'ERROR' } as const;

export function addWorkerCommand(program: Command): void {
  program
    .command('worker')
    .description('run plans: the one process that holds the keys to the cluster')
    .option('--allow-commands', "run plans' commands; whoever can start a workflow can then run programs here")
    .addOption(policyOption('do only what this WorkerPolicy lists, commands included'))
    .addOption(taskQueueOption())
    .option('--listen <host:port>', 'serve /healthz, /readyz and /metrics; a bare port is on loopback')
    .addOption(new Option('--log-level <level>', 'how much to log').choices(Object.keys(LEVELS)).default('info'))
    .action(async ({ listen, policy: path, allowCommands, ...options }: Options) => {
      const address = listen === undefined ? undefined : readListenAddress(listen);
      const policy = await policyOf(path, allowCommands);
      return withSession({ create: true }, (session) => work(session, options, policy, address));
    });
}

async function policyOf(path: string | undefined, allowCommands = false): Promise<Policy> {
  const { loadPolicy, Policy } = await import('../../adapters/policy.js');
  const { file } = await loadPolicy(path);
  if (file && allowCommands)
    throw new UsageError(
      `--allow-commands cannot be used with a policy. Remove it, and list the commands in ${file.name}.`,
    );
  return new Policy({ file, commands: file || allowCommands ? undefined : [] });
}

async function work(
  { tidegate, embedded }: Session,
  options: Options,
  policy: Policy,
  address?: ListenAddress,
): Promise<void> {
  const { taskQueue = DEFAULT_TASK_QUEUE, logLevel } = options;
  const signal = onInterruption();
  outliveOutput();
  await tidegate.ping();
  // A bad catalog is refused now, and not in the middle of a run.
  await (await import('../../plan/catalog.js')).openCatalog(process.env);
  const { installLogging } = await import('../../worker/logging.js');
  const { startWorker } = await import('../../worker/worker.js');
  const log = installLogging({
    level: LEVELS[logLevel],
    format: wantsJson() ? 'json' : 'text',
    write: (line) => process.stdout.write(line),
  });

  let hasStarted = false;
  let monitor: Monitor | undefined;
  if (address) {
    const { startMonitor } = await import('../../worker/monitor.js');
    const isPolling = (): boolean => hasStarted && !signal.aborted;
    monitor = await startMonitor({ address, tidegate, taskQueue, log, isPolling });
    log.info(`Listening on ${monitor.url} for /healthz, /readyz, /metrics`);
  }
  try {
    const { target } = tidegate;
    const worker = await startWorker({
      target,
      taskQueue,
      env: process.env,
      home: tidegateHome(),
      policy,
      onEntry: monitor?.onEntry,
    });
    hasStarted = true;
    if (policy.file) log.info(`Doing only what the policy ${policy.file.name} allows`);
    const ui = embedded?.uiUrl ? `; web UI: ${embedded.uiUrl}` : '';
    log.info(`Polling task queue ${taskQueue} in namespace ${target.namespace} at ${target.connection.address}${ui}`);

    const stop = (): void => {
      log.info('Stopping, once any running helm or command has finished. A second signal ends the wait.');
      worker.stop().catch(() => undefined);
    };
    if (signal.aborted) stop();
    else signal.addEventListener('abort', stop);
    await worker.stopped;
  } finally {
    monitor?.close();
  }
}
