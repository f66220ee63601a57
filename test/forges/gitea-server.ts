import { execa } from 'execa';
import { chown, copyFile, link, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { ManagedProcess, retryingEarlyExits } from '../../src/adapters/servers/managed-process.js';
import { freePort } from '../../src/adapters/servers/ports.js';
import { MAINTAINER } from './hosting.js';
import { condaProgram } from '../support/conda.js';

const VERSION = '1.25.5';
const NOBODY = 65534;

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

/** Starts the real Gitea in an empty folder, with the maintainer as its administrator. It uses the system's git. */
export async function startGitea(cwd: string) {
  // Gitea refuses to run as root, and another user cannot reach root's cache.
  const isRoot = process.getuid() === 0;
  const [installed, copy, config] = [
    await condaProgram('gitea', 'gitea', VERSION, ['--no-deps']),
    join(cwd, 'gitea'),
    join(cwd, 'app.ini'),
  ];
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
