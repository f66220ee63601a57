import type { OutgoingHttpHeaders } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, TidegateError, TransientError } from '../../protocol/errors.js';
import { type AgentOptions, agentSettings, createAgent } from './agent.js';
import { authenticatorFor } from './auth/authenticator.js';
import type { Authenticator } from './auth/credential.js';
import { impersonationHeaders } from './auth/impersonation.js';
import { type Access, findAccess } from './kubeconfig.js';

/** How often the kubeconfig and the files that it names are read again. */
const REREAD_AFTER_MS = 60_000;
/** The least time between renewals that a failure or an expiry causes, so that no plugin or issuer is asked in a loop. */
const MIN_RENEWAL_INTERVAL_MS = 1000;

export interface Connection {
  server: string;
  options: AgentOptions;
  headers: OutgoingHttpHeaders;
}

/** How to reach one context, renewed each minute, when its credential expires, and when that is refused. */
export class Credentials {
  access: Access;
  private authenticator: Authenticator;
  private current?: { connection: Connection; until: number };
  private renewing?: Promise<Connection>;
  private isRefused = false;
  private notBefore = 0;
  private kept?: { options: AgentOptions; settings: string };
  private readonly closing = new AbortController();

  constructor(
    private readonly env: NodeJS.ProcessEnv,
    context?: string,
  ) {
    this.access = findAccess(env, context);
    this.authenticator = authenticatorFor(this.access, env);
  }

  async connection(): Promise<Connection> {
    if (this.current && Date.now() < this.current.until) return this.current.connection;
    return (this.renewing ??= this.renew().finally(() => (this.renewing = undefined)));
  }

  /** For a 401. Of the requests that were sent with the same credential, only the first causes a renewal. */
  refuse(connection: Connection): void {
    if (connection !== this.current?.connection || this.renewing) return;
    this.current = undefined;
    this.isRefused = true;
  }

  close(): void {
    this.closing.abort();
    this.kept?.options.agent.destroy();
  }

  private async renew(): Promise<Connection> {
    if (Date.now() < this.notBefore) await sleep(this.notBefore - Date.now());
    const { isRefused } = this;
    try {
      this.current = await this.connect();
      this.isRefused = false;
      if (isRefused) this.notBefore = Date.now() + MIN_RENEWAL_INTERVAL_MS;
      return this.current.connection;
    } catch (error) {
      this.notBefore = Date.now() + MIN_RENEWAL_INTERVAL_MS;
      // A file may be half written, or a plugin's own service away.
      if (error instanceof TidegateError) throw new TransientError(error.message);
      const cause = messageOf(error).replace(/\.$/, '');
      throw new TransientError(
        `No credentials for ${this.access.server}: ${cause}. Check that \`kubectl get nodes\` works.`,
      );
    }
  }

  private async connect(): Promise<{ connection: Connection; until: number }> {
    const { env, closing } = this;
    // By name, so that a later `kubectl config use-context` does not move us.
    const access = findAccess(env, this.access.context);
    const isSame = JSON.stringify(access) === JSON.stringify(this.access);
    if (!isSame) [this.access, this.authenticator] = [access, authenticatorFor(access, env)];
    const isRefused = this.isRefused && isSame;
    const credential = await this.authenticator.credential({ isRefused, signal: closing.signal });
    const { authorization, expiresAt = Infinity } = credential;
    if (/[^\x20-\x7e]/.test(authorization ?? ''))
      throw new Error('its token holds a line break or other odd character');
    const headers = { ...impersonationHeaders(access.user), ...(authorization && { authorization }) };

    const settings = agentSettings(access, credential, env);
    if (this.kept?.settings !== JSON.stringify(settings)) {
      this.kept = { settings: JSON.stringify(settings), options: await createAgent(settings, env) };
    }
    const now = Date.now();
    const until = Math.min(now + REREAD_AFTER_MS, Math.max(expiresAt, now + MIN_RENEWAL_INTERVAL_MS));
    return { connection: { server: access.server, options: this.kept.options, headers }, until };
  }
}
