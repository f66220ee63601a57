// What stands between a kubeconfig and the real API server: authorities, a gateway, proxies and an OIDC issuer.
import { execa } from 'execa';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer as createHttpServer } from 'node:http';
import { createServer as createTlsServer, request } from 'node:https';
import { connect, createServer as createTcpServer } from 'node:net';
import { join } from 'node:path';
import { parse } from 'yaml';
import { listenOnLoopback } from '../../src/adapters/servers/ports.js';

/** A root, an intermediate that it has signed, and under that `server` (kube.test), `local` (127.0.0.1) and `client`. */
export async function makeCertificates(cwd: string) {
  const make = (name, ...more) =>
    execa({ cwd })('openssl', [
      ...['req', '-x509', '-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-days', '2'],
      ...['-subj', `/CN=${name}`, '-keyout', `${name}.key`, '-out', `${name}.crt`, ...more],
    ]);
  const by = (ca) => ['-CA', `${ca}.crt`, '-CAkey', `${ca}.key`];
  const leaf = [...by('intermediate'), '-addext', 'basicConstraints=critical,CA:FALSE', '-addext'];
  await Promise.all([make('root'), make('stranger')]);
  await make('intermediate', ...by('root'));
  await make('server', ...leaf, 'subjectAltName=DNS:kube.test');
  await make('local', ...leaf, 'subjectAltName=IP:127.0.0.1');
  await make('client', ...leaf, 'extendedKeyUsage=clientAuth');
}

export class Rig {
  readonly #stops: (() => unknown)[] = [];
  readonly api;

  constructor(
    readonly folder: string,
    kubeconfig: string,
  ) {
    const { clusters, users } = parse(readFileSync(kubeconfig, 'utf8'));
    const { server, 'certificate-authority-data': ca } = clusters[0].cluster;
    this.api = { server, ca, token: users[0].user.token };
  }

  path(name: string) {
    return join(this.folder, name);
  }

  read(name: string) {
    return existsSync(this.path(name)) ? readFileSync(this.path(name), 'utf8') : '';
  }

  write(name: string, text: string, mode = 0o600) {
    writeFileSync(this.path(name), text, { mode });
    return this.path(name);
  }

  tls(name = 'local') {
    return { cert: this.read(`${name}.crt`) + this.read('intermediate.crt'), key: this.read(`${name}.key`) };
  }

  /** By default it is the sandbox's own. A `cluster` replaces that one's whole entry. */
  kubeconfig(name: string, { cluster = undefined, user = { token: this.api.token } }) {
    const entry = cluster ?? { server: this.api.server, 'certificate-authority-data': this.api.ca };
    const config = {
      'current-context': name,
      contexts: [{ name, context: { cluster: name, user: name } }],
      clusters: [{ name, cluster: entry }],
      users: [{ name, user }],
    };
    return this.write(`${name}.kubeconfig`, JSON.stringify({ apiVersion: 'v1', kind: 'Config', ...config }));
  }

  /** A credential plugin. It notes each KUBERNETES_EXEC_INFO in NAME.calls, runs `script`, and prints NAME.status. */
  plugin(name: string, status, script = '') {
    const apiVersion = 'client.authentication.k8s.io/v1';
    const answer = (next) =>
      this.write(`${name}.status`, JSON.stringify({ apiVersion, kind: 'ExecCredential', status: next }));
    answer(status);
    const lines = ['#!/bin/sh', 'printf "%s\\n" "$KUBERNETES_EXEC_INFO" >> "$0.calls"', script, 'cat "$0.status"'];
    this.write(name, lines.join('\n'), 0o700);
    const calls = () => this.read(`${name}.calls`).split('\n').filter(Boolean).map(JSON.parse);
    return { exec: { apiVersion, command: `./${name}`, interactiveMode: 'Never' }, answer, calls };
  }

  /** An authenticating proxy, as Rancher and Teleport are. It takes a client certificate, or a token of `tokens`. */
  async gateway(certificate = 'local') {
    const tokens = new Set([this.api.token]);
    const ca = this.read('root.crt') + this.read('intermediate.crt');
    const options = { ...this.tls(certificate), ca, requestCert: true, rejectUnauthorized: false };
    const server = createTlsServer(options, (incoming, response) => {
      if (!incoming.socket.authorized && !tokens.has(incoming.headers.authorization?.slice('Bearer '.length)))
        return void response.writeHead(401).end('Unauthorized');
      const headers = { ...incoming.headers, host: '127.0.0.1', authorization: `Bearer ${this.api.token}` };
      const url = this.api.server + incoming.url.replace('/k8s/clusters/c-1', '');
      const trust = Buffer.from(this.api.ca, 'base64');
      const onward = request(url, { method: incoming.method, headers, ca: trust }, (answer) => {
        response.writeHead(answer.statusCode, answer.headers).flushHeaders();
        answer.pipe(response);
      });
      incoming.pipe(onward).on('error', () => response.destroy());
      response.on('close', () => onward.destroy());
    });
    const port = await this.#listen(server);
    return { port, tokens, cluster: { server: `https://127.0.0.1:${port}`, 'certificate-authority': 'root.crt' } };
  }

  /** A proxy to which kube.test is this machine, and which knows no other host. `asked` has its tunnels' targets. */
  async proxy(scheme: 'http' | 'https' | 'socks5') {
    const asked = [];
    function tunnel(socket, target, established) {
      const [host, port] = target.split(':');
      asked.push(target);
      socket.on('error', () => undefined);
      if (host !== 'kube.test') return void socket.destroy();
      const onward = connect(Number(port), '127.0.0.1', () => socket.write(established));
      socket.pipe(onward).on('error', () => socket.destroy());
      onward.pipe(socket);
    }
    const socks = (socket) =>
      socket.once('data', () => {
        socket.write(Buffer.from([5, 0]));
        socket.once('data', (bytes) => {
          const target = `${bytes.subarray(5, -2)}:${bytes.readUInt16BE(bytes.length - 2)}`;
          tunnel(socket, target, Buffer.from([5, 0, 0, 1, 127, 0, 0, 1, 0, 0]));
        });
      });
    const servers = { socks5: () => createTcpServer(socks), http: createHttpServer, https: createTlsServer };
    const server = servers[scheme](this.tls()).on('connect', ({ url }, socket) =>
      tunnel(socket, url, 'HTTP/1.1 200 OK\r\n\r\n'),
    );
    return { url: `${scheme}://127.0.0.1:${await this.#listen(server)}`, asked };
  }

  /** An OIDC issuer whose refresh tokens work once each, and whose ID tokens the gateway takes. */
  async issuer(tokens: Set<string>, style: 'header' | 'form') {
    const idToken = (exp, serial = 0) =>
      `e30.${Buffer.from(JSON.stringify({ exp, serial })).toString('base64url')}.c2ln`;
    let serial = 0;
    const server = createTlsServer(this.tls(), async (incoming, response) => {
      const json = (status, body) =>
        response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
      if (incoming.method === 'GET') return json(200, { token_endpoint: `${url}/token` });
      const form = new URLSearchParams(Buffer.concat(await incoming.toArray()).toString());
      const client =
        style === 'form'
          ? `${form.get('client_id')}:${form.get('client_secret')}`
          : decodeURIComponent(atob(incoming.headers.authorization?.slice('Basic '.length) ?? ''));
      if (client !== 'kube:s3/cret') return json(401, { error: 'invalid_client' });
      if (form.get('refresh_token') !== `refresh-${serial}`) return json(400, { error: 'invalid_grant' });
      const token = idToken(Math.floor(Date.now() / 1000) + 3600, (serial += 1));
      tokens.add(token);
      return json(200, { access_token: 'unused', id_token: token, refresh_token: `refresh-${serial}` });
    });
    const url = `https://127.0.0.1:${await this.#listen(server)}`;
    const config = {
      'idp-issuer-url': url,
      'idp-certificate-authority': this.path('root.crt'),
      'client-id': 'kube',
      'client-secret': 's3/cret',
      'id-token': idToken(1),
      'refresh-token': 'refresh-0',
    };
    return { user: { 'auth-provider': { name: 'oidc', config } }, refreshes: () => serial };
  }

  stop() {
    for (const stop of this.#stops) stop();
  }

  #listen(server) {
    server.on('connection', (socket) => this.#stops.push(() => socket.destroy()));
    this.#stops.push(() => server.close());
    return listenOnLoopback(server);
  }
}
