import { LRUCache } from 'lru-cache';
import { type ConnectionOptions, createSecureContext } from 'node:tls';
import { Agent, type Dispatcher, ProxyAgent } from 'undici';
import { TidegateError } from '../../protocol/errors.js';
import type { Access } from './access.js';
import { systemAuthorities } from './authorities.js';
import { proxyFor } from './proxy.js';

const CONNECT_MS = 8000;
const MAX_POOLS = 32;

/** Keep-alive pools, one for each combination of proxy and TLS settings. */
export class Connections {
  /** A pool that is evicted finishes its requests, and its idle connections time out. */
  readonly #pools = new LRUCache<string, Dispatcher>({ max: MAX_POOLS });

  constructor(private readonly env: NodeJS.ProcessEnv) {}

  to(url: URL, { ca, cert, key, insecure }: Access): Dispatcher {
    const proxy = proxyFor(url, this.env);
    const access = url.protocol === 'https:' ? { ca, cert, key, insecure } : undefined;
    const id = JSON.stringify([proxy, access]);
    const pool = this.#pools.get(id) ?? this.#open(proxy, access);
    this.#pools.set(id, pool);
    return pool;
  }

  #open(proxy: URL | undefined, access: Access | undefined): Dispatcher {
    const connect = { timeout: CONNECT_MS, autoSelectFamily: true, ...(access && this.#tls(access)) };
    if (!proxy) return new Agent({ connect });
    const proxyTls = { timeout: CONNECT_MS, ...(proxy.protocol === 'https:' && this.#tls({ ca: access?.ca })) };
    // Many proxies tunnel only to port 443, so plain requests are handed over as they are.
    return new ProxyAgent({ uri: proxy.href, requestTls: connect, proxyTls, proxyTunnel: false });
  }

  #tls({ ca, cert, key, insecure }: Access): ConnectionOptions {
    // Like Go, this trusts any certificate that it is given, an intermediate one too.
    const trust = { ca: [...systemAuthorities(this.env), ...(ca ? [ca] : [])], allowPartialTrustChain: true };
    try {
      return { secureContext: createSecureContext({ ...trust, cert, key }), rejectUnauthorized: !insecure };
    } catch {
      throw new TidegateError(
        'the client certificate or its key cannot be read; give both as PEM, the key unencrypted',
      );
    }
  }
}
