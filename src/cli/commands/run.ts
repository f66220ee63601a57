import type { Command } from 'commander';
import { setTimeout as sleep } from 'node:timers/promises';
import type { LoadedPlan } from '../../plan/file.js';
import { hasEnded, type PlanStatus } from '../../protocol/status.js';
import { follow, lacksWorker } from '../follow.js';
import { onInterruption } from '../interruption.js';
import { EXIT, printAside, printResult, wantsJson } from '../output.js';
import { authorOf, authorOption, taskQueueOption, withSession, type Session } from '../session.js';
import { createProgress } from '../view/progress.js';
import { requireStarted } from './start.js';

interface Options {
  taskQueue?: string;
  by?: string;
}

export function addRunCommand(program: Command): void {
  program
    .command('run')
    .description('start a plan or join its run, and show progress until it ends or halts')
    .argument('<file>', 'the plan, or - for standard input')
    .addOption(taskQueueOption())
    .addOption(authorOption())
    .action(async (file: string, options: Options) => {
      const { loadPlanFile } = await import('../../plan/file.js');
      const loaded = await loadPlanFile(file);
      const signal = onInterruption();
      await withSession({ create: true }, async (session) => {
        const last = await (session.embedded ? runWithOwnWorker : runPlan)(session, loaded, options, signal);
        if (last) return conclude(last);
        process.exitCode = EXIT.interrupted;
        const { name } = loaded.plan;
        printAside(
          session.embedded
            ? `Stopped. Run the same command to carry on where ${name} left off.`
            : `Plan ${name} goes on. To hold it: tidegate suspend ${name}`,
        );
      });
    });
}

async function runWithOwnWorker(
  session: Session,
  loaded: LoadedPlan,
  options: Options,
  signal: AbortSignal,
): Promise<PlanStatus | undefined> {
  const { startOwnWorker } = await import('../../worker/own-worker.js');
  const { tidegate, embedded } = session;
  const { plan } = loaded;
  if (embedded?.uiUrl) printAside(`Temporal web UI: ${embedded.uiUrl}`);
  const taskQueue = (await tidegate.taskQueueOf(plan.name)) ?? options.taskQueue ?? `embedded/${plan.name}`;
  // On a shared queue, a worker that runs only this file's commands would fail other plans' units.
  const isServed = !taskQueue.startsWith('embedded/') && (await tidegate.hasWorker(taskQueue));
  const worker = isServed ? undefined : await startOwnWorker({ target: tidegate.target, taskQueue, plan });
  try {
    await untilPolling(session, taskQueue);
    const running = runPlan(session, loaded, { ...options, taskQueue }, signal);
    if (!worker) return await running;
    const last = await Promise.race([running, worker.stopped.then(() => running)]);
    if (!last) await warnOfUnits(session, plan.name);
    const { untilNotified } = await import('../../client/notifications.js');
    if (last && !(await untilNotified(tidegate.temporal, plan, taskQueue)))
      printAside('Some notifications have not been delivered. They are tried again when this plan is next run.');
    return last;
  } finally {
    const notice = setTimeout(
      () => printAside('Waiting for a running helm or command to finish. Ctrl-C again not to wait.'),
      3000,
    );
    await worker?.stop().finally(() => clearTimeout(notice));
    clearTimeout(notice);
  }
}

async function warnOfUnits({ tidegate }: Session, name: string): Promise<void> {
  const nodes = (await tidegate.status(name)).active.map(({ unit }) => unit).filter((unit) => unit.startsWith('node/'));
  if (nodes.length > 0)
    printAside(`Under way, and so perhaps cordoned until the plan is run again: ${nodes.join(', ')}.`);
}

/** Until Temporal has seen the worker, status would say that there is none. */
async function untilPolling({ tidegate }: Session, taskQueue: string): Promise<void> {
  const deadline = Date.now() + 10_000;
  while (Date.now() < deadline && !(await tidegate.hasWorker(taskQueue))) await sleep(20);
}

async function runPlan(
  { tidegate }: Session,
  { document, plan }: LoadedPlan,
  options: Options,
  signal: AbortSignal,
): Promise<PlanStatus | undefined> {
  const result = requireStarted(
    await tidegate.start(document, { taskQueue: options.taskQueue, by: authorOf(options) }),
  );
  if (result.outcome !== 'started') printAside(`Joined the run of ${plan.name}; ${result.message}.`);
  const progress = createProgress(wantsJson() ? process.stderr : process.stdout, false);
  return follow(tidegate, plan.name, { progress, signal, until: isOver });
}

/** Without a worker, a stored `Halted` may have a `retry` waiting behind it. */
function isOver(status: PlanStatus): boolean {
  return (
    hasEnded(status) ||
    (status.phase === 'Halted' && status.active.length === 0 && !status.checking && !lacksWorker(status))
  );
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
