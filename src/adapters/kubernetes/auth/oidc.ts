import { closeSync, openSync, rmSync } from 'node:fs';
import { parseDocument } from 'yaml';
import { writeFileIfRoom } from '../../../full-disk.js';
import { TidegateError } from '../../../protocol/errors.js';
import { basicAuthorization, shownUrl } from '../../http/access.js';
import { HttpClient, type HttpRequest } from '../../http/client.js';
import { KUBECONFIG_YAML, kubeconfigText, pemOf } from '../kubeconfig-file.js';
import type { Access } from '../kubeconfig.js';
import { type Authenticator, bearer, type Credential, hasExpired } from './credential.js';

/** As in kubectl, a token is refreshed this long before it expires. */
const EXPIRY_MARGIN_MS = 10_000;
const LIMITS = { timeoutMs: 15_000, maxBytes: 2 ** 20 };

type Fields = Record<string, string | undefined>;

/** The `oidc` auth provider: an ID token, renewed by the refresh token grant. */
export class OidcProvider implements Authenticator {
  private readonly http: HttpClient;
  private readonly config: Fields;
  /** The refresh token that is in the kubeconfig. */
  private stored?: string;

  constructor(
    private readonly access: Access,
    env: NodeJS.ProcessEnv,
  ) {
    this.http = new HttpClient(env);
    this.config = textsIn(access.user['auth-provider']?.config);
    this.stored = this.config['refresh-token'];
  }

  async credential({ isRefused }: { isRefused: boolean }): Promise<Credential> {
    const { 'id-token': idToken, 'refresh-token': refreshToken } = this.config;
    const current = idToken === undefined ? undefined : credentialOf(idToken);
    if (current && !hasExpired(current) && !(isRefused && refreshToken)) return current;
    if (!refreshToken) throw new Error('its OIDC id-token has expired, and it has no refresh-token; log in again');
    const tokens = await this.refresh(refreshToken);
    Object.assign(this.config, tokens);
    this.store(tokens);
    return credentialOf(tokens['id-token']);
  }

  private async refresh(refreshToken: string): Promise<Record<'id-token' | 'refresh-token', string>> {
    const { 'client-id': id = '', 'client-secret': secret = '' } = this.config;
    const url = await this.tokenEndpoint();
    const grant = { grant_type: 'refresh_token', refresh_token: refreshToken };
    const authorization = basicAuthorization(encodeURIComponent(id), encodeURIComponent(secret));
    // Issuers take the client's credentials either in a header or in the form. Like kubectl, this tries both.
    let answer = await this.send({ url, form: new URLSearchParams(grant) }, authorization);
    if (answer.status !== 200) {
      const form = new URLSearchParams({ ...grant, client_id: id, ...(secret && { client_secret: secret }) });
      answer = await this.send({ url, form });
    }
    const { id_token: idToken, refresh_token: next = refreshToken, error = '' } = answer.fields;
    if (answer.status === 200 && idToken) return { 'id-token': idToken, 'refresh-token': next };
    const cause = answer.status === 200 ? 'no id_token' : /^\w{1,40}$/.test(error) ? error : `HTTP ${answer.status}`;
    throw new Error(`its OIDC issuer ${shownUrl(url)} answers the refresh with ${cause}; log in again`);
  }

  private async tokenEndpoint(): Promise<URL> {
    const address = `${this.config['idp-issuer-url']?.replace(/\/$/, '')}/.well-known/openid-configuration`;
    if (!URL.canParse(address)) throw new Error('its OIDC idp-issuer-url is not a URL');
    const url = new URL(address);
    const { token_endpoint: endpoint = '' } = (await this.send({ url })).fields;
    if (URL.canParse(endpoint)) return new URL(endpoint);
    throw new Error(`its OIDC issuer names no token_endpoint at ${shownUrl(url)}`);
  }

  private async send(
    request: Pick<HttpRequest, 'url' | 'form'>,
    authorization?: string,
  ): Promise<{ status: number; fields: Fields }> {
    const { 'idp-certificate-authority-data': data, 'idp-certificate-authority': file } = this.config;
    const ca = pemOf(data, file);
    const { status, body } = await this.http.send({ ...request, ...LIMITS, access: { ca, authorization } });
    return { status, fields: textsIn(objectIn(body)) };
  }

  /**
   * Writes the tokens to the kubeconfig, under kubectl's lock file. Many issuers accept a refresh token only once, so
   * helm and kubectl need the new one. If the file cannot be written, only this process has them.
   */
  private store(tokens: Fields): void {
    if (!this.access.userEntry) return;
    const { file, index } = this.access.userEntry;
    const lock = `${file}.lock`;
    try {
      closeSync(openSync(lock, 'wx'));
      try {
        const document = parseDocument(kubeconfigText(file), KUBECONFIG_YAML);
        const path = ['users', index, 'user', 'auth-provider', 'config'];
        // The file may have been rewritten since it was read.
        if (document.getIn([...path, 'refresh-token']) !== this.stored) return;
        for (const [name, token] of Object.entries(tokens)) document.setIn([...path, name], token);
        writeFileIfRoom(file, document.toString({ lineWidth: 0 }));
        this.stored = tokens['refresh-token'];
      } finally {
        rmSync(lock);
      }
    } catch (error) {
      const { code = 'its user is an alias' } = error as NodeJS.ErrnoException;
      const cause = error instanceof TidegateError ? 'its disk is full' : code;
      process.stderr.write(`The refreshed OIDC tokens could not be stored in ${file} (${cause}).\n`);
    }
  }
}

function credentialOf(idToken: string): Credential {
  const { exp } = objectIn(Buffer.from(idToken.split('.')[1] ?? '', 'base64url'));
  return { authorization: bearer(idToken), expiresAt: (Number(exp) || 0) * 1000 - EXPIRY_MARGIN_MS };
}

function objectIn(json: Buffer): Record<string, unknown> {
  try {
    return { ...(JSON.parse(json.toString()) as object) };
  } catch {
    return {};
  }
}

function textsIn(mapping: Record<string, unknown> = {}): Fields {
  const texts = Object.entries(mapping).filter(([, value]) => value && typeof value !== 'object');
  return Object.fromEntries(texts.map(([name, value]) => [name, String(value)]));
}
