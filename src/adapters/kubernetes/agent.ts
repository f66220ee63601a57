import { Agent } from 'node:http';
import { Agent as HttpsAgent, type RequestOptions } from 'node:https';
import { isIP } from 'node:net';
import { checkServerIdentity, type ConnectionOptions, createSecureContext } from 'node:tls';
import { TidegateError } from '../../protocol/errors.js';
import { systemAuthorities } from '../http/authorities.js';
import { proxyAddressFor } from '../http/proxy.js';
import type { Credential } from './auth/credential.js';
import { authorityOf } from './kubeconfig-file.js';
import type { Access } from './kubeconfig.js';

/** All that a connection depends on. Connections are kept for as long as it is the same. */
export interface AgentSettings extends Pick<Credential, 'cert' | 'key'> {
  server: string;
  proxy?: string;
  /** PEM. Without it, the system's authorities are trusted. */
  ca?: string;
  serverName?: string;
  insecure?: boolean;
}

export type AgentOptions = ConnectionOptions & { agent: Agent };

export function agentSettings(access: Access, { cert, key }: Credential, env: NodeJS.ProcessEnv): AgentSettings {
  const { server, cluster } = access;
  const proxy = cluster['proxy-url'] ?? proxyAddressFor(new URL(server), env)?.address;
  if (proxy !== undefined && !(/^(https?|socks\w*):/i.test(proxy) && URL.canParse(proxy))) {
    throw new TidegateError(
      `The proxy for ${server} is not an http, https or socks5 URL. Correct the kubeconfig's proxy-url, or HTTPS_PROXY.`,
    );
  }
  const ca = authorityOf(cluster);
  const { 'tls-server-name': serverName, 'insecure-skip-tls-verify': insecure } = cluster;
  return { server, proxy, ca, cert, key, serverName, insecure };
}

/** A keep-alive agent, direct or through a proxy, with the TLS options of its requests. */
export async function createAgent(settings: AgentSettings, env: NodeJS.ProcessEnv): Promise<AgentOptions> {
  const { server, proxy } = settings;
  const direct = server.startsWith('http:') ? Agent : HttpsAgent;
  const agent = proxy ? await proxyAgent(settings, proxy, env) : new direct({ keepAlive: true });
  return { agent, ...(server.startsWith('https:') && tlsOptions(settings, env)) };
}

/** The client library is loaded only here, since it takes 50 MB. */
async function proxyAgent(settings: AgentSettings, proxy: string, env: NodeJS.ProcessEnv): Promise<Agent> {
  const { KubeConfig } = await import('@kubernetes/client-node');
  const { server } = settings;
  // With socks5, kubectl has the proxy resolve names. The client library does that only for socks5h.
  const proxyUrl = new URL(proxy).href.replace(/^socks5:/, 'socks5h:');
  const config = new KubeConfig();
  // The client library refuses plain HTTP, as served by `kubectl proxy`, unless there is no certificate to verify.
  const skipTLSVerify = server.startsWith('http:');
  config.loadFromClusterAndUser({ name: 'cluster', server, proxyUrl, skipTLSVerify }, { name: 'user' });
  const options: RequestOptions = {};
  await config.applyToHTTPSOptions(options);
  const agent = Object.assign(options.agent as Agent & { options: object }, { keepAlive: true });
  // The library has set each TLS option, if only to undefined, and an agent's options outrank a request's.
  agent.options = { path: null, noDelay: true };
  if (proxyUrl.startsWith('https:')) {
    const ca = [...systemAuthorities(env), settings.ca ?? ''];
    Object.assign(agent, { proxyRequestOptions: { secureContext: secureContextOf({ server }, ca) } });
  }
  return agent;
}

function tlsOptions(settings: AgentSettings, env: NodeJS.ProcessEnv): ConnectionOptions {
  const { ca, serverName, insecure } = settings;
  return {
    secureContext: secureContextOf(settings, ca === undefined ? systemAuthorities(env) : [ca]),
    ...(insecure && { rejectUnauthorized: false }),
    // An IP address is verified like a name, but is not sent as SNI.
    ...(serverName && {
      servername: isIP(serverName) ? '' : serverName,
      checkServerIdentity: (_, certificate) => checkServerIdentity(serverName, certificate),
    }),
  };
}

/** Shared by all connections. Go trusts any certificate that it is given, an intermediate one too. */
function secureContextOf({ server, cert, key }: AgentSettings, ca: string[]): ConnectionOptions['secureContext'] {
  try {
    return createSecureContext({ ca, cert, key, allowPartialTrustChain: true });
  } catch {
    throw new TidegateError(
      `The client certificate for ${server} or its key cannot be read. Give both as PEM, the key unencrypted.`,
    );
  }
}
