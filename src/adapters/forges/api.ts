import type { z } from 'zod';
import { TidegateError, TransientError } from '../../protocol/errors.js';
import { shownUrl } from '../http/access.js';
import { type HttpResponse, isBusy } from '../http/client.js';
import { describeStatus } from '../http/failures.js';
import { oneLine, Redactor } from '../redaction.js';
import { type ForgeLogin, Session, type WriteMethod } from './session.js';

/** What differs between the forges' REST APIs, apart from their paths. */
export interface Dialect {
  name: string;
  /** What a token needs, to follow "it needs". */
  rights: string;
  headers?: Record<string, string>;
  pageSize: number;
  pageSizeParameter: string;
  hasNextPage(page: { number: number; length: number; headers: HttpResponse['headers'] }): boolean;
}

export const MAX_ITEMS = 1000;

/** A forge's REST API. A path is from its root. */
export class Api {
  readonly session: Session;
  readonly #redactor: Redactor;

  constructor(
    readonly root: string,
    readonly dialect: Dialect,
    login: ForgeLogin,
    env: NodeJS.ProcessEnv,
  ) {
    this.session = new Session(new URL(root), login, env, dialect.headers);
    this.#redactor = new Redactor([login.token]);
  }

  async get<T>(path: string, schema: z.ZodType<T>): Promise<T> {
    return this.parse(await this.session.get(new URL(this.root + path)), schema);
  }

  /** Undefined for one of the statuses: by default, for what is not there, or not for this token to read. */
  async getOptional<T>(path: string, schema: z.ZodType<T>, absent = [403, 404]): Promise<T | undefined> {
    const response = await this.session.get(new URL(this.root + path));
    return absent.includes(response.status) ? undefined : this.parse(response, schema);
  }

  /** The whole list, never a part. Its pages are asked for by number, so that no server names our next address. */
  async list<T>(path: string, schema: z.ZodType<T[]>, absent: number[] = []): Promise<T[]> {
    const items: T[] = [];
    for await (const page of this.pages(path, schema, absent)) items.push(...page);
    return items;
  }

  async *pages<T>(path: string, schema: z.ZodType<T[]>, absent: number[] = []): AsyncGenerator<T[]> {
    const { pageSize, pageSizeParameter } = this.dialect;
    const url = new URL(this.root + path);
    url.searchParams.set(pageSizeParameter, String(pageSize));
    // A server may cut its pages shorter than it is asked to.
    for (let number = 1, count = 0; number <= MAX_ITEMS / 10 + 1; number++) {
      url.searchParams.set('page', String(number));
      const response = await this.session.get(new URL(url));
      if (number === 1 && absent.includes(response.status)) return;
      const page = this.parse(response, schema);
      count += page.length;
      if (count > MAX_ITEMS) break;
      yield page;
      if (!this.dialect.hasNextPage({ number, length: page.length, headers: response.headers })) return;
    }
    throw new TidegateError(
      `${shownUrl(url)} lists more than the limit of ${MAX_ITEMS} entries, so it cannot be judged; merge by hand`,
    );
  }

  /** The answer is a success, or has one of the statuses in `refusals`. */
  async write(method: WriteMethod, path: string, body: object, refusals: number[] = []): Promise<HttpResponse> {
    const response = await this.session.write(method, new URL(this.root + path), body);
    if (response.status >= 300 && !refusals.includes(response.status)) throw this.failure(response);
    return response;
  }

  parse<T>(response: HttpResponse, schema: z.ZodType<T>): T {
    if (response.status >= 300) throw this.failure(response);
    const json = jsonOf(response);
    const result = schema.safeParse(json);
    if (result.success) return result.data;
    const field = this.shown(result.error.issues[0]?.path.join('.') ?? '');
    const fault = json === undefined ? 'it is not JSON' : `${field || 'its shape'} is unexpected`;
    throw new TidegateError(
      `${shownUrl(response.url)} does not answer as ${this.dialect.name} does: ${fault}; check pullRequest's provider and api`,
    );
  }

  /** A server's text, fit for a message. */
  shown(text: string, characters?: number): string {
    return oneLine(this.#redactor.redact(text), characters);
  }

  /** Why the server refused. */
  wordsOf(response: HttpResponse): string {
    return this.#messageIn(response) || describeStatus(response.status);
  }

  failure(response: HttpResponse): TidegateError {
    const { url, status } = response;
    const message = this.#messageIn(response);
    const cause = `${this.shown(shownUrl(url))} answers ${describeStatus(status)}${message && ` (${message})`}`;
    if (isBusy(status)) return new TransientError(`${cause}; try again later, or check the server`);
    return new TidegateError(`${cause}; ${this.#remedyFor(status)}`);
  }

  #remedyFor(status: number): string {
    const needs = `it needs ${this.dialect.rights}`;
    if (status < 400) return 'the repository or the API has moved, so correct url or pullRequest.api';
    if (status === 401) return `the token is wrong, has expired or lacks a right: ${needs}`;
    if (status === 403) return `the token lacks a right: ${needs}`;
    if (status === 404) return `check url, branch and pullRequest.api, and the token: ${needs}`;
    return 'correct that, and retry';
  }

  #messageIn(response: HttpResponse): string {
    const { message, errors, error, error_description } = Object(jsonOf(response)) as Record<string, unknown>;
    return this.shown([message, errors, error_description ?? error].flatMap((part) => textsIn(part, 3)).join(': '));
  }
}

/** Forges give a reason as a text, a list, or a map from fields to lists. */
function textsIn(value: unknown, depth: number): string[] {
  if (typeof value === 'string') return value ? [value] : [];
  if (typeof value !== 'object' || value === null || depth === 0) return [];
  const parts = 'message' in value ? [value.message] : Object.values(value);
  return parts.slice(0, 5).flatMap((part) => textsIn(part, depth - 1));
}

function jsonOf({ body }: HttpResponse): unknown {
  try {
    return JSON.parse(body.toString());
  } catch {
    return undefined;
  }
}
