import { contextUse } from '../../plan/policy/uses.js';
import { TidegateError } from '../../protocol/errors.js';
import type { RunRef } from '../../protocol/units.js';
import { type Policy, UNRESTRICTED } from '../policy.js';
import { Api } from './api.js';
import { Credentials } from './credentials.js';
import { WatchSession } from './watch-session.js';
import { SharedInformerFactory } from './informer-factory.js';
import { RateLimit } from './rate-limit.js';
import { NAMESPACES } from './resources.js';
import { Transport } from './transport.js';

const IDENTITY_TRUST_MS = 30_000;
const IDENTITY_DEADLINE_MS = 8000;
const VERSION_TRUST_MS = 5000;

/** The clusters that a worker can reach, by kubeconfig context. Nothing is read or sent until one is asked for. */
export class Clusters {
  private readonly byContext = new Map<string | undefined, Cluster>();

  constructor(
    private readonly env: NodeJS.ProcessEnv,
    private readonly policy: Policy = UNRESTRICTED,
  ) {}

  /** Without a context: the one that is current when first asked for, or the cluster that we run in. */
  get(context?: string): Cluster {
    this.policy.require(contextUse(context));
    const known = this.byContext.get(context);
    if (known) return known;
    const credentials = new Credentials(this.env, context);
    const cluster = this.byContext.get(credentials.access.context) ?? new Cluster(credentials, new RateLimit(this.env));
    this.byContext.set(context, cluster).set(cluster.context, cluster);
    return cluster;
  }

  /** The cluster that a run has pinned, and no other. */
  async forRun(ref: Pick<RunRef, 'plan' | 'context' | 'cluster'>): Promise<Cluster> {
    const cluster = this.get(ref.context);
    const uid = await cluster.uid();
    if (uid === ref.cluster) return cluster;
    throw new TidegateError(
      `Plan ${ref.plan} began on the cluster whose kube-system UID is ${ref.cluster}, but ${cluster.server} has ${uid}. ` +
        "Point the worker's kubeconfig back at that cluster, or abort the run and start it again.",
    );
  }

  close(): void {
    for (const cluster of this.byContext.values()) cluster.close();
    this.byContext.clear();
  }
}

export class Cluster extends Api {
  readonly informers = new SharedInformerFactory(this);
  private identity?: { uid: Promise<string>; at: number; server: string };
  private version?: { answer: Promise<string>; at: number };

  constructor(
    private readonly credentials: Credentials,
    limit: RateLimit,
  ) {
    super(new Transport(credentials, limit));
  }

  /** The context's name, to hand to other programs; absent when we run in the cluster. */
  get context(): string | undefined {
    return this.credentials.access.context;
  }

  /** The files that hold that context, to hand on with it. */
  get kubeconfigFiles(): string[] {
    return this.credentials.access.files;
  }

  get server(): string {
    return this.credentials.access.server;
  }

  /** The name that its certificate is verified against, if that is not the server's. */
  get tlsServerName(): string | undefined {
    return this.credentials.access.cluster['tls-server-name'];
  }

  /** The UID of kube-system. It is asked again after an outage, since another cluster may have taken the address. */
  uid(): Promise<string> {
    const trustedSince = Math.max(Date.now() - IDENTITY_TRUST_MS, this.transport.lostAt);
    if (this.identity?.server !== this.server || this.identity.at <= trustedSince) {
      this.identity = { uid: this.readUid(), at: Date.now(), server: this.server };
      this.identity.uid.catch(() => (this.identity = undefined));
    }
    return this.identity.uid;
  }

  /** The server's version, cached for prechecks. A stale answer can only make the gate wait longer. */
  recentServerVersion(): Promise<string> {
    if (!this.version || Date.now() - this.version.at > VERSION_TRUST_MS) {
      this.version = { answer: this.serverVersion(), at: Date.now() };
      this.version.answer.catch(() => (this.version = undefined));
    }
    return this.version.answer;
  }

  /** Runs `work` with a watch session, and releases its informers afterwards. */
  async watching<T>(signal: AbortSignal | undefined, work: (watchSession: WatchSession) => Promise<T>): Promise<T> {
    const watchSession = new WatchSession(this.informers, signal);
    try {
      return await work(watchSession);
    } finally {
      watchSession.close();
    }
  }

  close(): void {
    this.informers.close();
    this.credentials.close();
  }

  private async readUid(): Promise<string> {
    const namespace = await this.get(NAMESPACES, { name: 'kube-system' }, { deadlineMs: IDENTITY_DEADLINE_MS });
    if (namespace?.metadata?.uid) return namespace.metadata.uid;
    throw new TidegateError(`${this.server} has no namespace kube-system. Check that it is a Kubernetes API server.`);
  }
}
