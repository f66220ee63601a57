// The daemon, which runs the embedded Temporal while anyone is connected to its socket: `daemon.js TEMPORAL_PROGRAM`.
// It is started detached, in the server's folder, with the lock on descriptor 3.
import { execFile } from 'node:child_process';
import { existsSync, statSync } from 'node:fs';
import { readFile, rename, rm, writeFile } from 'node:fs/promises';
import { createServer, type Socket } from 'node:net';
import { resolve } from 'node:path';
import { promisify } from 'node:util';
import { explainFullDisk, fullDiskError, isFull } from '../../full-disk.js';
import { messageOf } from '../../protocol/errors.js';
import { type DevServer, type Ports, startDevServer } from './dev-server.js';
import { FILES, type Greeting } from './files.js';
import { storageFault } from './storage.js';

const LOCK_DESCRIPTOR = 3;
const RETENTION = `${3650 * 24}h`;
/** Long enough for the next command of a script to find the server still up. */
const LINGER_MS = 2000;
const SQLITE_SUFFIXES = ['', '-journal', '-wal', '-shm'];

const users = new Set<Socket>();
let idleTimer: NodeJS.Timeout | undefined;
/** The database is this daemon's own making, and nobody has used it yet. */
let isDatabaseUnused = false;

await rm(FILES.socket, { force: true });
const listener = createServer(welcome).listen(FILES.socket);
const starting = startServer(process.argv[2] ?? 'temporal');
const greeting = starting.then(
  ({ address, uiUrl = '' }): Greeting => ({ address, uiUrl }),
  async (error: unknown): Promise<Greeting> => {
    const cause = causeOf(error);
    if (isDatabaseUnused) await removeDatabase();
    return { error: cause };
  },
);
process.on('SIGTERM', () => void stop());
void starting.then(
  // Clients that remain start another daemon.
  (server) => server.process.exited.then(stop),
  () => undefined,
);
await greeting;
stopWhenIdle();

function welcome(user: Socket): void {
  users.add(user);
  clearTimeout(idleTimer);
  user.resume().on('error', () => undefined);
  user.on('close', () => {
    users.delete(user);
    stopWhenIdle();
  });
  void greeting.then((answer) => {
    user.write(`${JSON.stringify(answer)}\n`);
    // Later users get a fresh attempt, not this failure.
    if ('error' in answer) user.end(() => void stop());
  });
}

function stopWhenIdle(): void {
  clearTimeout(idleTimer);
  if (users.size === 0) idleTimer = setTimeout(() => void stop(), LINGER_MS);
}

async function stop(): Promise<void> {
  listener.close();
  const server = await starting.catch(() => undefined);
  await server?.process.stop('SIGTERM');
  process.exit(0);
}

/** The client puts it in the middle of a sentence. */
function causeOf(error: unknown): string {
  const cause = messageOf(storageFault(process.cwd()) ?? explainFullDisk(error, [process.cwd()]));
  return cause.replace(/^The /, 'the ').replace(/\.$/, '');
}

async function startServer(program: string): Promise<DevServer> {
  // An earlier server's log must not be taken for this one's.
  await rm(FILES.serverLog, { force: true });
  if (isFull('.')) throw fullDiskError(process.cwd());
  const isNew = !existsSync(FILES.database) || existsSync(FILES.unfinished);
  if (isNew) await setAsideUnfinishedDatabase();
  isDatabaseUnused = isNew;
  const server = await startDevServer({
    program,
    folder: process.cwd(),
    database: resolve(FILES.database),
    ui: true,
    lowLatency: true,
    preferredPorts: await lastPorts(),
    holds: LOCK_DESCRIPTOR,
  });
  if (isNew) await keepHistoriesLong(program, server.address);
  await writeFile(FILES.ports, JSON.stringify(server.ports));
  await rm(FILES.unfinished, { force: true });
  return server;
}

/** After a first start that failed. With the mark gone too, a backup that is then put in its place is opened. */
async function removeDatabase(): Promise<void> {
  for (const suffix of SQLITE_SUFFIXES) await rm(FILES.database + suffix, { force: true });
  await rm(FILES.unfinished, { force: true });
}

/** After a first start that was killed. It is renamed and not deleted, since someone may have put a backup in its place. */
async function setAsideUnfinishedDatabase(): Promise<void> {
  await writeFile(FILES.unfinished, '');
  const aside = `set-aside-${Date.now()}.db`;
  for (const suffix of SQLITE_SUFFIXES) {
    const file = FILES.database + suffix;
    if (statSync(file, { throwIfNoEntry: false })?.size) await rename(file, aside + suffix);
    else await rm(file, { force: true });
  }
}

async function lastPorts(): Promise<Ports | undefined> {
  try {
    return JSON.parse(await readFile(FILES.ports, 'utf8')) as Ports;
  } catch {
    return undefined;
  }
}

/** The dev server forgets a run a day after it ends, and has no flag to change that. */
async function keepHistoriesLong(program: string, address: string): Promise<void> {
  const update = ['operator', 'namespace', 'update', '--namespace', 'default', '--retention', RETENTION];
  const env = { PATH: process.env.PATH, HOME: process.cwd() };
  await promisify(execFile)(program, [...update, '--address', address], { env, timeout: 60_000 });
}
