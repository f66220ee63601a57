import { createHash } from 'node:crypto';
import { readdir, readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { execa } from 'execa';
import { parse } from 'yaml';
import { listenOnLoopback, LOOPBACK } from '../../dist/adapters/servers/ports.js';
import { compareVersions } from '../../dist/plan/version-range.js';

/** Serves the archives under a folder as a chart repository on loopback. `charts` has each one's entries, oldest first. */
export async function serveFolder(folder, env = {}) {
  const [charts, files] = [new Map(), new Map()];
  for (const name of (await readdir(folder, { recursive: true })).filter((it) => it.endsWith('.tgz')).sort()) {
    const archive = await readFile(join(folder, name));
    const { stdout } = await execa('helm', ['show', 'chart', join(folder, name)], {
      env: { ...env, KUBECONFIG: '/dev/null' },
    });
    const digest = createHash('sha256').update(archive).digest('hex');
    const entry = {
      ...parse(stdout, { schema: 'failsafe' }),
      digest,
      urls: [`${digest}.tgz`],
      file: join(folder, name),
    };
    files.set(`/${digest}.tgz`, archive);
    charts.set(
      entry.name,
      [...(charts.get(entry.name) ?? []), entry].sort((a, b) => compareVersions(a.version, b.version)),
    );
  }
  if (charts.size === 0) throw new Error(`There is no .tgz under ${folder}`);
  files.set('/index.yaml', JSON.stringify({ apiVersion: 'v1', entries: Object.fromEntries(charts) }));
  const server = createServer(({ url }, response) =>
    response.writeHead(files.has(url) ? 200 : 404).end(files.get(url)),
  );
  const url = `http://${LOOPBACK}:${await listenOnLoopback(server)}`;
  return { folder, url, charts, close: () => server.close().closeAllConnections() };
}
