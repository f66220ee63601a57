import { spawn } from 'node:child_process';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { TidegateError } from '../../protocol/errors.js';

// A shell prelude that kills the server when descriptor 3, a pipe from its owner, closes. The program replaces the
// shell, which never parses its arguments.
const KILL_WITH_OWNER = '(read _ <&3; kill -KILL 0) & exec "$@" 3<&-';
const START_LIMIT_MS = 120_000;
const STOP_LIMIT_MS = 5000;

export interface ManagedProcessOptions {
  /** Replaced by the program's output. */
  logFile: string;
  cwd: string;
  env?: NodeJS.ProcessEnv;
  /** A descriptor that the program keeps open as long as it lives. */
  holds?: number;
}

/** A server that ended while it started. It may have lost a race for a port, so another try is worth while. */
export class EarlyExit extends TidegateError {}

/** A server in a process group of its own, out of reach of Ctrl-C, that never outlives this process. */
export class ManagedProcess {
  readonly exited: Promise<void>;
  readonly #name: string;
  readonly #logFile: string;
  readonly #kill: (signal: NodeJS.Signals) => void;
  #running = true;

  constructor(program: string, args: string[], { logFile, cwd, env = {}, holds }: ManagedProcessOptions) {
    const log = openSync(logFile, 'w', 0o600);
    const child = spawn('/bin/sh', ['-c', KILL_WITH_OWNER, 'managed-process', program, ...args], {
      cwd,
      env,
      detached: true,
      stdio: ['ignore', log, log, 'pipe', ...(holds === undefined ? [] : [holds])],
    });
    closeSync(log);
    this.#name = basename(program);
    this.#logFile = logFile;
    this.#kill = (signal) => child.kill(signal);
    this.exited = new Promise((resolve) => {
      const end = (): void => {
        this.#running = false;
        child.stdio[3]?.destroy();
        resolve();
      };
      child.once('exit', end).once('error', end);
    });
  }

  log(): string {
    return readFileSync(this.#logFile, 'utf8');
  }

  assertRunning(): void {
    if (this.#running) return;
    const lines = this.log().trim().split('\n');
    const cause = lines.findLast((line) => /error|fatal|panic/i.test(line)) ?? lines.at(-1);
    throw new EarlyExit(`${this.#name} stopped as it started: ${cause?.slice(0, 300) || 'it gave no reason'}`);
  }

  /** Waits until the server passes the test. A test that throws counts as not passed yet. */
  async until(isReady: () => boolean | Promise<boolean>): Promise<void> {
    for (const deadline = Date.now() + START_LIMIT_MS; Date.now() < deadline; await sleep(50)) {
      const ready = await Promise.resolve()
        .then(isReady)
        .catch(() => false);
      this.assertRunning();
      if (ready) return;
    }
    throw new TidegateError(
      `${this.#name} did not start in ${START_LIMIT_MS / 1000}s. Check the machine's load and disk.`,
    );
  }

  async stop(signal: 'SIGKILL' | 'SIGTERM' = 'SIGKILL'): Promise<void> {
    this.#kill(signal);
    const timer = setTimeout(this.#kill, STOP_LIMIT_MS, 'SIGKILL');
    await this.exited;
    clearTimeout(timer);
  }
}

/** Tries again when a server ends as it starts. `start` picks fresh ports, and cleans up after a failure. */
export async function retryingEarlyExits<T>(start: () => Promise<T>): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await start();
    } catch (error) {
      if (!(error instanceof EarlyExit) || attempt === 4) throw error;
    }
  }
}
