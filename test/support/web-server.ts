import { afterAll } from '@jest/globals';
import { execaSync } from 'execa';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { join } from 'node:path';
import { listenOnLoopback } from '../../src/adapters/servers/ports.js';

/** Starts small servers on loopback, each of which notes the requests that it gets, and stops them all at once. */
export class WebServers {
  #servers = [];

  /** `answer(request)` returns a body, or `{status, headers, body}`, or nothing when it never answers. */
  async start(answer, tls = undefined) {
    const requests = [];
    async function handle(request, response) {
      const body = Buffer.concat(await request.toArray()).toString();
      requests.push({ url: request.url, headers: request.headers, body });
      const result = await answer(requests.at(-1), response);
      if (result === undefined) return;
      const reply = typeof result === 'string' || Buffer.isBuffer(result) ? { body: result } : result;
      response.writeHead(reply.status ?? 200, reply.headers).end(reply.body);
    }
    const server = tls ? createTlsServer(tls, handle) : createServer(handle);
    this.#servers.push(server);
    const host = `127.0.0.1:${await listenOnLoopback(server)}`;
    return { server, host, url: `${tls ? 'https' : 'http'}://${host}`, requests };
  }

  stop() {
    for (const server of this.#servers) server.close().closeAllConnections();
  }
}

/** A certificate for 127.0.0.1 and charts.test that is its own authority, and serves a client too. */
export function makeCertificate(folder) {
  const [certFile, keyFile] = [join(folder, 'tls.crt'), join(folder, 'tls.key')];
  const key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-keyout', keyFile];
  const names = ['-subj', '/CN=test', '-addext', 'subjectAltName=IP:127.0.0.1,DNS:charts.test'];
  execaSync('openssl', ['req', '-x509', ...key, ...names, '-days', '2', '-out', certFile]);
  return { certFile, keyFile, cert: readFileSync(certFile, 'utf8'), key: readFileSync(keyFile, 'utf8') };
}

/** Servers that are stopped after the last test of the file. */
export function useWebServers() {
  const servers = new WebServers();
  afterAll(() => servers.stop());
  return servers;
}
