import type { IncomingMessage } from 'node:http';
import { Agent, request, type RequestOptions } from 'node:https';
import { text } from 'node:stream/consumers';

const SILENCE_LIMIT_MS = 60_000;

export interface Credentials {
  server: string;
  token: string;
  ca: string;
}

export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): boolean {
  return error instanceof ApiError && statuses.includes(error.status);
}

/** Requests to the API server over a few kept-alive connections. Further requests are queued. */
export class Transport {
  readonly #pool: Agent;
  readonly #streams: Agent;
  #closed = false;

  constructor(private readonly credentials: Credentials) {
    // The timeout also drops an idle connection, before the API server's close after 90 s can meet a new request.
    this.#pool = new Agent({ ca: credentials.ca, keepAlive: true, maxSockets: 16, timeout: SILENCE_LIMIT_MS });
    this.#streams = new Agent({ ca: credentials.ca });
  }

  get closed(): boolean {
    return this.#closed;
  }

  async text(method: string, path: string, body?: unknown, headers?: Record<string, string>): Promise<string> {
    return text(await this.#send(path, { method, headers, agent: this.#pool, timeout: SILENCE_LIMIT_MS }, body));
  }

  async json<T>(method: string, path: string, body?: unknown, headers?: Record<string, string>): Promise<T> {
    return JSON.parse(await this.text(method, path, body, headers)) as T;
  }

  stream(path: string, signal: AbortSignal): Promise<IncomingMessage> {
    return this.#send(path, { method: 'GET', agent: this.#streams, signal });
  }

  close(): void {
    this.#closed = true;
    this.#pool.destroy();
    this.#streams.destroy();
  }

  async #send(path: string, options: RequestOptions, body?: unknown): Promise<IncomingMessage> {
    if (this.#closed) throw new Error('The sandbox has stopped');
    const { server, token } = this.credentials;
    const payload = Buffer.from(body === undefined ? '' : JSON.stringify(body));
    const content = { 'content-type': 'application/json', 'content-length': payload.length };
    const headers = { authorization: `Bearer ${token}`, ...content, ...options.headers };
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      const outgoing = request(server + path, { ...options, headers }, resolve).on('error', reject);
      outgoing.on('timeout', () => outgoing.destroy(new Error(`${path} got no answer`)));
      outgoing.end(payload);
    });
    const status = response.statusCode ?? 0;
    if (status < 300) return response;
    throw new ApiError(status, `${options.method} ${path} answered ${status}: ${await text(response)}`);
  }
}
