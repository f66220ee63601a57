import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

const MAX_STARTS = 20;
const SPARE = new URL('bin/spare.js', import.meta.url).href;

/** Real `tidegate worker` processes, which all write to one log. */
export class Workers {
  #alive = new Set();
  #spare;

  constructor({ cli, env, logFile, timeline }) {
    Object.assign(this, { cli, env, logFile, timeline });
  }

  /** Resolves once it polls. One that finds no Temporal ends, and is started again as a service manager would. */
  async start(home) {
    for (let tries = 0; tries < MAX_STARTS && !this.isStopped; tries++) {
      const worker = Object.assign(this.#spare ?? this.#spawn(), { startedAt: Date.now() });
      this.#spare = undefined;
      const { child } = worker;
      child.stdin.end(home);
      const polls = new Promise((resolve) => {
        for (const stream of [child.stdout, child.stderr]) {
          stream.on('data', (text) => {
            appendFileSync(this.logFile, text);
            if (text.includes('Polling task queue')) resolve(true);
          });
        }
      });
      if (await Promise.race([polls, worker.exited.then(() => false)])) {
        this.timeline.add('worker', { pid: child.pid, state: 'polls' });
        if (!this.isStopped) this.#spare ??= this.#spawn();
        return worker;
      }
      await sleep(500);
    }
    throw new Error(`No worker would start. See ${this.logFile}.`);
  }

  #spawn() {
    const child = spawn(process.execPath, ['--import', SPARE, this.cli, 'worker', '--allow-commands'], {
      env: this.env,
    });
    const worker = { child, exited: once(child, 'exit') };
    this.#alive.add(worker);
    void worker.exited.then(() => this.#alive.delete(worker));
    return worker;
  }

  async stop() {
    this.isStopped = true;
    await Promise.all([...this.#alive].map(({ child, exited }) => child.kill('SIGKILL') && exited));
  }
}
