// What a secured Temporal looks like from outside: TLS, and a client certificate or an API key, before the real server.
import { execa } from 'execa';
import { readFileSync } from 'node:fs';
import { connect, createSecureServer } from 'node:http2';
import { join } from 'node:path';
import { listenOnLoopback } from '../../src/adapters/servers/ports.js';

const UNAUTHENTICATED = {
  ':status': 200,
  'content-type': 'application/grpc',
  'grpc-status': '16',
  'grpc-message': 'bad key',
};

/** An authority, and the certificates that it has signed for `server` and `client`. Returns the path of each file. */
export async function makeAuthority(cwd: string) {
  const request = (name, ...more) =>
    execa({ cwd })('openssl', [
      ...['req', '-x509', '-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-days', '2'],
      ...['-subj', `/CN=${name}`, '-keyout', `${name}.key`, '-out', `${name}.crt`, ...more],
    ]);
  await request('ca');
  const signed = ['-CA', 'ca.crt', '-CAkey', 'ca.key', '-addext', 'basicConstraints=critical,CA:FALSE'];
  await request('server', ...signed, '-addext', 'subjectAltName=DNS:temporal.test');
  await request('client', ...signed, '-addext', 'extendedKeyUsage=clientAuth');
  return (name: string) => join(cwd, name);
}

/** Asks for this API key or, without one, for a client certificate. `env` is what a client needs to pass. */
export async function startTlsFront(address: string, file: (name: string) => string, apiKey?: string) {
  const [ca, cert, key] = ['ca.crt', 'server.crt', 'server.key'].map((name) => readFileSync(file(name)));
  const server = createSecureServer({ ca, cert, key, requestCert: !apiKey });
  const sessions = [];
  server.on('session', (session) => {
    const upstream = connect(`http://${address}`).on('error', () => session.destroy());
    sessions.push(session);
    session.on('close', () => upstream.destroy());
    session.on('stream', (stream, headers) => {
      stream.on('error', () => undefined);
      if (!apiKey || headers.authorization === `Bearer ${apiKey}`) relay(stream, upstream.request(headers));
      else stream.respond(UNAUTHENTICATED, { endStream: true });
    });
  });
  const credentials = apiKey
    ? { TEMPORAL_API_KEY: apiKey }
    : { TEMPORAL_TLS_CLIENT_CERT_PATH: file('client.crt'), TEMPORAL_TLS_CLIENT_KEY_PATH: file('client.key') };
  return {
    env: {
      TEMPORAL_ADDRESS: `127.0.0.1:${await listenOnLoopback(server)}`,
      TEMPORAL_TLS_SERVER_CA_CERT_PATH: file('ca.crt'),
      TEMPORAL_TLS_SERVER_NAME: 'temporal.test',
      ...credentials,
    },
    stop() {
      server.close();
      for (const session of sessions) session.destroy();
    },
  };
}

/** gRPC's status is in the trailers, or in the headers of an answer that has no body. */
function relay(stream, call) {
  let trailers = {};
  stream.pipe(call);
  stream.on('close', () => call.close(8));
  stream.on('wantTrailers', () => stream.sendTrailers(trailers));
  call.on('error', () => stream.destroy());
  call.on('trailers', (received) => (trailers = received));
  call.on('response', (headers) => {
    if (stream.destroyed) return;
    if ('grpc-status' in headers) return stream.respond(headers, { endStream: true });
    stream.respond(headers, { waitForTrailers: true });
    call.pipe(stream);
  });
}
