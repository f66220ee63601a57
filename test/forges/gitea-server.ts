import { execa } from 'execa';
import { existsSync } from 'node:fs';
import { chown, copyFile, link, mkdir, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { findConda } from '../../src/adapters/programs/conda.js';
import { cacheFolder } from '../../src/adapters/programs/index.js';
import { searchPath } from '../../src/adapters/programs/search-path.js';
import { waitForLock } from '../../src/adapters/servers/file-lock.js';
import { ManagedProcess, retryingEarlyExits } from '../../src/adapters/servers/managed-process.js';
import { freePort } from '../../src/adapters/servers/ports.js';
import { MAINTAINER } from './hosting.js';

const VERSION = '1.25.5';
const NOBODY = 65534;

/** The real Gitea, from conda-forge or else PATH. It uses the system's git. */
async function findGitea(): Promise<string> {
  const prefix = join(cacheFolder(), 'programs', `gitea-${VERSION}`);
  const [program, complete] = [join(prefix, 'bin', 'gitea'), join(prefix, '.complete')];
  if (existsSync(complete)) return program;
  const conda = findConda(process.env);
  if (!conda) {
    const found = searchPath('gitea', process.env);
    if (found) return found;
    throw new Error('The tests of pull requests need Gitea. Put gitea or micromamba on PATH.');
  }
  await mkdir(dirname(prefix), { recursive: true });
  const lock = await waitForLock(`${prefix}.lock`);
  try {
    if (existsSync(complete)) return program;
    await rm(prefix, { recursive: true, force: true });
    const options = ['--yes', '--quiet', '--no-deps', '--override-channels', '-c', 'conda-forge'];
    await execa(conda, ['create', '--prefix', prefix, ...options, `gitea==${VERSION}`]);
    await writeFile(complete, '');
    return program;
  } finally {
    await lock.close();
  }
}

function settings(port: number) {
  return `
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
ROOT_URL = http://127.0.0.1:${port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[security]
INSTALL_LOCK = true
[queue]
TYPE = channel
[indexer]
ISSUE_INDEXER_TYPE = db
[actions]
ENABLED = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
`;
}

/** Starts Gitea in an empty folder, with the maintainer as its administrator. */
export async function startGitea(cwd: string) {
  // Gitea refuses to run as root, and another user cannot reach root's cache.
  const isRoot = process.getuid() === 0;
  const [installed, copy, config] = [await findGitea(), join(cwd, 'gitea'), join(cwd, 'app.ini')];
  if (isRoot) await link(installed, copy).catch(() => copyFile(installed, copy));
  const [program, ...args] = isRoot
    ? ['setpriv', `--reuid=${NOBODY}`, `--regid=${NOBODY}`, '--clear-groups', copy, '-c', config]
    : [installed, '-c', config];
  // Each push starts Gitea again for its hooks, which would spend much of their time collecting garbage.
  const env = {
    PATH: process.env.PATH,
    HOME: cwd,
    GITEA_WORK_DIR: cwd,
    GITEA_CUSTOM: join(cwd, 'custom'),
    GOGC: '400',
  };
  const { server, origin } = await retryingEarlyExits(async () => {
    const port = await freePort();
    await writeFile(config, settings(port));
    if (isRoot) for (const path of [cwd, config]) await chown(path, NOBODY, NOBODY);
    const server = new ManagedProcess(program, [...args, 'web'], { cwd, env, logFile: join(cwd, 'gitea.log') });
    const origin = `http://127.0.0.1:${port}`;
    await server.until(async () => (await fetch(`${origin}/api/healthz`)).ok);
    return { server, origin };
  });
  const account = ['--username', MAINTAINER, '--email', `${MAINTAINER}@example.com`, '--admin', '--random-password'];
  const create = ['admin', 'user', 'create', ...account, '--must-change-password=false', '--access-token'];
  const { stdout } = await execa(program, [...args, ...create], { cwd, env, extendEnv: false });
  return { server, origin, token: /\b[\da-f]{40}\b/.exec(stdout)[0] };
}
