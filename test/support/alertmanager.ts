import { afterAll, beforeAll } from '@jest/globals';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ManagedProcess, retryingEarlyExits } from '../../src/adapters/servers/managed-process.js';
import { freePort } from '../../src/adapters/servers/ports.js';
import { scratchFolder } from '../../src/adapters/servers/scratch-folder.js';
import { debianPrograms } from './debian.js';

const PROGRAM = 'prometheus-alertmanager';

/**
 * Debian's build reads its notification templates from /usr/share, and installing it would start a service. So a copy
 * gets a relative path of the same length, as conda relocates a prefix, and empty templates: no test notifies.
 */
function relocated(program: string, cwd: string): string {
  const [from, to] = ['/usr/share/prometheus/alertmanager', 'share-copy/prometheus/alertmanager'];
  const copy = join(cwd, PROGRAM);
  writeFileSync(copy, readFileSync(program, 'latin1').replaceAll(from, to), { encoding: 'latin1', mode: 0o755 });
  mkdirSync(join(cwd, to), { recursive: true });
  for (const name of ['default.tmpl', 'email.tmpl']) writeFileSync(join(cwd, to, name), '');
  return copy;
}

/** Debian's Alertmanager, which is up for all the tests of a file. */
export function useAlertmanager() {
  let [folder, server] = [];
  const call = async (path: string, options = {}) => fetch(`${alertmanager.url}/api/v2/${path}`, options);
  const alertmanager = {
    url: '',
    silences: async (plan: string) =>
      (await (await call('silences')).json()).filter(({ comment }) => comment.startsWith(`Plan ${plan},`)),
    expire: (id: string) => call(`silence/${id}`, { method: 'DELETE' }),
    /** Fires an alert, and returns `active` or `suppressed`. */
    async stateOf(labels: Record<string, string>) {
      await call('alerts', {
        method: 'POST',
        headers: { 'content-type': 'application/json' },
        body: JSON.stringify([{ labels }]),
      });
      const alerts = await (await call('alerts')).json();
      return alerts.find((alert) => Object.keys(labels).every((name) => alert.labels[name] === labels[name])).status
        .state;
    },
  };
  beforeAll(async () => {
    folder = await scratchFolder('alertmanager');
    const cwd = folder.path;
    const program = relocated(join(await debianPrograms('alertmanager', [PROGRAM], [PROGRAM]), PROGRAM), cwd);
    writeFileSync(
      join(cwd, 'config.yml'),
      JSON.stringify({ route: { receiver: 'nobody' }, receivers: [{ name: 'nobody' }] }),
    );
    await retryingEarlyExits(async () => {
      const host = `127.0.0.1:${await freePort()}`;
      alertmanager.url = `http://${host}`;
      const args = [
        '--config.file=config.yml',
        '--storage.path=data',
        `--web.listen-address=${host}`,
        '--cluster.listen-address=',
      ];
      server = new ManagedProcess(program, args, { cwd, logFile: join(cwd, 'log') });
      await server.until(async () => (await fetch(`${alertmanager.url}/-/ready`)).ok);
    });
  }, 600_000);
  afterAll(async () => {
    await server?.stop();
    await folder?.remove();
  });
  return alertmanager;
}
