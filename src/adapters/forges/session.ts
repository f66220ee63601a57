import { LRUCache } from 'lru-cache';
import { createHash } from 'node:crypto';
import { TransientError } from '../../protocol/errors.js';
import { HttpClient, type HttpRequest, type HttpResponse, retryAfterMs } from '../http/client.js';

export interface ForgeLogin {
  token: string;
  /** PEM. Trusted beside the system's authorities. */
  ca?: string;
}

export type WriteMethod = 'POST' | 'PUT' | 'PATCH';

const TIMEOUT_MS = 60_000;
const MAX_BYTES = 16 * 2 ** 20;
/** What GitHub asks for when it names no time. */
const DEFAULT_HOLD_MS = 60_000;
const MAX_HOLD_MS = 60 * 60_000;

// A waiting step polls for days, each time with a new session, so connections, ETags and rate limits outlive one.
const clients = new WeakMap<NodeJS.ProcessEnv, HttpClient>();
const answers = new LRUCache<string, HttpResponse>({
  max: 500,
  maxSize: 8 * 2 ** 20,
  sizeCalculation: ({ body }) => body.length + 1,
});
const holds = new LRUCache<string, { until: number; outage: TransientError }>({ max: 100 });

/** One token's requests to one server: they revalidate by ETag, and keep to its rate limit. */
export class Session {
  readonly #http: HttpClient;
  readonly #id: string;

  constructor(
    private readonly root: URL,
    private readonly login: ForgeLogin,
    env: NodeJS.ProcessEnv,
    private readonly headers: Record<string, string> = {},
  ) {
    this.#http = clients.get(env) ?? new HttpClient(env);
    clients.set(env, this.#http);
    this.#id = createHash('sha256').update(`${root.origin} ${login.token}`).digest('hex');
  }

  async get(url: URL): Promise<HttpResponse> {
    const key = `${this.#id} ${url.href}`;
    const known = answers.get(key);
    const request = this.#request(url, known?.headers.etag ? { 'if-none-match': known.headers.etag } : {});
    const response = await this.#withinRateLimit(() => this.#http.sendWithRetry(request));
    if (response.status === 304 && known) return { ...known, headers: { ...known.headers, ...response.headers } };
    if (response.status === 200 && response.headers.etag) answers.set(key, response);
    else answers.delete(key);
    return response;
  }

  /** One try, since a write whose answer is lost may have taken effect. */
  write(method: WriteMethod, url: URL, body: object): Promise<HttpResponse> {
    const request = { ...this.#request(url), json: JSON.stringify(body), ...(method !== 'POST' && { method }) };
    return this.#withinRateLimit(() => this.#http.send(request));
  }

  /** For a rate limit that is told in the body of a 200, as GraphQL's is. */
  hold(response: HttpResponse): TransientError {
    const until = Date.now() + Math.min(holdMs(response), MAX_HOLD_MS);
    const outage = new TransientError(
      `${this.root.host} limits the rate of this token's requests; wait, or give Tidegate a token of its own`,
    );
    holds.set(this.#id, { until, outage });
    return outage;
  }

  #request(url: URL, headers: Record<string, string> = {}): HttpRequest {
    return {
      url,
      owner: this.root,
      access: { authorization: `Bearer ${this.login.token.trim()}`, ca: this.login.ca },
      headers: { accept: 'application/json', 'accept-encoding': 'gzip', ...this.headers, ...headers },
      staysOnHost: true,
      isFinal: isRateLimited,
      timeoutMs: TIMEOUT_MS,
      maxBytes: MAX_BYTES,
    };
  }

  async #withinRateLimit(send: () => Promise<HttpResponse>): Promise<HttpResponse> {
    const hold = holds.get(this.#id);
    if (hold && Date.now() < hold.until) throw hold.outage;
    const response = await send();
    if (isRateLimited(response)) throw this.hold(response);
    return response;
  }
}

/** GitHub also answers 403 for it, and for its secondary limits may say so only in words. */
function isRateLimited({ status, headers, body }: HttpResponse): boolean {
  if (status !== 403) return status === 429;
  const isSpent = headers['x-ratelimit-remaining'] === '0' || 'retry-after' in headers;
  return isSpent || /rate limit/i.test(body.toString('utf8', 0, 1000));
}

function holdMs(response: HttpResponse): number {
  const { headers } = response;
  if ('retry-after' in headers) return retryAfterMs(response);
  if (headers['x-ratelimit-remaining'] !== '0') return DEFAULT_HOLD_MS;
  // The reset is a time on the server's clock.
  const untilReset = Number(headers['x-ratelimit-reset']) * 1000 - (Date.parse(headers.date ?? '') || Date.now());
  return untilReset > 0 ? untilReset : DEFAULT_HOLD_MS;
}
