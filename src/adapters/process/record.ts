import { randomUUID } from 'node:crypto';
import { linkSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { TidegateError } from '../../protocol/errors.js';
import type { ProcessIdentity } from './identity.js';

/** A supervisor's input, sent on its stdin: it holds secrets, so it never touches the disk or a command line. */
export interface ProcessSpec {
  directory: string;
  argv: readonly string[];
  env: NodeJS.ProcessEnv;
  stdin?: string;
  cwd?: string;
  timeoutMs: number;
  graceMs: number;
  secrets: readonly string[];
}

/** The lock on a run: the supervisor that writes it first runs the program. */
export interface Claim {
  host: string;
  supervisor: ProcessIdentity;
  /** Epoch milliseconds: when the program is due SIGTERM, and SIGKILL. */
  terminateAt: number;
  killAt: number;
}

export interface Exit {
  /** Absent when a signal ended it, or it could not start. */
  exitCode?: number;
  signal?: string;
  timedOut: boolean;
  /** The system's code for why it could not start, such as ENOENT. */
  startError?: string;
}

interface Files {
  claim: Claim;
  child: ProcessIdentity;
  output: string;
  exit: Exit;
}

export const MARK_VARIABLE = 'TIDEGATE_PROCESS';
const EXIT_BYTES = 512;

/** The files that tell of one run of a program. Each appears whole or not at all. */
export class ProcessRecord {
  /** Names this writer's own files. Supervisors in two containers may share a folder and a process id. */
  readonly #writer = randomUUID();

  constructor(readonly directory: string) {}

  /** The value of MARK_VARIABLE in the program's environment. */
  get mark(): string {
    return this.directory;
  }

  read<Name extends keyof Files>(name: Name): Files[Name] | undefined {
    try {
      return JSON.parse(readFileSync(this.#path(name), 'utf8')) as Files[Name];
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
      if (!(error instanceof SyntaxError)) throw error;
      throw new TidegateError(
        `the record ${this.#path(name)} is damaged; check by hand what its program did, then move its folder away and retry`,
      );
    }
  }

  write<Name extends 'child' | 'output'>(name: Name, value: Files[Name]): void {
    renameSync(this.#draft(value), this.#path(name));
  }

  /** Overwrites the room that `claim` has reserved, so that a disk that has filled up since does not lose the exit. */
  writeExit(exit: Exit): void {
    writeFileSync(this.#reserved, JSON.stringify(exit), { flag: 'r+', flush: true });
    renameSync(this.#reserved, this.#path('exit'));
  }

  /** False when another supervisor was first. */
  claim(claim: Claim): boolean {
    const draft = this.#draft(claim);
    try {
      writeFileSync(this.#reserved, ' '.repeat(EXIT_BYTES), { mode: 0o600 });
      linkSync(draft, this.#path('claim'));
      return true;
    } catch (error) {
      rmSync(this.#reserved, { force: true });
      if ((error as NodeJS.ErrnoException).code === 'EEXIST') return false;
      throw error;
    } finally {
      rmSync(draft);
    }
  }

  get #reserved(): string {
    return join(this.directory, `reserved.${this.#writer}`);
  }

  #draft(value: unknown): string {
    const draft = join(this.directory, `draft.${this.#writer}`);
    // Flushed, because the program may well reboot this very host.
    writeFileSync(draft, JSON.stringify(value), { mode: 0o600, flush: true });
    return draft;
  }

  #path(name: keyof Files): string {
    return join(this.directory, `${name}.json`);
  }
}
