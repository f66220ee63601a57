import { execa } from 'execa';
import { TidegateError, TransientError } from '../../protocol/errors.js';
import { environmentForPrograms, secretsIn } from '../process/environment.js';
import { oneLine, Redactor } from '../redaction.js';

const DEADLINE_MS = 90_000;
const MAX_ERROR_LENGTH = 500;
const OPTIONS = ['--output', 'json', '--color', 'off', '--cli-connect-timeout', '10', '--cli-read-timeout', '20'];
/** Variables and not flags, because version 1 of the CLI has no flags for these. */
const UNATTENDED = { AWS_PAGER: '', AWS_CLI_AUTO_PROMPT: 'off', AWS_CLI_ERROR_FORMAT: 'legacy' };

const SERVICE_ERROR = /An error occurred \(([^)]+)\) when calling the (\w+) operation(?: \([^)]*\))?: ?(.*)/;
const PASSING_CODE =
  /^(Throttl|TooManyRequests|RequestLimitExceeded|RequestTimeout|ServerException|ServiceUnavailable|Internal|IDPCommunication|408$|429$|5\d\d$)/;
const NETWORK = /could not connect|failed to connect|connection (was closed|reset|broken|aborted)|timeout|timed out/i;
const CREDENTIALS = /credential|token|UnrecognizedClient|Signature|config profile|\bSSO\b/i;

export interface AwsCall {
  /** As in `describe EKS cluster prod`. */
  action: string;
  args: string[];
  /** What to do about a refusal, by the name of the service's exception. */
  remedies?: Record<string, string>;
}

/** An error response of an AWS service, redacted and on one line. */
export interface AwsRefusal {
  code: string;
  message: string;
}

/** Runs the worker's `aws` with the worker's own AWS settings, and returns what it prints as JSON. */
export async function aws<T>(call: AwsCall, env: NodeJS.ProcessEnv, signal?: AbortSignal): Promise<T> {
  signal?.throwIfAborted();
  // In a session of its own it has no terminal to ask on, and the deadline reaches a credential_process too.
  const child = execa('aws', [...call.args, ...OPTIONS], {
    env: { ...environmentForPrograms(env), ...UNATTENDED },
    extendEnv: false,
    detached: true,
    stdin: 'ignore',
    reject: false,
  });
  const end = (): void => endGroup(child.pid);
  const timer = setTimeout(end, DEADLINE_MS);
  signal?.addEventListener('abort', end);
  const result = await child.finally(() => {
    clearTimeout(timer);
    signal?.removeEventListener('abort', end);
  });
  signal?.throwIfAborted();

  const cannot = `Cannot ${call.action}`;
  if (result.code !== undefined) {
    const cause = result.code === 'ENOENT' ? "there is no aws on the worker's PATH" : `aws gave ${result.code}`;
    throw new TidegateError(`${cannot}: ${cause}. Install the AWS CLI on the worker.`);
  }
  if (result.isTerminated) {
    throw new TransientError(`${cannot}: aws was ended before it answered. Check the worker's network and memory.`);
  }
  if (result.failed) throw failureOf(call, new Redactor(secretsIn(env)).redact(result.stderr));
  try {
    return JSON.parse(result.stdout || '{}') as T;
  } catch {
    throw new TidegateError(`${cannot}: aws did not print JSON. Check that the aws on the worker's PATH is the CLI.`);
  }
}

/** The service's own answer, if this error is one. */
export function awsRefusalOf(error: unknown): AwsRefusal | undefined {
  return error instanceof TidegateError ? (error as { awsRefusal?: AwsRefusal }).awsRefusal : undefined;
}

/** Only one line of `stderr` is shown: after a bad signature, the rest quotes the request with its session token. */
export function failureOf({ action, remedies = {} }: AwsCall, stderr: string): TidegateError {
  const [, code, operation = '', text = ''] = SERVICE_ERROR.exec(stderr) ?? [];
  const message = oneLine(code ? text : lastWords(stderr), MAX_ERROR_LENGTH).replace(/\.$/, '');
  const cause = code ? `${code}: ${message}` : message;
  const awsRefusal = code ? { code, message } : undefined;
  if (code ? PASSING_CODE.test(code) : NETWORK.test(message)) {
    const error = new TransientError(`Cannot ${action}: ${cause}. If it lasts, check the worker's route to AWS.`);
    return Object.assign(error, { awsRefusal });
  }
  const remedy = remedies[code ?? ''] ?? remedyFor(cause, operation);
  return Object.assign(new TidegateError(`Cannot ${action}: ${cause}. ${remedy}`), { awsRefusal });
}

function lastWords(stderr: string): string {
  // What a credential_process printed may hold secrets that we do not know.
  if (stderr.includes('custom-process')) return "the profile's credential_process failed";
  const lines = stderr.split('\n').filter((line) => line.trim() !== '');
  const line = lines.find((each) => /^aws: (\[ERROR\]|error):/.test(each)) ?? lines.at(-1) ?? 'aws failed';
  return line.replace(/^aws: (\[ERROR\]|error): /, '');
}

function remedyFor(cause: string, operation: string): string {
  if (cause.startsWith('AccessDenied')) return `Allow ${operation} to the worker's IAM identity.`;
  return CREDENTIALS.test(cause) ? 'Give the worker valid AWS credentials.' : 'Fix that, then retry.';
}

function endGroup(pid: number | undefined): void {
  try {
    if (pid !== undefined) process.kill(-pid, 'SIGKILL');
  } catch {
    // It has just ended by itself.
  }
}
