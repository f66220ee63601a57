import { mkdir } from 'node:fs/promises';
import { hostname } from 'node:os';
import { setTimeout } from 'node:timers/promises';
import { fullDiskError, isFull, isOutOfSpace } from '../../full-disk.js';
import { messageOf, TidegateError } from '../../protocol/errors.js';
import { isAlive, signalGroup } from './identity.js';
import type { ProcessSpec, ProcessRecord } from './record.js';
import { startSupervisor } from './spare-supervisor.js';
import { livingChild, type ProcessEnd, type ProcessKey, pruneRecords, recordOf, stateOf } from './state.js';

export interface RunRequest extends ProcessKey {
  argv: readonly string[];
  /** The program's whole environment. */
  env: NodeJS.ProcessEnv;
  stdin?: string;
  cwd?: string;
  /** After this its process group gets SIGTERM, and `graceMs` later (10 s unless given) SIGKILL. */
  timeoutMs: number;
  graceMs?: number;
  /** Hidden in the output before that is written anywhere. */
  secrets?: readonly string[];
  /** Awaited just before a real start, and not when attaching. If it throws, nothing starts. */
  beforeStart?: () => Promise<unknown>;
  /** Ends the wait, and the program runs on. A worker's shutdown only keeps it from starting. */
  signal?: AbortSignal;
}

interface Supervisor {
  gone: AbortSignal;
  ending?: string;
}

/** The reason with which Temporal's SDK cancels every activity of a worker that is stopping. */
const SHUTDOWN_REASON = 'WORKER_SHUTDOWN';
const GRACE_MS = 10_000;
const MAX_POLL_MS = 250;
const PRUNE_EVERY_MS = 3_600_000;
const prunedAt = new Map<string, number>();

/**
 * Runs a program, with no shell, under a supervisor that outlives this process. Whoever calls with the same key, at the
 * same time or after a crash, waits for that same run or gets its recorded end.
 */
export async function runOnce(request: RunRequest): Promise<ProcessEnd> {
  const record = recordOf(request);
  const supervisor = record.read('claim') ? undefined : await launch(request, record);
  const cancelled = exceptShutdown(request.signal);
  const goneOrCancelled = AbortSignal.any([cancelled, supervisor?.gone ?? cancelled]);
  const sent = new Set<NodeJS.Signals>();
  for (let pause = 10; ; pause = Math.min(pause * 1.3, MAX_POLL_MS)) {
    const ending = supervisor?.ending;
    const state = stateOf(record);
    if (state.state === 'exited' || state.state === 'lost') return state;
    if (state.state === 'running') enforceOrphansDeadline(record, sent);
    else if (!supervisor) return { state: 'lost', output: '' };
    else if (ending) throw notStarted(request, record, ending);
    // Our own supervisor's exit ends the pause, so that no time is lost after a long program.
    const signal = supervisor && !ending ? goneOrCancelled : cancelled;
    await setTimeout(pause, undefined, { signal }).catch(() => cancelled.throwIfAborted());
  }
}

function notStarted({ argv, home }: RunRequest, { directory }: ProcessRecord, ending: string): TidegateError {
  if (isFull(directory)) return new TidegateError(`${argv[0]} was not started. ${fullDiskError(home).message}`);
  return new TidegateError(
    `${argv[0]} was not started: its supervisor ${ending}; check ${directory} for space and access`,
  );
}

/**
 * The signal without a worker's shutdown. In a container nothing outlives the worker, so a stopping one waits for its
 * programs.
 */
function exceptShutdown(signal: AbortSignal | undefined): AbortSignal {
  const controller = new AbortController();
  function relay(): void {
    if (messageOf(signal?.reason) !== SHUTDOWN_REASON) controller.abort(signal?.reason);
  }
  if (signal?.aborted) relay();
  else signal?.addEventListener('abort', relay, { once: true });
  return controller.signal;
}

async function launch(request: RunRequest, record: ProcessRecord): Promise<Supervisor> {
  const { home, argv, env, stdin, cwd, timeoutMs, graceMs = GRACE_MS, secrets = [] } = request;
  const { directory } = record;
  await mkdir(directory, { recursive: true, mode: 0o700 }).catch((error: unknown) => {
    if (isOutOfSpace(error)) throw fullDiskError(home);
    throw new TidegateError(`cannot record subprocesses: ${messageOf(error)}; set TIDEGATE_HOME to a writable folder`);
  });
  pruneNowAndThen(home);
  await request.beforeStart?.();
  request.signal?.throwIfAborted();

  const order: ProcessSpec = { directory, argv, env, stdin, cwd, timeoutMs, graceMs, secrets };
  const subprocess = startSupervisor(JSON.stringify(order));
  const gone = new AbortController();
  const supervisor: Supervisor = { gone: gone.signal };
  void subprocess.then(({ code, signal, exitCode }) => {
    supervisor.ending = `ended with ${code ?? signal ?? `code ${exitCode}`}`;
    gone.abort();
  });
  return supervisor;
}

/** Enforces the deadline of a program whose supervisor has been killed. */
function enforceOrphansDeadline(record: ProcessRecord, sent: Set<NodeJS.Signals>): void {
  const claim = record.read('claim');
  if (!claim || Date.now() < claim.terminateAt || claim.host !== hostname() || isAlive(claim.supervisor)) return;
  const signal = Date.now() < claim.killAt ? 'SIGTERM' : 'SIGKILL';
  const child = livingChild(record);
  if (child && !sent.has(signal)) signalGroup(child.pid, signal);
  sent.add(signal);
}

function pruneNowAndThen(home: string): void {
  if (Date.now() - (prunedAt.get(home) ?? 0) < PRUNE_EVERY_MS) return;
  prunedAt.set(home, Date.now());
  // Housekeeping never stands in a program's way; what is left over goes next time.
  pruneRecords(home).catch(() => undefined);
}
