import { setTimeout } from 'node:timers/promises';
import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import type { Dispatcher } from 'undici';
import type { UrlKey } from '../../plan/policy/model.js';
import { TransientError, TidegateError } from '../../protocol/errors.js';
import type { Policy } from '../policy.js';
import { type Access, authorizationIn, isOwnHost, shownUrl } from './access.js';
import { Connections } from './connections.js';
import { describeStatus, failureOf, ConnectionError, noAnswer } from './failures.js';
import { proxyFor } from './proxy.js';

export interface HttpRequest {
  url: URL;
  access?: Access;
  /** Whose credentials `access` holds; `url` unless given. No other host is sent them, redirected or not. */
  owner?: URL;
  /** A gzipped answer is unpacked only when these ask for one, so that an archive's bytes stay as they are. */
  headers?: Record<string, string>;
  /** Default: GET, or POST with a body. */
  method?: 'HEAD' | 'DELETE' | 'PUT' | 'PATCH';
  /** A form body, sent by POST. */
  form?: URLSearchParams;
  /** A JSON body, sent by POST unless `method` is given. */
  json?: string;
  /** For all of it, redirects and body included. */
  timeoutMs: number;
  /** How long the server may say nothing; `timeoutMs` unless given. */
  silenceMs?: number;
  maxBytes: number;
  /** A redirect to another host is then itself the answer. */
  staysOnHost?: boolean;
  /** Any redirect is then itself the answer. */
  stopsAtRedirect?: boolean;
  /** Whether `sendWithRetry` returns a 429 or 5xx at once, for a caller that knows the server's rate limits. */
  isFinal?: (response: HttpResponse) => boolean;
  /** Called as the body arrives. `total` is NaN when the server does not say. */
  onProgress?: (received: number, total: number) => void;
  signal?: AbortSignal;
}

export interface HttpResponse {
  /** Where the answer came from, after redirects. */
  url: URL;
  status: number;
  /** By lower-case name; repeated headers are joined with commas. */
  headers: Record<string, string>;
  body: Buffer;
}

const REDIRECTS = [301, 302, 303, 307, 308];
const MAX_REDIRECTS = 10;
const RETRY_PAUSES_MS = [200, 500, 1300];
const MAX_PAUSE_MS = 5000;
const MAX_HOLD_MS = 5 * 60_000;
const MAX_TIMER_MS = 2 ** 31 - 1;

/**
 * The HTTP client of all adapters. Every error is a one-line TidegateError, or a TransientError when it may pass by
 * itself.
 */
export class HttpClient {
  readonly #connections: Connections;
  /** Origins that have asked, by Retry-After, to be left alone. */
  readonly #holds = new Map<string, { until: number; outage: TransientError }>();

  /** A client for a plan's requests: each, and each redirect, must be one that the policy allows for that purpose. */
  static boundBy(
    { env, policy }: { env: NodeJS.ProcessEnv; policy: Policy },
    key: UrlKey,
    signal?: AbortSignal,
  ): HttpClient {
    return new HttpClient(env, signal, (url) => policy.require({ key, value: url.href }));
  }

  /** `signal` ends every request that has none of its own. `admit` throws for an address that must not be asked. */
  constructor(
    private readonly env: NodeJS.ProcessEnv,
    private readonly signal?: AbortSignal,
    private readonly admit?: (url: URL) => void,
  ) {
    this.#connections = new Connections(env);
  }

  /** One try. Any status is an answer. */
  async send(request: HttpRequest): Promise<HttpResponse> {
    const deadline = AbortSignal.timeout(Math.min(Math.ceil(request.timeoutMs), MAX_TIMER_MS));
    const stop = request.signal ?? this.signal;
    const signal = stop ? AbortSignal.any([stop, deadline]) : deadline;
    const owner = request.owner ?? request.url;
    const access = { ...request.access, authorization: request.access?.authorization ?? authorizationIn(owner) };
    let { url } = request;
    for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      const here = url;
      this.admit?.(url);
      const response = await this.#exchange({
        ...request,
        url,
        signal,
        access: isOwnHost(owner, url) ? access : { ca: access.ca },
      }).catch((error: unknown) => {
        stop?.throwIfAborted();
        throw deadline.aborted ? noAnswer(here) : failureOf(error, here, proxyFor(here, this.env));
      });
      // A body may hold secrets, so it is never sent on.
      if (!REDIRECTS.includes(response.status) || (request.form ?? request.json) || request.stopsAtRedirect)
        return response;
      url = redirectOf(response);
      if (request.staysOnHost && !isOwnHost(owner, url)) return response;
    }
    throw new TidegateError(`${shownUrl(request.url)} redirects more than ${MAX_REDIRECTS} times; check the address`);
  }

  /** Retries for a few seconds after a broken connection, a 429 or a 5xx, and then throws a TransientError. */
  async sendWithRetry(request: HttpRequest): Promise<HttpResponse> {
    const hold = this.#holds.get(request.url.origin);
    if (hold && Date.now() < hold.until) throw hold.outage;
    for (let attempt = 0; ; attempt++) {
      const answer = await this.send(request).catch((error: unknown) => {
        if (error instanceof ConnectionError) return error;
        throw error;
      });
      if (!(answer instanceof ConnectionError) && (!isBusy(answer.status) || request.isFinal?.(answer))) return answer;
      const outage = answer instanceof ConnectionError ? answer : busy(answer);
      const askedMs = answer instanceof ConnectionError ? 0 : retryAfterMs(answer);
      const pauseMs = RETRY_PAUSES_MS[attempt];
      if (pauseMs === undefined || askedMs > MAX_PAUSE_MS) {
        if (askedMs > 0)
          this.#holds.set(request.url.origin, { until: Date.now() + Math.min(askedMs, MAX_HOLD_MS), outage });
        throw outage;
      }
      await setTimeout(Math.max(pauseMs, askedMs), undefined, { signal: request.signal ?? this.signal });
    }
  }

  async #exchange(request: HttpRequest): Promise<HttpResponse> {
    const { url, access = {}, form, json, silenceMs = 0 } = request;
    if (/[^\x20-\x7e]/.test(access.authorization ?? '')) {
      throw new TidegateError(`the token for ${shownUrl(url)} holds a line break or other odd character; correct it`);
    }
    const answer = await this.#connections.to(url, access).request({
      origin: url.origin,
      path: url.pathname + url.search,
      method: request.method ?? ((form ?? json) ? 'POST' : 'GET'),
      body: form?.toString() ?? json,
      headers: {
        'user-agent': 'tidegate',
        ...request.headers,
        ...(form && { 'content-type': 'application/x-www-form-urlencoded' }),
        ...(json && { 'content-type': 'application/json; charset=utf-8' }),
        ...(access.authorization && { authorization: access.authorization }),
      },
      signal: request.signal,
      headersTimeout: silenceMs,
      bodyTimeout: silenceMs,
    });
    const headers = Object.entries(answer.headers).map(([name, value]) => [name, [value].flat().join(', ')] as const);
    return {
      url,
      status: answer.statusCode,
      headers: Object.fromEntries(headers),
      body: await bodyOf(answer, request),
    };
  }
}

async function bodyOf({ body, headers }: Dispatcher.ResponseData, request: HttpRequest): Promise<Buffer> {
  const { url, maxBytes } = request;
  const tooLarge = (): TidegateError =>
    new TidegateError(
      `${shownUrl(url)} answers with more than the limit of ${maxBytes / 2 ** 20} MiB; check the address`,
    );
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of body as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > maxBytes || Number(headers['content-length']) > maxBytes) throw tooLarge();
    chunks.push(chunk);
    request.onProgress?.(size, Number(headers['content-length']));
  }
  const bytes = Buffer.concat(chunks);
  if (size === 0 || headers['content-encoding'] !== 'gzip' || !request.headers?.['accept-encoding']) return bytes;
  return promisify(gunzip)(bytes, { maxOutputLength: maxBytes, chunkSize: 2 ** 18 }).catch(
    (error: NodeJS.ErrnoException) => {
      throw error.code === 'ERR_BUFFER_TOO_LARGE' ? tooLarge() : error;
    },
  );
}

function redirectOf({ url, headers: { location } }: HttpResponse): URL {
  const next = location && URL.canParse(location, url.href) ? new URL(location, url) : undefined;
  if (next?.protocol === 'https:' || (next?.protocol === 'http:' && url.protocol === 'http:')) return next;
  const where = next?.protocol === 'http:' ? 'from HTTPS to plain HTTP' : 'to no web address';
  throw new TidegateError(
    `${shownUrl(url)} redirects ${where}, which is not followed; correct the server, or the address`,
  );
}

export function isBusy(status: number): boolean {
  return status === 408 || status === 429 || status >= 500;
}

function busy({ url, status }: HttpResponse): TransientError {
  return new TransientError(`${shownUrl(url)} answers ${describeStatus(status)}; try again later, or check the server`);
}

export function retryAfterMs({ headers }: HttpResponse): number {
  const value = headers['retry-after'] ?? '';
  return (/^\d+$/.test(value) ? Number(value) * 1000 : Date.parse(value) - Date.now()) || 0;
}
