import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, open, rm, symlink } from 'node:fs/promises';
import { connect, type Socket } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { environmentForPrograms } from '../../adapters/process/environment.js';
import { findProgram } from '../../adapters/programs/index.js';
import { tryLock } from '../../adapters/servers/file-lock.js';
import { builtFile } from '../../built-file.js';
import { TidegateError } from '../../protocol/errors.js';
import { FILES, type Greeting } from './files.js';

const MAX_SOCKET_PATH_LENGTH = 100;
const JOIN_LIMIT_MS = 150_000;
const MAX_DAEMON_STARTS = 3;

export interface DaemonLink {
  address: string;
  uiUrl: string;
  socket: Socket;
}

/** Connects to the folder's daemon, after starting one if there is none. */
export async function joinDaemon(folder: string, env: NodeJS.ProcessEnv): Promise<DaemonLink> {
  let daemons = 0;
  let deadline: number | undefined;
  while (daemons <= MAX_DAEMON_STARTS && Date.now() < (deadline ?? Infinity)) {
    const link = await greetedLink(folder);
    if (link) return link;
    if (await startDaemon(folder, env)) daemons++;
    // The time that an installation took does not count.
    deadline ??= Date.now() + JOIN_LIMIT_MS;
    await sleep(50);
  }
  throw cannotStart(folder, 'its daemon does not answer');
}

function cannotStart(folder: string, cause: string): TidegateError {
  const remedy = `See the logs in ${folder}, or set TEMPORAL_ADDRESS to use another Temporal.`;
  return new TidegateError(`The embedded Temporal cannot start: ${cause.replace(/\s+/g, ' ').trim()}. ${remedy}`);
}

/** Undefined when no daemon listens, or when it ends before it greets. */
async function greetedLink(folder: string): Promise<DaemonLink | undefined> {
  const socket = await dial(folder).catch(() => undefined);
  if (!socket) return undefined;
  const greeting = await greetingOn(socket);
  if (greeting && 'address' in greeting) return { ...greeting, socket };
  socket.destroy();
  if (greeting) throw cannotStart(folder, greeting.error);
  return undefined;
}

function greetingOn(socket: Socket): Promise<Greeting | undefined> {
  return new Promise((resolve) => {
    let received = '';
    const timer = setTimeout(() => socket.destroy(), JOIN_LIMIT_MS);
    function settle(greeting?: Greeting): void {
      clearTimeout(timer);
      resolve(greeting);
    }
    socket.on('error', () => undefined).on('close', () => settle());
    socket.setEncoding('utf8').on('data', (text: string) => {
      received += text;
      if (received.endsWith('\n')) settle(JSON.parse(received) as Greeting);
    });
  });
}

/** A socket's path is limited to about 100 bytes, so a deep folder is reached through a short link. */
async function dial(folder: string): Promise<Socket> {
  const path = join(folder, FILES.socket);
  if (Buffer.byteLength(path) <= MAX_SOCKET_PATH_LENGTH) {
    const socket = connect(path);
    await once(socket, 'connect');
    return socket;
  }
  const shortcut = await mkdtemp('/tmp/tidegate-link-');
  try {
    await symlink(folder, join(shortcut, 'to'));
    return await dial(join(shortcut, 'to'));
  } finally {
    await rm(shortcut, { recursive: true });
  }
}

/** False when the lock is taken: a daemon or its server is starting, running or stopping. */
async function startDaemon(folder: string, env: NodeJS.ProcessEnv): Promise<boolean> {
  const program = await findProgram('temporal', environmentForPrograms(env));
  const lock = await tryLock(join(folder, FILES.lock));
  if (!lock) return false;
  try {
    const log = await open(join(folder, FILES.daemonLog), 'w', 0o600);
    const daemon = spawn(process.execPath, [builtFile('worker/embedded/daemon.js'), program], {
      cwd: folder,
      env: { PATH: env.PATH },
      detached: true,
      stdio: ['ignore', log.fd, log.fd, lock.fd],
    });
    daemon.unref();
    await once(daemon, 'spawn').finally(() => log.close());
    return true;
  } finally {
    await lock.close();
  }
}
