import type { Command } from 'commander';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { StartOptions } from '../../client/start.js';
import type { LoadedPlanOrFleet } from '../../plan/file.js';
import { UsageError } from '../../protocol/errors.js';
import { hasEnded, type PlanStatus } from '../../protocol/status.js';
import type { RunningWorker } from '../../temporal/worker.js';
import { follow } from '../follow.js';
import { onInterruption } from '../interruption.js';
import { EXIT, outliveOutput, printAside, printResult, wantsJson } from '../output.js';
import { requireStarted, startOptionsOf, withSessionFor } from '../plan-session.js';
import { policyOption } from '../policy-option.js';
import { authorOption, type Session, taskQueueOption } from '../session.js';
import { failOnCaveats, strictOption } from '../strict.js';
import { createProgress } from '../view/progress.js';

interface Attempt extends Session, LoadedPlanOrFleet {
  options: StartOptions;
  signal: AbortSignal;
  /** The file of the own worker's policy, and whether the flag named it. */
  policy: { file?: string; isFlag: boolean };
}

/** The plan's last status, or how far an interrupted command had come. */
type Ending = PlanStatus | 'not started' | 'interrupted';

export function addRunCommand(program: Command): void {
  program
    .command('run')
    .description('start a plan or join its run, and show progress until it ends or halts')
    .argument('<file>', 'the plan or fleet, or - for standard input')
    .addOption(strictOption())
    .addOption(policyOption("bind this command's own worker by a policy"))
    .addOption(taskQueueOption())
    .addOption(authorOption())
    .action(async (file: string, { strict, policy }: { strict?: boolean; policy?: string }, command: Command) => {
      const { loadPlanOrFleet } = await import('../../plan/file.js');
      const loaded = await loadPlanOrFleet(file);
      const signal = onInterruption();
      outliveOutput();
      await withSessionFor(loaded.plan, async (session) => {
        const attempt = {
          ...session,
          ...loaded,
          options: { ...startOptionsOf(command), folder: loaded.folder },
          signal,
          policy: { file: policy, isFlag: command.getOptionValueSource('policy') === 'cli' },
        };
        const ending = await (session.embedded ? runWithOwnWorker : runPlan)(attempt);
        if (typeof ending === 'string') return explainInterruption(attempt, ending);
        conclude(ending);
        if (strict) failOnCaveats(ending);
      });
    });
}

async function runPlan(attempt: Attempt): Promise<Ending> {
  const { tidegate, signal, policy } = attempt;
  if (policy.isFlag)
    throw new UsageError(
      "--policy binds only this command's own worker, and this plan runs on others. Give it to tidegate worker.",
    );
  // Connecting may take long, and Ctrl-C must still come before the start.
  if (!signal.aborted) await Promise.race([tidegate.ping(), once(signal, 'abort')]);
  if (signal.aborted) return 'not started';
  await startOrJoin(attempt);
  return showProgress(attempt);
}

/**
 * A `retry` may be waiting in Temporal, so the edit of a running plan is sent before the worker starts, and units do
 * nothing until the plan has taken it.
 */
async function runWithOwnWorker(attempt: Attempt): Promise<Ending> {
  const { tidegate, embedded, plan, options, signal, policy } = attempt;
  const { startOwnWorker } = await import('../../worker/own-worker.js');
  if (embedded?.uiUrl) printAside(`Temporal web UI: ${embedded.uiUrl}`);
  const runningOn = await tidegate.taskQueueOf(plan.name);
  const taskQueue =
    plan.taskQueue ?? options.taskQueue ?? options.defaultTaskQueue ?? runningOn ?? `embedded/${plan.name}`;
  // On a shared queue, a worker that runs only this file's commands would fail other plans' units.
  if (!taskQueue.startsWith('embedded/') && (await tidegate.hasWorker(taskQueue))) return runPlan(attempt);
  // A bad TIDEGATE_CATALOG or policy is refused before an edit is sent.
  await (await import('../../plan/catalog.js')).openCatalog(process.env);
  await (await import('../../adapters/policy.js')).loadPolicy(policy.file);

  let letUnitsRun = (): void => undefined;
  const unitsMayRun = new Promise<void>((resolve) => (letUnitsRun = resolve));
  let worker: RunningWorker | undefined;
  async function needWorker(): Promise<RunningWorker> {
    worker ??= await startOwnWorker({ target: tidegate.target, taskQueue, plan, unitsMayRun, policy: policy.file });
    await untilPolling(attempt, taskQueue);
    return worker;
  }
  try {
    if (runningOn === undefined && !signal.aborted) await needWorker();
    if (signal.aborted) return 'not started';
    const onEditSent = async (): Promise<void> => void (await needWorker());
    await startOrJoin({
      ...attempt,
      options: { ...options, defaultTaskQueue: taskQueue, onEditSent, onAborting: letUnitsRun },
    });
    const { stopped } = await needWorker();
    if (!signal.aborted) letUnitsRun();
    const showing = showProgress(attempt);
    const ending = await Promise.race([showing, stopped.then(() => showing)]);
    await (ending === 'interrupted' ? warnOfUnits(attempt, plan.name) : awaitNotifications(attempt, taskQueue));
    return ending;
  } finally {
    if (worker) await stop(worker);
  }
}

async function stop(worker: RunningWorker): Promise<void> {
  const notification = setTimeout(
    () => printAside('Waiting for a running helm or command to finish. Ctrl-C again not to wait.'),
    3000,
  );
  await worker.stop().finally(() => clearTimeout(notification));
}

async function awaitNotifications({ tidegate, plan }: Attempt, taskQueue: string): Promise<void> {
  const { untilNotified } = await import('../../client/notifications.js');
  if (!(await untilNotified(tidegate.temporal, plan, taskQueue)))
    printAside('Some notifications have not been delivered. They are tried again when this plan is next run.');
}

async function warnOfUnits({ tidegate }: Session, name: string): Promise<void> {
  const nodes = (await tidegate.status(name)).active
    .map(({ unit }) => unit)
    .filter((unit) => /^(node|cluster)\//.test(unit));
  if (nodes.length > 0)
    printAside(`Under way, and so perhaps cordoned until the plan is run again: ${nodes.join(', ')}.`);
}

/** Waits until Temporal lists the worker as a poller. Until then, status would say that there is none. */
async function untilPolling({ tidegate }: Session, taskQueue: string): Promise<void> {
  const deadline = Date.now() + 10_000;
  while (Date.now() < deadline && !(await tidegate.hasWorker(taskQueue))) await sleep(20);
}

async function startOrJoin({ tidegate, document, options }: Attempt): Promise<void> {
  const { name, outcome, message } = requireStarted(await tidegate.start(document, options));
  if (outcome !== 'started') printAside(`Joined the run of ${name}; ${message}.`);
}

async function showProgress({ tidegate, plan, signal }: Attempt): Promise<Ending> {
  const progress = createProgress(wantsJson() ? process.stderr : process.stdout, false);
  return (await follow(tidegate, plan.name, { progress, signal, until: isOver })) ?? 'interrupted';
}

/** Whether the run has stopped. A stored `Halted` does not count, since a `retry` may be queued behind it. */
function isOver(status: PlanStatus): boolean {
  return (
    hasEnded(status) || (status.phase === 'Halted' && status.active.length === 0 && !status.checking && !status.stored)
  );
}

function explainInterruption({ embedded, plan: { name } }: Attempt, ending: 'not started' | 'interrupted'): void {
  process.exitCode = EXIT.interrupted;
  if (ending === 'not started') printAside(`Stopped before anything was sent: ${name} was neither started nor edited.`);
  else if (embedded) printAside(`Stopped. Run the same command to carry on where ${name} left off.`);
  else printAside(`Plan ${name} goes on. To hold it: tidegate suspend ${name}`);
}

function conclude(status: PlanStatus): void {
  printResult(status, () => []);
  if (status.phase === 'Succeeded') return;
  process.exitCode = EXIT.failed;
  const [failure] = status.waitingFor;
  const { abort, name, notes } = status;
  if (failure)
    printAside(`${name} halted${failure.unit === undefined ? '' : ` at ${failure.unit}`}: ${failure.message}`);
  else if (abort)
    printAside(`${name} was aborted by ${abort.by}${abort.message === undefined ? '' : `: ${abort.message}`}`);
  else printAside(`${name} ended: ${notes.join('\n')}`);
}
