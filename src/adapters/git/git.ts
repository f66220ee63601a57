import { execa } from 'execa';
import { TransientError, TidegateError } from '../../protocol/errors.js';
import { oneLine, type Redactor } from '../redaction.js';

const DEADLINE_MS = 120_000;
const MAX_ERROR_LENGTH = 600;
const PASSING =
  /could not resolve|connection (refused|reset|timed out|closed)|timed out|failed to connect|unreachable|no route to host|hung up unexpectedly|early EOF|empty reply|(returned error:|HTTP) (408|429|5\d\d)/i;

export interface GitResult {
  stdout: Buffer;
  /** Git's own words, redacted, on one line. Absent when it succeeded. */
  error?: string;
}

/** The worker's git, tied to one environment. */
export class Git {
  constructor(
    private readonly env: NodeJS.ProcessEnv,
    private readonly redactor: Redactor,
  ) {}

  async attempt(args: string[], input: Uint8Array | string = ''): Promise<GitResult> {
    // In a session of its own, ssh has no terminal to ask on, and the deadline reaches git's children.
    const options = { env: this.env, extendEnv: false, detached: true, input, reject: false } as const;
    const child = execa('git', args, { ...options, encoding: 'buffer', stripFinalNewline: false });
    let isLate = false;
    const timer = setTimeout(() => {
      isLate = true;
      endGroup(child.pid);
    }, DEADLINE_MS);
    const result = await child.finally(() => clearTimeout(timer));
    if (result.code === 'ENOENT')
      throw new TidegateError("there is no git on the worker's PATH; install git 2.31 or later");
    const stdout = Buffer.from(result.stdout ?? []);
    if (!result.failed) return { stdout };
    if (isLate) return { stdout, error: 'timed out after 2 minutes' };
    const lines = this.redactor.redact(Buffer.from(result.stderr ?? []).toString()).split('\n');
    const words = lines.filter((line) => !line.startsWith('hint:')).map((line) => line.replace(/^(fatal|error): /, ''));
    return { stdout, error: oneLine(words.join(' '), MAX_ERROR_LENGTH) || `git ${args[0]} failed` };
  }

  /** Its output as text. */
  async run(args: string[], input?: Uint8Array | string): Promise<string> {
    const { stdout, error } = await this.attempt(args, input);
    if (error !== undefined)
      throw new TidegateError(`git ${args[0]} failed on the worker: ${error}; fix that, then retry`);
    return stdout.toString().trim();
  }
}

/** The error for a failed fetch or push: a TransientError if the cause may pass by itself. */
export function remoteFailure(action: string, error: string, remedy: string): TidegateError {
  const message = `cannot ${action}: ${error.replace(/\.$/, '')}; ${remedy}`;
  return PASSING.test(error) ? new TransientError(message) : new TidegateError(message);
}

function endGroup(pid: number | undefined): void {
  try {
    if (pid !== undefined) process.kill(-pid, 'SIGKILL');
  } catch {
    // It has just ended by itself.
  }
}
