import { execa } from 'execa';
import { eventually, eventuallyPasses } from '../support/eventually.js';

const PROMPT = /^\[exit (\d+)\]$/m;
const WITHIN = { timeoutMs: 300_000 };

/** A shell that is typed into line by line, as a reader would. */
export class Terminal {
  /** What has been printed since it was last emptied. */
  screen = '';
  #sinceTyped = '[exit 0]';
  #typed = '';
  readonly #shell;

  constructor(cwd: string, env: NodeJS.ProcessEnv) {
    const options = { cwd, env, extendEnv: false, detached: true, buffer: false, reject: false } as const;
    this.#shell = execa('bash', ['--norc'], options);
    this.#shell.stdout.setEncoding('utf8').on('data', (text) => {
      this.screen += text;
      this.#sinceTyped += text;
    });
  }

  /** Returns at once. */
  type(line: string): void {
    this.#typed = line;
    this.#sinceTyped = '';
    this.#shell.stdin.write(`{ ${line}\n} </dev/null 2>&1; printf '\\n[exit %d]\\n' $?\n`);
  }

  /** Waits for the command to end. It must succeed, unless it has reported a halt. */
  async untilIdle(): Promise<void> {
    const [, code] = await eventually(() => PROMPT.exec(this.#sinceTyped), WITHIN);
    const expected = / halted at /.test(this.#sinceTyped) ? '1' : '0';
    if (code !== expected) throw new Error(`${this.#typed}\n${this.#sinceTyped}`);
  }

  /** Whether the screen has these lines in this order. `…` is any text, and spacing and ages may differ. */
  shows(output: string): boolean {
    const lines = plain(this.screen).split('\n');
    return plain(output)
      .split('\n')
      .filter((line) => line.replace('…', '') !== '')
      .every((line) => {
        const pattern = new RegExp(line.replace(/[.*+?^${}()|[\]\\]/g, '\\$&').replaceAll('…', '.*'));
        return lines.splice(0, lines.findIndex((it) => pattern.test(it)) + 1).length > 0;
      });
  }

  /** Types the line again and again until it prints this output. */
  async repeatUntil(line: string, output: string): Promise<void> {
    await eventuallyPasses(
      async () => {
        this.screen = '';
        this.type(line);
        await this.untilIdle();
        this.expectToShow(output);
      },
      { ...WITHIN, intervalMs: 2000 },
    );
  }

  expectToShow(output: string): void {
    if (!this.shows(output)) throw new Error(`The page shows:\n${output}\nThe terminal shows:\n${this.screen}`);
  }

  /** Ends the shell, and whatever runs in it. */
  async close(): Promise<void> {
    if (this.#shell.exitCode === null) process.kill(-this.#shell.pid, 'SIGKILL');
    await this.#shell;
  }
}

function plain(text: string): string {
  return text
    .replace(/[ \t]+/g, ' ')
    .replace(/^ | $/gm, '')
    .replace(/<none> \w+/g, '<none> AGE');
}
