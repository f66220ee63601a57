import { TidegateError } from '../../protocol/errors.js';
import { isOwnHost, shownUrl } from '../http/access.js';
import type { HttpClient, HttpRequest, HttpResponse } from '../http/client.js';
import { NotTls } from '../http/failures.js';
import { isLoopback } from '../http/proxy.js';
import type { RegistryAccess } from './credentials.js';
import { jsonFields, textOf } from './fields.js';
import { LIMITS, refusal } from './source.js';

const MAX_TOKEN_ANSWER_BYTES = 2 ** 20;
/** What the token specification gives a token whose answer has no `expires_in`. */
const DEFAULT_TOKEN_SECONDS = 60;
/** The part of a token's life for which it is used, so that it does not expire on its way. */
const USABLE_PART = 0.8;

type RequestOptions = Pick<HttpRequest, 'method' | 'headers' | 'maxBytes'>;

/** Requests for one repository of a registry, answering its Basic and Bearer challenges. */
export class RegistrySession {
  #authorization?: string;
  #renewAt = Infinity;
  #signingIn?: Promise<string | undefined>;

  constructor(
    private readonly http: HttpClient,
    public origin: URL,
    readonly name: string,
    readonly access: RegistryAccess,
  ) {}

  /** `path` is relative to the repository, or a whole URL. */
  async get(path: string, options: RequestOptions): Promise<HttpResponse> {
    // Not every registry answers an expired token with a new challenge: ECR Public answers 400.
    if (Date.now() >= this.#renewAt) [this.#authorization, this.#renewAt] = [undefined, Infinity];
    const used = this.#authorization;
    const response = await this.#send(path, options);
    // A challenge from anywhere else, such as a redirect's storage server, is not the registry's to answer.
    if (response.status !== 401 || !isOwnHost(this.origin, response.url)) return response;
    if (this.#authorization === used || this.#authorization === undefined) {
      this.#signingIn ??= this.#signIn(response.headers['www-authenticate'] ?? '').finally(() => {
        this.#signingIn = undefined;
      });
      this.#authorization = await this.#signingIn;
    }
    return this.#authorization ? this.#send(path, options) : response;
  }

  async #send(path: string, options: RequestOptions): Promise<HttpResponse> {
    const owner = this.origin;
    const url = new URL(path, new URL(`/v2/${this.name}/`, owner));
    const access = { ...this.access, authorization: this.#authorization };
    try {
      return await this.http.sendWithRetry({ ...LIMITS, ...options, url, owner, access });
    } catch (error) {
      if (!(error instanceof NotTls) || !isLoopback(owner) || owner.protocol === 'http:') throw error;
      this.origin = new URL(`http://${owner.host}`);
      return this.#send(path, options);
    }
  }

  async #signIn(challenge: string): Promise<string | undefined> {
    const { authorization } = this.access;
    const bearer = /(?:^|,)\s*bearer\s(.*)/i.exec(challenge)?.[1];
    if (bearer === undefined) return authorization;
    const parameterOf = (name: string): string =>
      new RegExp(`(?:^|[\\s,])${name}=(?:"([^"]*)"|([^\\s,]*))`, 'i').exec(bearer)?.slice(1).join('') ?? '';
    // A token from a Secret is already one that the registry takes.
    if (authorization?.startsWith('Bearer ')) return authorization;
    return `Bearer ${await this.#token(this.#realmAt(parameterOf('realm')), parameterOf('service'))}`;
  }

  /** The registry chooses its token service, which on Docker Hub and GitLab is another host. */
  #realmAt(address: string): URL {
    const realm = URL.canParse(address) ? new URL(address) : undefined;
    if (realm && (realm.protocol === 'https:' || realm.protocol === this.origin.protocol)) return realm;
    throw new TidegateError(
      `${shownUrl(this.origin)} names no HTTPS token service to sign in with; check the registry`,
    );
  }

  async #token(url: URL, service: string): Promise<string> {
    const { refreshToken, authorization, ca } = this.access;
    const wanted = { ...(service && { service }), scope: `repository:${this.name}:pull` };
    const grant = { grant_type: 'refresh_token', client_id: 'tidegate', ...wanted };
    const form = refreshToken ? new URLSearchParams({ ...grant, refresh_token: refreshToken }) : undefined;
    if (!form) for (const [name, value] of Object.entries(wanted)) url.searchParams.set(name, value);
    const access = isOwnHost(this.origin, url) ? this.access : { authorization, ca };
    const askedAt = Date.now();
    const response = await this.http.sendWithRetry({ ...LIMITS, url, access, form, maxBytes: MAX_TOKEN_ANSWER_BYTES });
    if (response.status !== 200) throw refusal(response);
    const answer = jsonFields(response.body);
    const token = textOf(answer.token) || textOf(answer.access_token);
    if (!token)
      throw new TidegateError(`${shownUrl(url)} answers without a token; check the registry and its credentials`);
    this.#renewAt = askedAt + USABLE_PART * 1000 * (Number(answer.expires_in) || DEFAULT_TOKEN_SECONDS);
    return token;
  }
}
