import type { Command } from 'commander';
import { OTHER_COMMANDS } from '../../client/grammar.js';
import { hasEnded } from '../../protocol/status.js';
import { follow, poll } from '../follow.js';
import { onInterruption } from '../interruption.js';
import { EXIT, printAside, printResult, wantsJson } from '../output.js';
import { NoPlansYet, withSession } from '../session.js';
import { overviewLines } from '../view/overview.js';
import { createProgress, createOverviewProgress } from '../view/progress.js';
import { statusLines } from '../view/status.js';
import { styleFor } from '../view/style.js';

const OVERVIEW_EVERY_MS = 2000;

export function addStatusCommand(program: Command): void {
  program
    .command('status')
    .description(OTHER_COMMANDS.status.summary)
    .argument('[name]', 'the plan; without it, all plans')
    .option('-w, --watch', 'keep showing it, until the plan ends')
    .action(async (name: string | undefined, { watch }: { watch?: boolean }) => {
      if (name === undefined) await (watch ? watchAll() : showAll());
      else await (watch ? watchOne(name) : showOne(name));
    });
}

async function showOne(name: string): Promise<void> {
  const status = await withSession({ create: false }, ({ tidegate }) => tidegate.status(name));
  printResult(status, () => statusLines(status, styleFor(process.stdout)));
}

async function showAll(): Promise<void> {
  const overview = await withSession({ create: false }, ({ tidegate }) => tidegate.list()).catch((error: unknown) => {
    if (!(error instanceof NoPlansYet)) throw error;
    printAside(error.message);
    return { plans: [], suspensions: [] };
  });
  printResult(overview, () => overviewLines(overview, styleFor(process.stdout)));
}

async function watchOne(name: string): Promise<void> {
  const progress = createProgress(process.stdout, wantsJson());
  const last = await withSession({ create: false }, ({ tidegate }) =>
    follow(tidegate, name, { progress, until: hasEnded, signal: onInterruption() }),
  );
  if (last?.phase === 'Aborted') process.exitCode = EXIT.failed;
}

async function watchAll(): Promise<void> {
  const progress = createOverviewProgress(process.stdout, wantsJson());
  const options = { progress, until: () => false, signal: onInterruption(), everyMs: OVERVIEW_EVERY_MS };
  await withSession({ create: false }, ({ tidegate }) => poll(() => tidegate.list(), options));
}
