import { execa, type ResultPromise } from 'execa';
import { Socket } from 'node:net';
import { builtFile } from '../../built-file.js';

// Node takes tens of milliseconds to start, which each of a series of short programs would wait for. A supervisor does
// nothing until its stdin has ended, and exits if that was empty, as when this process dies.

/** The program that has just been started goes first. */
const START_AFTER_MS = 500;
const KEEP_MS = 30_000;
const OPTIONS = {
  stdout: 'ignore',
  stderr: 'ignore',
  extendEnv: false,
  env: {},
  detached: true,
  cleanup: false,
  reject: false,
} as const;

type SupervisorProcess = ResultPromise<typeof OPTIONS>;

let spare: SupervisorProcess | undefined;

/** Gives a supervisor its input: the spare one, or else a new one. */
export function startSupervisor(input: string): SupervisorProcess {
  const supervisor = spare ?? idleSupervisor();
  spare = undefined;
  supervisor.stdin.end(input);
  return supervisor;
}

/** Starts one supervisor for the next program, and ends it if none comes soon. */
export function keepSpareSupervisor(): void {
  setTimeout(() => void (spare ??= spareSupervisor()), START_AFTER_MS).unref();
}

function spareSupervisor(): SupervisorProcess {
  const supervisor = idleSupervisor();
  function dismiss(): void {
    if (spare !== supervisor) return;
    spare = undefined;
    supervisor.stdin.end();
  }
  if (supervisor.stdin instanceof Socket) supervisor.stdin.unref();
  setTimeout(dismiss, KEEP_MS).unref();
  void supervisor.then(dismiss);
  return supervisor;
}

function idleSupervisor(): SupervisorProcess {
  const supervisor = execa(process.execPath, [builtFile('adapters/process/supervisor.js')], OPTIONS);
  supervisor.unref();
  return supervisor;
}
