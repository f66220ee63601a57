import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { findProgram } from '../adapters/programs/index.js';
import { freePort, LOOPBACK } from '../adapters/servers/ports.js';
import { retryingEarlyExits, ManagedProcess } from '../adapters/servers/managed-process.js';
import { messageOf, TidegateError } from '../protocol/errors.js';
import { COMPONENTS, type Components, installComponents } from './programs.js';
import { type Credentials, hasStatus, Transport } from './transport.js';

const CLIENT = { kubeconfig: 'kubeconfig', qps: 500, burst: 1000 };

/** An object that nothing uses and that the controller manager creates, which shows that its controllers run. */
const CONTROLLERS_PROBE = '/api/v1/namespaces/kube-node-lease/serviceaccounts/default';

const SCHEDULER_CONFIG = {
  apiVersion: 'kubescheduler.config.k8s.io/v1',
  kind: 'KubeSchedulerConfiguration',
  clientConnection: CLIENT,
  leaderElection: { leaderElect: false },
  // It scores 100 nodes at least, so this only spares the CPU in a large sandbox.
  percentageOfNodesToScore: 1,
};

type ServerName = 'etcd' | keyof Components;

/** A real etcd, API server, controller manager and scheduler. They run in `folder`, which the flags' paths are in. */
export class ControlPlane {
  readonly kubeconfig: string;
  readonly #servers = new Map<ServerName, ManagedProcess>();
  readonly #token = randomUUID();
  #version = '';
  #stopped = false;

  private constructor(
    readonly folder: string,
    private readonly ports: { etcd: number; peer: number; api: number },
    private readonly env: NodeJS.ProcessEnv,
    private programs: Record<ServerName, string>,
  ) {
    this.kubeconfig = join(folder, 'kubeconfig');
  }

  /** `release` is one that `releaseOf` gives. Without it, the programs are those on PATH or else the pinned ones. */
  static async start(folder: string, env: NodeJS.ProcessEnv, release?: string): Promise<ControlPlane> {
    const programs = { etcd: await findProgram('etcd', env), ...(await installComponents(env, release)) };
    return retryingEarlyExits(async () => {
      const ports = { etcd: await freePort(), peer: await freePort(), api: await freePort() };
      const plane = new ControlPlane(folder, ports, env, programs);
      try {
        await plane.#boot();
        return plane;
      } catch (error) {
        await plane.stop();
        await rm(join(folder, 'etcd'), { recursive: true, force: true });
        throw error;
      }
    });
  }

  /** Of the API server that runs or is starting, such as `v1.34.3`. */
  get version(): string {
    return this.#version;
  }

  get etcdUrl(): string {
    return `http://${LOOPBACK}:${this.ports.etcd}`;
  }

  /** The API server writes its own self-signed certificate as it starts. */
  async credentials(): Promise<Credentials> {
    const ca = await readFile(join(this.folder, 'apiserver.crt'), 'utf8');
    return { server: `https://${LOOPBACK}:${this.ports.api}`, token: this.#token, ca };
  }

  async startApiServer(): Promise<void> {
    await this.stopApiServer();
    const server = this.#launch('kube-apiserver', [
      `--etcd-servers=${this.etcdUrl}`,
      `--bind-address=${LOOPBACK}`,
      `--advertise-address=${LOOPBACK}`,
      `--secure-port=${this.ports.api}`,
      '--cert-dir=.',
      '--endpoint-reconciler-type=none',
      '--token-auth-file=tokens.csv',
      '--authorization-mode=Node,RBAC',
      '--service-account-key-file=service-accounts.key',
      '--service-account-signing-key-file=service-accounts.key',
      '--service-account-issuer=https://kubernetes.default.svc',
      '--service-cluster-ip-range=10.96.0.0/16',
      '--allow-privileged=true',
      '--kubelet-preferred-address-types=InternalIP',
      // Simulated nodes are born Ready, so they need not wait for a controller to lift this plugin's taint.
      '--disable-admission-plugins=TaintNodesByCondition',
    ]);
    await server.until(() => this.#serves('/readyz'));
  }

  async stopApiServer(): Promise<void> {
    await this.#servers.get('kube-apiserver')?.stop();
  }

  /** Replaces all but etcd with another release's programs, at the same address and with the same credentials. */
  async upgrade(release: string): Promise<void> {
    const before = { programs: this.programs, version: this.#version };
    const programs = { ...this.programs, ...(await installComponents(this.env, release)) };
    try {
      await this.#restart(programs, release);
    } catch (error) {
      const restored = await this.#restart(before.programs, before.version).then(
        () => `It runs ${before.version} again, so you can retry.`,
        () => 'Start a new sandbox.',
      );
      const cause = messageOf(error).replace(/\.$/, '');
      throw new TidegateError(`The sandbox's control plane did not reach ${release}: ${cause}. ${restored}`);
    }
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    await Promise.all([...this.#servers.values()].map((server) => server.stop()));
  }

  async #boot(): Promise<void> {
    await this.#writeSecrets();
    await this.#startEtcd();
    await this.startApiServer();
    await writeFile(this.kubeconfig, kubeconfigFor(await this.credentials()), { mode: 0o600 });
    await writeFile(join(this.folder, 'scheduler.yaml'), stringify(SCHEDULER_CONFIG));
    const { gitVersion } = JSON.parse(await this.#request('GET', '/version')) as { gitVersion: string };
    this.#version = gitVersion.replace(/[-+].*/, '');
    await this.#startControllers('/api/v1/namespaces/default/serviceaccounts/default');
  }

  async #restart(programs: Record<ServerName, string>, version: string): Promise<void> {
    await Promise.all(COMPONENTS.map(async (name) => this.#servers.get(name)?.stop()));
    this.programs = programs;
    this.#version = version;
    await this.startApiServer();
    await this.#request('DELETE', CONTROLLERS_PROBE).catch((error: unknown) => {
      if (!hasStatus(error, 404)) throw error;
    });
    await this.#startControllers(CONTROLLERS_PROBE);
  }

  /** Starts the scheduler and the controller manager, and waits until the latter has created the object at `probe`. */
  async #startControllers(probe: string): Promise<void> {
    this.#launch('kube-scheduler', ['--config=scheduler.yaml', '--secure-port=0']);
    const controllers = this.#launch('kube-controller-manager', [
      `--kubeconfig=${CLIENT.kubeconfig}`,
      `--kube-api-qps=${CLIENT.qps}`,
      `--kube-api-burst=${CLIENT.burst}`,
      '--secure-port=0',
      '--leader-elect=false',
      '--root-ca-file=apiserver.crt',
      '--service-account-private-key-file=service-accounts.key',
      '--flex-volume-plugin-dir=flex',
      // Thousands of simulated nodes take minutes to renew their leases. One that goes down reports that itself.
      '--node-monitor-grace-period=1h',
    ]);
    await controllers.until(() => this.#serves(probe));
    for (const server of this.#servers.values()) server.assertRunning();
  }

  async #writeSecrets(): Promise<void> {
    const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
    const key = privateKey.export({ type: 'sec1', format: 'pem' });
    await mkdir(join(this.folder, 'logs'), { recursive: true });
    await writeFile(join(this.folder, 'service-accounts.key'), key, { mode: 0o600 });
    await writeFile(join(this.folder, 'tokens.csv'), `${this.#token},admin,admin,system:masters\n`, { mode: 0o600 });
  }

  async #startEtcd(): Promise<void> {
    const clients = this.etcdUrl;
    const peers = `http://${LOOPBACK}:${this.ports.peer}`;
    const etcd = this.#launch('etcd', [
      '--data-dir=etcd',
      `--listen-client-urls=${clients}`,
      `--advertise-client-urls=${clients}`,
      `--listen-peer-urls=${peers}`,
      `--initial-advertise-peer-urls=${peers}`,
      `--initial-cluster=default=${peers}`,
      '--unsafe-no-fsync',
      '--heartbeat-interval=20',
      '--election-timeout=200',
    ]);
    // Its own log, unlike an answer from the port, cannot come from an etcd that took the port first.
    await etcd.until(() => etcd.log().includes('ready to serve client requests'));
  }

  #launch(name: ServerName, args: string[]): ManagedProcess {
    // An upgrade may still be under way, and nothing would stop what it starts.
    if (this.#stopped) throw new Error('The sandbox has stopped');
    const server = new ManagedProcess(this.programs[name], args, {
      cwd: this.folder,
      logFile: join(this.folder, 'logs', `${name}.log`),
      // Collecting garbage less often trades memory for the CPU that small machines lack.
      env: { PATH: this.env.PATH, GOGC: '300', GOMEMLIMIT: '3GiB' },
    });
    this.#servers.set(name, server);
    return server;
  }

  async #serves(path: string): Promise<boolean> {
    await this.#request('GET', path);
    return true;
  }

  async #request(method: string, path: string): Promise<string> {
    const transport = new Transport(await this.credentials());
    try {
      return await transport.text(method, path);
    } finally {
      transport.close();
    }
  }
}

function kubeconfigFor({ server, token, ca }: Credentials): string {
  const name = 'sandbox';
  return stringify(
    {
      apiVersion: 'v1',
      kind: 'Config',
      clusters: [{ name, cluster: { server, 'certificate-authority-data': Buffer.from(ca).toString('base64') } }],
      users: [{ name, user: { token } }],
      contexts: [{ name, context: { cluster: name, user: name } }],
      'current-context': name,
    },
    { lineWidth: 0 },
  );
}
