import { LRUCache } from 'lru-cache';
import { readFileSync } from 'node:fs';
import { type ConnectionOptions, createSecureContext, rootCertificates } from 'node:tls';
import { Agent, type Dispatcher, ProxyAgent } from 'undici';
import { TidegateError } from '../../protocol/errors.js';
import type { Access } from './access.js';
import { proxyFor } from './proxy.js';

const CONNECT_MS = 8000;
const MAX_POOLS = 32;
const SYSTEM_BUNDLES = ['/etc/ssl/certs/ca-certificates.crt', '/etc/pki/tls/certs/ca-bundle.crt', '/etc/ssl/cert.pem'];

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
    // Helm trusts the system's authorities, where a company adds its own. Node by itself would not.
    const files = [this.env.SSL_CERT_FILE, ...SYSTEM_BUNDLES];
    const system = files.map(contentsOf).find(Boolean) ?? rootCertificates.join('\n');
    const authorities = [system, contentsOf(this.env.NODE_EXTRA_CA_CERTS), ca].filter((pem) => pem !== undefined);
    try {
      return { secureContext: createSecureContext({ ca: authorities, cert, key }), rejectUnauthorized: !insecure };
    } catch {
      throw new TidegateError(
        'the client certificate or its key cannot be read; give both as PEM, the key unencrypted',
      );
    }
  }
}

function contentsOf(file: string | undefined): string | undefined {
  try {
    return file ? readFileSync(file, 'utf8') : undefined;
  } catch {
    return undefined;
  }
}
