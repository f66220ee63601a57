import { spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { type FileHandle, mkdir, open, readFile, rm, writeFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { environmentForPrograms } from '../adapters/process/environment.js';
import { findProgram } from '../adapters/programs/index.js';
import { tryLock, waitForLock } from '../adapters/servers/file-lock.js';
import { builtFile } from '../built-file.js';
import { messageOf, TidegateError } from '../protocol/errors.js';
import { type CommandRequest, sendCommand } from './commands/client.js';
import { assertLinux, installSandboxPrograms } from './programs.js';
import { hasNextMinor, minorOf, releaseOf } from './versions.js';

const STOP_LIMIT_MS = 10_000;

export interface PracticeCluster {
  kubeconfig: string;
  /** The chart repository's URL. */
  repository: string;
  /** A plan file that upgrades the cluster. */
  plan: string;
  /** A plan file that takes the control plane and the nodes to the next minor. Only when it started below 1.34. */
  clusterPlan?: string;
  /** A folder for PATH, with helm, kubectl and temporal. */
  bin: string;
}

/** The further fields are absent when an earlier release of Tidegate started the cluster. */
type Started = PracticeCluster & { commandUrl?: string; firstVersion?: string };

export type Outcome = Started | { error: string };

type Files = ReturnType<typeof filesIn>;

/** Starts the home's practice cluster, which outlives this process, or finds the one that runs. */
export async function sandboxUp(home: string, env: NodeJS.ProcessEnv, kubernetes?: string): Promise<PracticeCluster> {
  assertLinux();
  const release = kubernetes === undefined ? undefined : releaseOf(kubernetes);
  const files = filesIn(home);
  await mkdir(files.folder, { recursive: true, mode: 0o700 }).catch((error: unknown) => {
    throw new TidegateError(
      `Cannot use ${files.folder}: ${messageOf(error)}. Set TIDEGATE_HOME to a folder you can write.`,
    );
  });
  const commandLock = await waitForLock(files.commandLock);
  try {
    const lock = await tryLock(files.lock);
    if (lock) await startDaemon(files, lock, env, release).finally(() => lock.close());
    const outcome = await outcomeOf(files);
    if (!('error' in outcome)) return clusterOf(outcome, release);
    const cause = outcome.error.split('\n')[0]?.replace(/\.$/, '');
    throw new TidegateError(`The sandbox did not start: ${cause}. Run the command again for a fresh one.`);
  } finally {
    await commandLock.close();
  }
}

/** Stops the practice cluster and deletes its data. False when it was not running. */
export async function sandboxDown(home: string): Promise<boolean> {
  const files = filesIn(home);
  if (!existsSync(files.folder)) return false;
  const commandLock = await waitForLock(files.commandLock);
  try {
    const wasRunning = await isRunning(files);
    if (wasRunning) await stopDaemon(files);
    await removeData(files);
    return wasRunning;
  } finally {
    await commandLock.close();
  }
}

/** Has the home's running practice cluster do something, and returns what it says. */
export async function sandboxCommand(home: string, request: CommandRequest): Promise<string> {
  const files = filesIn(home);
  const outcome = existsSync(files.folder) ? await runningOutcome(files) : undefined;
  if (!outcome || 'error' in outcome) {
    throw new TidegateError(`No sandbox is running in ${files.folder}. Start one with tidegate sandbox up.`);
  }
  if (!outcome.commandUrl) {
    throw new TidegateError('An earlier Tidegate started this sandbox. Run tidegate sandbox down, then up.');
  }
  const { exitCode, log } = await sendCommand(outcome.commandUrl, request);
  if (exitCode !== 0) throw new TidegateError(log);
  return log;
}

function clusterOf(started: Started, release?: string): PracticeCluster {
  const { kubeconfig, repository, plan, clusterPlan, bin, firstVersion = 'another version' } = started;
  if (release && minorOf(release) !== minorOf(firstVersion)) {
    throw new TidegateError(
      `A sandbox is running that was started at ${firstVersion}, not ${release}. ` +
        'Run tidegate sandbox down first, or leave out --kubernetes to use it.',
    );
  }
  return { kubeconfig, repository, plan, ...(clusterPlan && { clusterPlan }), bin };
}

async function runningOutcome(files: Files): Promise<Outcome | undefined> {
  const commandLock = await waitForLock(files.commandLock);
  try {
    return (await isRunning(files)) ? await outcomeOf(files) : undefined;
  } finally {
    await commandLock.close();
  }
}

function filesIn(
  home: string,
): Record<'folder' | 'commandLock' | 'lock' | 'pid' | 'log' | 'outcome' | 'cluster', string> {
  const folder = resolve(home, 'sandbox');
  return {
    folder,
    /** Held by an `up` or `down` at work, and by whatever else tries `lock`. */
    commandLock: resolve(folder, 'turn.lock'),
    /** Held by the daemon while it lives, which is what makes its recorded process id safe to signal. */
    lock: resolve(folder, 'daemon.lock'),
    pid: resolve(folder, 'daemon.pid'),
    log: resolve(folder, 'daemon.log'),
    outcome: resolve(folder, 'outcome.json'),
    cluster: resolve(folder, 'cluster'),
  };
}

async function isRunning(files: Files): Promise<boolean> {
  const lock = await tryLock(files.lock);
  await lock?.close();
  return !lock;
}

async function removeData({ cluster, outcome, pid, log }: Files): Promise<void> {
  for (const path of [outcome, pid, log, cluster]) await rm(path, { recursive: true, force: true, maxRetries: 5 });
}

async function startDaemon(files: Files, lock: FileHandle, env: NodeJS.ProcessEnv, release?: string): Promise<void> {
  // Here, where the user sees the progress.
  await installSandboxPrograms(env, release);
  if (release && hasNextMinor(release)) await findProgram('etcdctl', env);
  await removeData(files);
  const log = await open(files.log, 'w');
  const args = [builtFile('sandbox/daemon.js'), files.cluster, files.outcome, ...(release ? [release] : [])];
  const daemon = spawn(process.execPath, args, {
    env: environmentForPrograms(env),
    detached: true,
    stdio: ['ignore', log.fd, log.fd, lock.fd],
  });
  daemon.unref();
  await writeFile(files.pid, String(daemon.pid));
  await log.close();
}

async function outcomeOf(files: Files): Promise<Outcome> {
  for (;;) {
    const running = await isRunning(files);
    if (existsSync(files.outcome)) return JSON.parse(await readFile(files.outcome, 'utf8')) as Outcome;
    if (!running) return { error: `its process ended, and left ${files.log}` };
    await sleep(200);
  }
}

async function stopDaemon(files: Files): Promise<void> {
  const pid = Number(await readFile(files.pid, 'utf8'));
  signal(pid, 'SIGTERM');
  const timer = setTimeout(signal, STOP_LIMIT_MS, pid, 'SIGKILL');
  await (await waitForLock(files.lock)).close();
  clearTimeout(timer);
}

function signal(pid: number, name: NodeJS.Signals): void {
  try {
    if (pid > 1) process.kill(pid, name);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ESRCH') throw error;
  }
}
