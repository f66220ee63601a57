// The supervisor: a process of its own that runs one program, enforces its deadline and records its exit. No process
// library does this across the death of its parent. It loads no package, so that it starts fast.
import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import { hostname } from 'node:os';
import { json } from 'node:stream/consumers';
import { setImmediate, setTimeout } from 'node:timers/promises';
import { Redactor } from '../redaction.js';
import { identify, signalGroup } from './identity.js';
import { OutputTail } from './output-tail.js';
import { type Exit, MARK_VARIABLE, type ProcessSpec, ProcessRecord } from './record.js';

const TICK_MS = 100;
const SAVE_EVERY_MS = 1000;
/** A daemon that the program leaves behind, such as ssh's control master, may hold its output open for good. */
const LAST_OUTPUT_MS = 500;

async function supervise(order: ProcessSpec): Promise<void> {
  const record = new ProcessRecord(order.directory);
  const supervisor = identify(process.pid);
  const terminateAt = Date.now() + order.timeoutMs;
  if (!supervisor) throw new Error('cannot read the process table');
  if (!record.claim({ host: hostname(), supervisor, terminateAt, killAt: terminateAt + order.graceMs })) return;

  const tail = new OutputTail(new Redactor(order.secrets));
  let saved = '';
  function saveOutput(): void {
    const output = tail.redacted();
    if (output !== saved) despiteFailure(() => record.write('output', output));
    saved = output;
  }
  setInterval(saveOutput, SAVE_EVERY_MS);

  const exit = await run(order, record, tail).catch((error: NodeJS.ErrnoException) => ({
    timedOut: false,
    startError: error.code ?? 'UNKNOWN',
  }));
  tail.finish();
  saveOutput();
  record.writeExit(exit);
}

async function run(order: ProcessSpec, record: ProcessRecord, tail: OutputTail): Promise<Exit> {
  const [program = '', ...args] = order.argv;
  const env = { ...order.env, [MARK_VARIABLE]: record.mark };
  const child = spawn(program, args, { cwd: order.cwd, env, detached: true });
  await once(child, 'spawn');
  const exited = once(child, 'exit') as Promise<[number | null, string | null]>;
  const closed = once(child, 'close');
  despiteFailure(() => {
    const identity = identify(Number(child.pid));
    if (identity) record.write('child', identity);
  });
  tail.follow(child.stdout);
  tail.follow(child.stderr);
  // A program need not read its input.
  child.stdin.on('error', () => undefined).end(order.stdin);

  const stopWatching = enforceDeadline(child, order);
  const [exitCode, signal] = await exited;
  const timedOut = stopWatching();
  await Promise.race([closed, setTimeout(LAST_OUTPUT_MS).then(() => setImmediate())]);
  if (timedOut) signalGroup(Number(child.pid), 'SIGKILL');
  return { exitCode: exitCode ?? undefined, signal: signal ?? undefined, timedOut };
}

/** Returns the function that ends the watch and tells whether the deadline had passed. */
function enforceDeadline(child: ChildProcessWithoutNullStreams, { timeoutMs, graceMs }: ProcessSpec): () => boolean {
  const began = performance.now();
  let timedOut = false;
  const timer = setInterval(() => {
    const overdueMs = performance.now() - began - timeoutMs;
    if (overdueMs < 0) return;
    if (!timedOut) signalGroup(Number(child.pid), 'SIGTERM');
    else if (overdueMs >= graceMs) signalGroup(Number(child.pid), 'SIGKILL');
    timedOut = true;
  }, TICK_MS);
  return () => {
    clearInterval(timer);
    return timedOut;
  };
}

function despiteFailure(write: () => void): void {
  try {
    write();
  } catch {
    // A full disk must not cost a running program its supervisor.
  }
}

// When a service manager signals everything at once, someone must stay to record how the program took it.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => undefined);
await supervise((await json(process.stdin)) as ProcessSpec);
process.exit();
