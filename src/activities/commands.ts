import { environmentForPrograms, secretsIn } from '../adapters/process/environment.js';
import { runOnce } from '../adapters/process/run-once.js';
import { forgetProcess, type ProcessEnd, type ProcessKey, processState } from '../adapters/process/state.js';
import { isExecutable, searchPath } from '../adapters/programs/search-path.js';
import { lastLines, oneLine } from '../adapters/redaction.js';
import { formatDuration } from '../protocol/duration.js';
import type { Unit } from '../protocol/units.js';
import type { Dependencies } from './dependencies.js';
import { fillPlaceholders, type Variables } from './variables.js';

export interface CommandRequest {
  unit: Pick<Unit, 'ref' | 'unit' | 'ticket'>;
  /** Which of the unit's commands this is, such as `when`, `upgrade` or `before-2`. */
  purpose: string;
  variables: Variables;
  /** The arguments as the plan wrote them, with placeholders not filled in. */
  argv: readonly string[];
  timeoutMs: number;
  /** Whether another host may have started it, as on a retried activity. With no record here it is then not run. */
  mayHaveBegun?: boolean;
  /** Awaited just before a real start: the place to ask for the permit. If it throws, nothing starts. */
  beforeStart?: () => Promise<unknown>;
  /** What to hide in its output, beside the secrets in the worker's environment. */
  secrets?: () => Promise<string[]>;
  /** Cancels the wait only: the command keeps running. */
  signal?: AbortSignal;
}

export interface CommandResult {
  outcome: 'succeeded' | 'failed' | 'timed-out' | 'unknown';
  exitCode?: number;
  /** The program could not be started at all, so it has changed nothing. */
  neverRan?: boolean;
  /** Ends a sentence that begins with the command: "exited with code 3". */
  summary: string;
  /** The last lines of its output, redacted. */
  log: string;
}

type CommandDependencies = Pick<Dependencies, 'env' | 'home' | 'policy'>;

export const MAY_HAVE_BEGUN = 'may have been started by a worker that is gone, and is not run twice';

const START_ERRORS: Record<string, string> = {
  ENOENT: "it was not found; check the worker's PATH and working directory",
  EACCES: 'it is not executable; check its permissions',
};

/** Runs one of a plan's commands, at most once for each attempt id and purpose. */
export async function runCommand(deps: CommandDependencies, request: CommandRequest): Promise<CommandResult> {
  const { variables, timeoutMs, beforeStart, signal } = request;
  const key = keyOf(deps, request);
  const isNew = processState(key).state === 'never-started';
  if (isNew) {
    requireAllowed(deps, request.argv);
    deps.policy.requireWords(variables);
    if (request.mayHaveBegun) {
      return { outcome: 'unknown', summary: MAY_HAVE_BEGUN, log: '' };
    }
  }
  const argv = fillPlaceholders(request.argv, variables);
  const env = { ...environmentForPrograms(deps.env), ...variables };
  const secrets = [...secretsIn(deps.env), ...((isNew && (await request.secrets?.())) || [])];
  const end = await runOnce({ ...key, argv, env, timeoutMs, secrets, beforeStart, signal });
  return resultOf(end, timeoutMs);
}

/** Whether this host has started the command, whatever has become of it. */
export function commandHasBegun(deps: CommandDependencies, request: Pick<CommandRequest, 'unit' | 'purpose'>): boolean {
  return processState(keyOf(deps, request)).state !== 'never-started';
}

/** Waits for a command that this host has started, if it still runs. */
export async function awaitCommand(
  deps: CommandDependencies,
  request: Pick<CommandRequest, 'unit' | 'purpose'>,
): Promise<void> {
  if (commandHasBegun(deps, request)) await runOnce({ ...keyOf(deps, request), argv: [], env: {}, timeoutMs: 0 });
}

/** For a command that may be run again, whose records would pile up. */
export function forgetCommand(
  deps: CommandDependencies,
  request: Pick<CommandRequest, 'unit' | 'purpose'>,
): Promise<void> {
  return forgetProcess(keyOf(deps, request));
}

/** `argv` is as the plan wrote it, before placeholders are filled in. */
export function requireAllowed({ policy }: Pick<Dependencies, 'policy'>, argv: readonly string[]): void {
  policy.require({ key: 'commands', value: [...argv] });
}

/** Why a command could not start on this host. A program that is named by a placeholder cannot be looked for. */
export function missingProgram(
  { env }: Pick<Dependencies, 'env'>,
  [program = '']: readonly string[],
): string | undefined {
  const isPath = program.includes('/');
  if (program.includes('{{') || (isPath ? isExecutable(program) : searchPath(program, env))) return undefined;
  return isPath
    ? `the program ${oneLine(program)} does not exist or is not executable; put it on the worker, or correct its path`
    : `there is no program ${oneLine(program)} on PATH; install it on the worker, or correct its name`;
}

export function resultOf(end: ProcessEnd, timeoutMs: number): CommandResult {
  const log = lastLines(end.output);
  if (end.state === 'lost') return { outcome: 'unknown', summary: 'ended, but its exit was not recorded', log };
  const { exitCode, signal, startError } = end;
  if (end.timedOut) return { outcome: 'timed-out', summary: `did not end within ${formatDuration(timeoutMs)}`, log };
  if (startError) {
    const summary = `could not start: ${START_ERRORS[startError] ?? startError}`;
    return { outcome: 'failed', neverRan: true, summary, log: log || summary };
  }
  if (exitCode === undefined) return { outcome: 'failed', summary: `was ended by ${signal}`, log };
  return { outcome: exitCode === 0 ? 'succeeded' : 'failed', exitCode, summary: `exited with code ${exitCode}`, log };
}

function keyOf({ home }: CommandDependencies, { unit, purpose }: Pick<CommandRequest, 'unit' | 'purpose'>): ProcessKey {
  return { home, key: JSON.stringify(['command', unit.ref.plan, unit.ref.run, unit.unit, unit.ticket, purpose]) };
}
