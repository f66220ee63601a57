import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { shorten, visible } from '../../protocol/text.js';
import type { EncryptionCodec } from '../encryption/codec.js';
import { MissingKeyError } from '../encryption/missing-key.js';
import { payloadsFromJson, payloadsToJson } from './payload-json.js';
import { isToken } from './token.js';

/** Temporal's largest transaction, 4 MiB, fits in base64. */
const MAX_BODY_BYTES = 8 * 2 ** 20;
const RECEIVE_WITHIN_MS = 30_000;
const MAX_REFUSALS_LOGGED_A_MINUTE = 20;

export interface CodecServerOptions {
  codec: EncryptionCodec;
  token: string;
  /** The web UIs whose pages may call it. */
  origins: string[];
  namespaces: string[];
  log: (line: string) => void;
}

/** Its message is sent and logged, so it quotes neither the path, which may hold the token, nor the body. */
class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** Serves Temporal's remote codec protocol: POST /decode and /encode. */
export function createCodecServer(options: CodecServerOptions): Server {
  const logRefusal = limited(options.log);
  const timeouts = { requestTimeout: RECEIVE_WITHIN_MS, headersTimeout: RECEIVE_WITHIN_MS };
  return createServer({ ...timeouts, connectionsCheckingInterval: 1000 }, (request, response) => {
    response.setHeader('cache-control', 'no-store').setHeader('vary', 'origin');
    const send = (status: number, json?: object): void =>
      void response.writeHead(status, json && { 'content-type': 'application/json' }).end(JSON.stringify(json));
    answer(request, response, options).then(
      (json) => send(json ? 200 : 204, json),
      (error: unknown) => {
        const { status, message } = refusalFor(error);
        logRefusal(`Refused a request (${status}): ${message}`);
        send(status, { error: message });
      },
    );
  });
}

async function answer(
  request: IncomingMessage,
  response: ServerResponse,
  { codec, token, origins, namespaces }: CodecServerOptions,
): Promise<object | undefined> {
  const segments = (request.url?.split('?')[0] ?? '').split('/').filter((segment) => segment !== '');
  const action = segments.pop();
  if (action === 'healthz' && segments.length === 0) return { status: 'ok' };
  allowOrigin(request, response, origins);
  if (request.method === 'OPTIONS') return undefined;
  if (action !== 'decode' && action !== 'encode') throw new Refusal(404, 'Only /decode and /encode are served here.');
  if (request.method !== 'POST') throw new Refusal(405, 'Only POST is served here.');

  requireToken(request, segments.at(-1), token);
  const namespace = String(request.headers['x-namespace'] ?? '');
  if (!namespaces.includes(namespace))
    throw new Refusal(403, `Namespace ${quoted(namespace)} (X-Namespace) is not served here. Add it with --namespace.`);

  const payloads = payloadsFromJson(await bodyOf(request));
  if (!payloads) throw new Refusal(400, 'The body is no list of payloads. Send {"payloads": [{"metadata", "data"}]}.');
  return payloadsToJson(await codec[action](payloads));
}

/** The web UI can add a header only under single sign-on, but it takes any path. */
function requireToken({ headers }: IncomingMessage, inPath: string | undefined, token: string): void {
  const given = [inPath ?? '', headers.authorization?.replace(/^bearer +/i, '') ?? ''];
  if (given.some((one) => isToken(one, token))) return;
  throw new Refusal(401, 'The token is missing or wrong. End the endpoint with /TOKEN, or send it as a bearer token.');
}

/** A request with no origin is not a web page's. */
function allowOrigin({ headers: { origin } }: IncomingMessage, response: ServerResponse, origins: string[]): void {
  if (origin === undefined) return;
  if (!origins.includes(origin))
    throw new Refusal(403, `Pages of ${quoted(origin)} may not call this server. Add that with --origin.`);
  response
    .setHeader('access-control-allow-origin', origin)
    .setHeader('access-control-allow-methods', 'POST')
    .setHeader('access-control-allow-headers', 'content-type, x-namespace, authorization, authorization-extras')
    // For a proxy in front that signs people in by cookie, and for a public web UI that calls loopback.
    .setHeader('access-control-allow-credentials', 'true')
    .setHeader('access-control-allow-private-network', 'true')
    .setHeader('access-control-max-age', '600');
}

/** The rest of a body that is too large is thrown away as it comes, so that its sender can still read the refusal. */
function bodyOf(request: IncomingMessage): Promise<string> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    request.on('data', (chunk: Buffer) => {
      size += chunk.length;
      if (size <= MAX_BODY_BYTES) chunks.push(chunk);
      else
        reject(new Refusal(413, `The body is over the limit of ${MAX_BODY_BYTES / 2 ** 20} MiB. Send less at once.`));
    });
    request.on('end', () => resolve(Buffer.concat(chunks).toString()));
    request.on('error', () => reject(new Refusal(400, 'The request was cut short.')));
  });
}

function refusalFor(error: unknown): Refusal {
  if (error instanceof Refusal) return error;
  if (error instanceof MissingKeyError) return new Refusal(422, error.message);
  return new Refusal(500, `Unexpected ${error instanceof Error ? error.name : 'error'}.`);
}

function quoted(text: string): string {
  return JSON.stringify(shorten(visible(text), 100));
}

/** A page with a wrong token makes a request for each of its payloads. */
function limited(log: (line: string) => void): (line: string) => void {
  let [since, count] = [0, 0];
  return (line) => {
    if (Date.now() - since > 60_000) [since, count] = [Date.now(), 0];
    if (++count <= MAX_REFUSALS_LOGGED_A_MINUTE) log(line);
  };
}
