import { request as httpRequest, type IncomingMessage } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { finished } from 'node:stream';
import pLimit from 'p-limit';
import { TidegateError, TransientError } from '../../protocol/errors.js';
import { readApiStatus, refused, unreachable } from './api-errors.js';
import type { Connection, Credentials } from './credentials.js';
import type { RateLimit } from './rate-limit.js';
import { beforeWrite } from './write-guard.js';

const CONNECT_DEADLINE_MS = 5000;
const DEADLINE_MS = 30_000;
const MAX_ATTEMPTS = 5;
const MAX_BACKOFF_MS = 30_000;
const RESTART_MS = 15_000;
/** The limit on concurrent requests, watches apart. Without it, a hundred drains would open a thousand connections. */
const MAX_IN_FLIGHT = 64;

export interface ApiRequest {
  /** For errors, as in `list nodes`. */
  action: string;
  method?: 'GET' | 'POST' | 'PATCH' | 'DELETE';
  path: string;
  query?: Record<string, string | number | boolean | undefined>;
  body?: unknown;
  contentType?: string;
  accept?: string;
  /** For the whole exchange, the body included. */
  deadlineMs?: number;
  signal?: AbortSignal;
  /** The next request takes another connection, which a load balancer may give to another API server. */
  closesConnection?: boolean;
  /** A 429 is an answer to this request, as it is to an eviction, and no sign of overload. */
  mayBeDeclined?: boolean;
}

/**
 * HTTP to one API server: rate-limited, on kept connections, with deadlines and one-line errors. The clients of
 * @kubernetes/client-node have none of these, so that library only builds a proxy's agent.
 */
export class Transport {
  /** When the server was last out of reach. */
  lostAt = 0;
  private wasAuthenticated = false;
  private readonly semaphore = pLimit(MAX_IN_FLIGHT);

  constructor(
    private readonly credentials: Credentials,
    private readonly limit: RateLimit,
  ) {}

  async json<T>(request: ApiRequest, abridge?: (json: string) => string): Promise<T> {
    const body = await this.text(request);
    try {
      return JSON.parse(abridge?.(body) ?? body) as T;
    } catch {
      const { server } = this.credentials.access;
      throw new TransientError(
        `Cannot ${request.action}: ${server} did not answer in JSON. Check the kubeconfig's server.`,
      );
    }
  }

  text(request: ApiRequest): Promise<string> {
    return this.semaphore(async () => this.read(await this.open(request), request));
  }

  /** Hands over the lines of a streamed answer as they arrive. If `onLine` throws, the answer is dropped. */
  async lines(request: ApiRequest, onLine: (line: string) => void): Promise<void> {
    let rest = '';
    await this.consume(await this.open(request), request, (chunk) => {
      const lines = (rest + chunk).split('\n');
      rest = lines.pop() ?? '';
      for (const line of lines) onLine(line);
    });
  }

  private async open(request: ApiRequest): Promise<IncomingMessage> {
    for (let attempt = 1, isRenewed = false; ; attempt++) {
      const { response, connection } = await this.exchange(request);
      const code = response.statusCode ?? 0;
      this.wasAuthenticated ||= code < 300;
      if (code < 300) return response;
      const refusal = readApiStatus(code, await this.read(response, request), response.headers['retry-after']);
      if (code === 401 && !isRenewed) {
        this.credentials.refuse(connection);
        isRenewed = true;
      } else if (code === 429 && !request.mayBeDeclined && attempt < MAX_ATTEMPTS) {
        this.limit.backOff(Math.min(refusal.retryAfterMs ?? 1000, MAX_BACKOFF_MS));
      } else {
        throw refused(request.action, refusal, this.mayPass(code));
      }
    }
  }

  /**
   * An API server that is starting denies everything until it has read its roles. Credentials that have worked may be
   * in the middle of a rotation.
   */
  private mayPass(code: number): boolean {
    const justRestarted = Date.now() - this.lostAt < RESTART_MS;
    return code === 401 ? justRestarted || this.wasAuthenticated : code === 403 && justRestarted;
  }

  /**
   * Sends one request. A connection reset can come long after a write was sent, so the write guard runs before the
   * resend too.
   */
  private async exchange(request: ApiRequest): Promise<{ response: IncomingMessage; connection: Connection }> {
    for (;;) {
      await this.limit.acquire(request.signal);
      const connection = await this.credentials.connection();
      if (request.method !== undefined && request.method !== 'GET') await beforeWrite();
      const response = await send(connection, request).catch((error: unknown) => {
        throw this.lost(error, request);
      });
      if (response) return { response, connection };
    }
  }

  private async read(response: IncomingMessage, request: ApiRequest): Promise<string> {
    let body = '';
    await this.consume(response, request, (chunk) => (body += chunk));
    return body;
  }

  /** By events: iterating costs several promises for each chunk, and Temporal's async hooks make every promise dear. */
  private consume(response: IncomingMessage, request: ApiRequest, onChunk: (chunk: string) => void): Promise<void> {
    return new Promise((resolve, reject) => {
      const stop = finished(response, (error) => (error ? reject(this.lost(error, request)) : resolve()));
      response.setEncoding('utf8').on('data', function take(chunk: string) {
        try {
          onChunk(chunk);
        } catch (error) {
          stop();
          response.off('data', take).destroy();
          reject(error instanceof Error ? error : new Error(String(error)));
        }
      });
    });
  }

  private lost(error: unknown, request: ApiRequest): Error {
    if (request.signal?.aborted) return request.signal.reason as Error;
    if (error instanceof TidegateError) return error;
    this.lostAt = Date.now();
    return unreachable(this.credentials.access.server, error);
  }
}

/** Undefined when a kept connection was reset before any answer, as when the server closes one that it thought idle. */
function send(connection: Connection, request: ApiRequest): Promise<IncomingMessage | undefined> {
  const { server, options } = connection;
  const url = new URL(server + request.path);
  for (const [name, value] of Object.entries(request.query ?? {})) {
    if (value !== undefined && value !== '') url.searchParams.set(name, String(value));
  }
  const body = request.body === undefined ? undefined : Buffer.from(JSON.stringify(request.body));
  const headers = {
    ...connection.headers,
    accept: request.accept ?? 'application/json',
    'user-agent': 'tidegate',
    ...(request.closesConnection && { connection: 'close' }),
    ...(body && { 'content-type': request.contentType ?? 'application/json', 'content-length': body.length }),
  };
  return new Promise((resolve, reject) => {
    const start = url.protocol === 'http:' ? httpRequest : httpsRequest;
    const outgoing = start(url, { ...options, method: request.method, headers, signal: request.signal });
    let incoming: IncomingMessage | undefined;
    function giveUpAfter(ms: number): NodeJS.Timeout {
      return setTimeout(() => {
        const silence = new Error(`no answer in ${ms / 1000}s`);
        (incoming ?? outgoing).destroy(silence);
        // A request that still waits for its proxy's tunnel emits no error.
        reject(silence);
      }, ms).unref();
    }
    const deadline = giveUpAfter(request.deadlineMs ?? DEADLINE_MS);
    outgoing.once('close', () => clearTimeout(deadline));
    outgoing.once('socket', (socket) => {
      if (!socket.connecting) return;
      const connecting = giveUpAfter(CONNECT_DEADLINE_MS);
      socket.once('connect', () => clearTimeout(connecting));
    });
    outgoing.once('response', (response) => resolve((incoming = response)));
    outgoing.on('error', (error: NodeJS.ErrnoException) => {
      if (!incoming && outgoing.reusedSocket && error.code === 'ECONNRESET') resolve(undefined);
      else reject(error);
    });
    outgoing.end(body);
  });
}
