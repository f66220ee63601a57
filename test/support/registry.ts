import { execa } from 'execa';
import { mkdirSync, mkdtempSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { cacheFolder } from '../../src/adapters/programs/index.js';
import { isExecutable, searchPath } from '../../src/adapters/programs/search-path.js';
import { freePort } from '../../src/adapters/servers/ports.js';
import { retryingEarlyExits, ManagedProcess } from '../../src/adapters/servers/managed-process.js';

/**
 * Debian's docker-registry: from PATH, or else unpacked from its package into the cache, which needs no root and starts
 * no service. Where it cannot be had this says why and returns undefined, except in CI, where it throws.
 */
export async function findRegistry(): Promise<string | undefined> {
  const cached = join(cacheFolder(), 'programs', 'docker-registry', 'docker-registry');
  const found = searchPath('docker-registry', process.env) ?? (isExecutable(cached) ? cached : undefined);
  if (found) return found;
  mkdirSync(dirname(cached), { recursive: true });
  const cwd = mkdtempSync(`${cached}-`);
  try {
    await execa('sh', ['-c', 'apt-get download docker-registry && dpkg-deb -x ./*.deb .'], { cwd, timeout: 100_000 });
    renameSync(join(cwd, 'usr/bin/docker-registry'), cached);
    return cached;
  } catch (error) {
    const why = `docker-registry is not on PATH, and \`apt-get download\` could not get it: ${error.stderr || error.message}`;
    if (process.env.CI === 'true') throw new Error(why);
    process.stderr.write(`Skipping the tests against a real registry. ${why}\n`);
    return undefined;
  } finally {
    rmSync(cwd, { recursive: true, force: true });
  }
}

/** Serves `folder`/storage on loopback. Several registries may share a folder, each with its own `auth` and `tls`. */
export function startRegistry(program: string, folder: string, { auth = undefined, tls = undefined } = {}) {
  return retryingEarlyExits(async () => {
    const port = await freePort();
    const host = `127.0.0.1:${port}`;
    const storage = { filesystem: { rootdirectory: join(folder, 'storage') }, delete: { enabled: true } };
    const config = join(folder, `registry-${port}.json`);
    writeFileSync(config, JSON.stringify({ version: '0.1', storage, auth, http: { addr: host, tls } }));
    const server = new ManagedProcess(program, ['serve', config], { cwd: folder, logFile: `${config}.log` });
    await server.until(() => server.log().includes('listening on'));
    return { host, log: () => server.log(), stop: () => server.stop() };
  });
}
