import { createServer, type IncomingMessage, type Server } from 'node:http';
import { messageOf } from '../protocol/errors.js';
import { Refusal, type Endpoint, type Response } from './request-guard.js';
import { RateLimiter } from './limits.js';

/** A press of a Slack button brings its whole message along, encoded twice. */
const MAX_BODY_BYTES = 128 * 1024;
const RECEIVE_WITHIN_MS = 10_000;

export function createChatServer(endpoints: Map<string, Endpoint>, log: (line: string) => void): Server {
  const refusals = new RateLimiter();

  /** Only what was going to be refused anyway is counted here, so no flood of it can shut out an operator. */
  function refuse(error: unknown, path: string): Response {
    const refusal = error instanceof Refusal ? error : new Refusal(500, 'Something went wrong. See the log.');
    const isFlood = !refusals.take('all');
    if (!isFlood && endpoints.has(path)) log(`Refused a request to ${path}: ${messageOf(error)}`);
    return { status: isFlood && refusal.status === 401 ? 429 : refusal.status, json: { error: refusal.message } };
  }

  const timeouts = {
    requestTimeout: RECEIVE_WITHIN_MS,
    headersTimeout: RECEIVE_WITHIN_MS,
    connectionsCheckingInterval: 1000,
  };
  const server = createServer(timeouts, (request, response) => {
    const [path = ''] = (request.url ?? '').split('?');
    void answer(request, path, endpoints)
      .catch((error: unknown) => refuse(error, path))
      .then(({ status, json }) => {
        if (json !== undefined) response.setHeader('content-type', 'application/json');
        if (status === 429) response.setHeader('retry-after', '1');
        if (!server.listening) response.setHeader('connection', 'close');
        response.writeHead(status).end(JSON.stringify(json));
      });
  });
  return server;
}

async function answer(request: IncomingMessage, path: string, endpoints: Map<string, Endpoint>): Promise<Response> {
  if (path === '/healthz') return { status: 200, json: { status: 'ok' } };
  const endpoint = endpoints.get(path);
  if (!endpoint) throw new Refusal(404, 'Nothing is served here. Check the path, and that its secret is set.');
  if (request.method !== 'POST') throw new Refusal(405, 'Only POST is served here.');
  return endpoint({ headers: request.headers, body: await bodyOf(request) });
}

/** The rest of a body that is too large is thrown away as it comes, so that its sender can still read the refusal. */
function bodyOf(request: IncomingMessage): Promise<string> {
  return new Promise((resolve, reject) => {
    const tooLarge = (): void =>
      reject(new Refusal(413, `The body is over the limit of ${MAX_BODY_BYTES / 1024} KiB. Shorten it.`));
    if (Number(request.headers['content-length']) > MAX_BODY_BYTES) return tooLarge();
    const chunks: Buffer[] = [];
    let size = 0;
    request.on('data', (chunk: Buffer) => {
      size += chunk.length;
      if (size > MAX_BODY_BYTES) tooLarge();
      else chunks.push(chunk);
    });
    request.on('end', () => resolve(Buffer.concat(chunks).toString()));
    request.on('error', () => reject(new Refusal(400, 'The request was cut short.')));
  });
}
