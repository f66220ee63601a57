// Argo CD's own controllers, as processes on loopback. `npm run test:argocd` names the folder that holds them.
import { execa } from 'execa';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { mkdir, readFile } from 'node:fs/promises';
import { connect, createServer } from 'node:net';
import { delimiter, join, resolve } from 'node:path';
import { pipeline } from 'node:stream';
import { parse } from 'yaml';
import { ManagedProcess } from '../../src/adapters/servers/managed-process.js';
import { freePort } from '../../src/adapters/servers/ports.js';
import { PLAIN_GIT } from '../flux/repository.js';
import type { Sandbox } from '../support/sandbox.js';

const PART_OF = { 'app.kubernetes.io/part-of': 'argocd' };

async function accessTo({ kubeconfig }: Sandbox) {
  const { clusters, users } = parse(await readFile(kubeconfig, 'utf8'));
  const [{ cluster }, { user }] = [clusters[0], users[0]];
  const data = async (from, key) => from[`${key}-data`] ?? (from[key] && (await readFile(from[key], 'base64')));
  const tlsClientConfig = {
    caData: await data(cluster, 'certificate-authority'),
    certData: await data(user, 'client-certificate'),
    keyData: await data(user, 'client-key'),
  };
  return { server: cluster.server, config: JSON.stringify({ bearerToken: user.token, tlsClientConfig }) };
}

export function secret(name: string, type: string, stringData) {
  const labels = { ...PART_OF, ...(type && { 'argocd.argoproj.io/secret-type': type }) };
  return { apiVersion: 'v1', kind: 'Secret', metadata: { name, namespace: 'argocd', labels }, stringData };
}

export class RealArgo {
  #undo: (() => unknown)[] = [];
  #work: string;
  #env: Record<string, string>;

  constructor(readonly folder: string) {
    const lacking = ['argocd', 'git-verify-wrapper.sh', 'redis-server', 'crds'].filter(
      (name) => !existsSync(join(folder, name)),
    );
    if (lacking.length > 0) throw new Error(`${folder} lacks ${lacking.join(' and ')}. See CONTRIBUTING.md.`);
  }

  installCrds(sandbox: Sandbox) {
    return sandbox.kubectl(['apply', '--server-side', '--filename', join(this.folder, 'crds')]);
  }

  /** `others` are the clusters that it also deploys to, by name. */
  async start(sandbox: Sandbox, others: Record<string, Sandbox> = {}) {
    const work = (this.#work = join(sandbox.folder, 'argocd'));
    await mkdir(join(work, 'plugins'), { recursive: true });
    const metadata = { name: 'argocd-cm', namespace: 'argocd', labels: PART_OF };
    await sandbox.apply({ apiVersion: 'v1', kind: 'ConfigMap', metadata });
    await sandbox.apply(secret('argocd-secret', '', { 'server.secretkey': 'test' }));
    const servers = [(await accessTo(sandbox)).server];
    for (const [name, other] of Object.entries(others)) {
      const access = await accessTo(other);
      servers.push(access.server);
      await sandbox.apply(secret(name, 'cluster', { name, ...access }));
    }
    // Argo CD adds a dependency's repository to helm only if that speaks HTTPS.
    const helm = {
      HELM_REPOSITORY_CONFIG: join(work, 'repositories.yaml'),
      HELM_REPOSITORY_CACHE: join(work, 'indexes'),
    };
    await execa('helm', ['repo', 'add', 'charts', sandbox.charts.url], { env: { ...sandbox.env, ...helm } });
    this.#env = {
      ...helm,
      ...PLAIN_GIT,
      PATH: [this.folder, sandbox.env.PATH].join(delimiter),
      KUBECONFIG: sandbox.kubeconfig,
      HOME: work,
      TMPDIR: work,
      // With this, https://kubernetes.default.svc means the kubeconfig's cluster.
      ARGOCD_FAKE_IN_CLUSTER: 'true',
      ARGOCD_GPG_ENABLED: 'false',
      ARGOCD_ASK_PASS_SOCK: join(work, 'ask-pass.sock'),
      ARGOCD_PLUGINSOCKFILEPATH: join(work, 'plugins'),
      ARGOCD_SSH_DATA_PATH: work,
      ARGOCD_TLS_DATA_PATH: work,
    };
    const [redis, repo] = [await freePort(), await freePort()];
    const redisFlags = ['--bind', '127.0.0.1', '--port', `${redis}`, '--save', ''];
    await this.#run('redis', [join(this.folder, 'redis-server'), ...redisFlags], /Ready to accept/);
    const [argocd, cache] = [join(this.folder, 'argocd'), `--redis=127.0.0.1:${redis}`];
    const listening = ['--address=127.0.0.1', `--port=${repo}`, '--metrics-address=127.0.0.1', '--metrics-port=0'];
    await this.#run(
      'repo-server',
      [argocd, cache, ...listening, '--disable-tls', '--client-ca-path='],
      /is starting|serving/i,
    );

    const common = ['--namespace=argocd', '--repo-server-plaintext'];
    const ports = [redis, repo, ...servers.map((server) => Number(new URL(server).port))];
    const controller = [argocd, ...common, cache, `--repo-server=127.0.0.1:${repo}`, '--commit-server=127.0.0.1:1'];
    const addresses = ['metrics', 'probe', 'webhook'].map((name) => `--${name}-addr=127.0.0.1:0`);
    const sets = [argocd, ...common, ...addresses, `--argocd-repo-server=127.0.0.1:${repo}`];
    await Promise.all([
      this.#run('application-controller', [...(await this.#isolation(ports)), ...controller], /is starting/),
      this.#run('applicationset-controller', sets, /Starting workers/),
    ]);
  }

  async stop() {
    await Promise.all(this.#undo.splice(0).map((step) => step()));
  }

  /** The application controller serves metrics on every interface, and no flag narrows that. So it gets no other than loopback. */
  async #isolation(ports: number[]) {
    for (const port of ports) {
      const server = createServer((socket) => pipeline(socket, connect(port, '127.0.0.1'), socket, () => {}));
      await once(server.listen(join(this.#work, `${port}.sock`)), 'listening');
      this.#undo.push(() => server.close());
    }
    const script = resolve('test/argocd/isolated.js');
    return ['unshare', '--map-root-user', '--net', process.execPath, script, this.#work, ports.join()];
  }

  async #run(name: string, [program, ...args]: string[], ready: RegExp) {
    const env = { ...this.#env, ARGOCD_BINARY_NAME: `argocd-${name}` };
    const server = new ManagedProcess(program, args, {
      cwd: this.#work,
      logFile: join(this.#work, `${name}.log`),
      env,
    });
    this.#undo.push(() => server.stop());
    await server.until(() => ready.test(server.log()));
  }
}
