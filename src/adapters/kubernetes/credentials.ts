import type { Agent, OutgoingHttpHeaders } from 'node:http';
import { Agent as TlsAgent, type RequestOptions } from 'node:https';
import { createSecureContext } from 'node:tls';
import { messageOf, TransientError } from '../../protocol/errors.js';
import { type Access, findAccess } from './kubeconfig.js';

const RENEW_AFTER_MS = 60_000;
const PLUGIN_DEADLINE_MS = 30_000;

export interface Connection {
  server: string;
  agent: Agent;
  headers: OutgoingHttpHeaders;
  auth?: string | null;
}

/**
 * How to reach one context. The library reads certificates and builds a new agent for every request; this does so
 * once a minute, which also picks up rotated credentials, and keeps the agent and its connections while it still fits.
 */
export class Credentials {
  access: Access;
  private current?: { connection: Promise<Connection>; at: number };
  private kept?: { agent: Agent; tls: string };

  constructor(
    private readonly env: NodeJS.ProcessEnv,
    context?: string,
  ) {
    this.access = findAccess(env, context);
  }

  connection(): Promise<Connection> {
    if (!this.current || Date.now() - this.current.at > RENEW_AFTER_MS) {
      this.current = { connection: this.renew(), at: Date.now() };
      this.current.connection.catch(() => this.expire());
    }
    return this.current.connection;
  }

  expire(): void {
    this.current = undefined;
  }

  close(): void {
    this.kept?.agent.destroy();
  }

  private async renew(): Promise<Connection> {
    // By name, so that a later `kubectl config use-context` does not move us. An unchanged config keeps its token cache.
    const found = findAccess(this.env, this.access.context);
    if (found.config.exportConfig() !== this.access.config.exportConfig()) this.access = found;
    const options = await this.authenticate();
    const tls = JSON.stringify([this.access.config.clusters, options.ca, options.cert]);
    if (this.kept?.tls !== tls) this.kept = { tls, agent: options.agent as Agent };
    const headers = { ...(options.headers as OutgoingHttpHeaders) };
    if (headers.Authorization) headers.Authorization = String(headers.Authorization).trim();
    return { server: this.access.server, agent: this.kept.agent, headers, auth: options.auth };
  }

  private async authenticate(): Promise<RequestOptions> {
    const options: RequestOptions = {};
    try {
      await new Promise((resolve, reject) => {
        setTimeout(reject, PLUGIN_DEADLINE_MS, new Error('its credential plugin does not answer')).unref();
        this.access.config.applyToHTTPSOptions(options).then(resolve, reject);
      });
      return { ...options, agent: forReuse(options.agent as Agent) };
    } catch (error) {
      const cause = error instanceof SyntaxError ? 'its credential plugin printed no JSON' : messageOf(error);
      const line = cause.trim().split('\n').at(-1);
      throw new TransientError(
        `No credentials for ${this.access.server}: ${line}. Check that \`kubectl get nodes\` works.`,
      );
    }
  }
}

/** TLS options with a shared secure context. Otherwise Node parses the certificates again for each connection. */
function forReuse(agent: Agent): Agent {
  if (agent instanceof TlsAgent) agent.options.secureContext = createSecureContext(agent.options);
  return Object.assign(agent, { keepAlive: true });
}
