import { unescape } from 'node:querystring';

/** The credentials and TLS settings for one server. */
export interface Access {
  /** The value of the Authorization header. */
  authorization?: string;
  /** PEM. Trusted beside the system's authorities. */
  ca?: string;
  /** PEM. A client certificate and its key. */
  cert?: string;
  key?: string;
  insecure?: boolean;
}

export function basicAuthorization(username: string, password: string): string {
  return `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`;
}

/** From a Secret's decoded data. A value made with `echo` or an editor ends in a newline that is no part of it. */
export function accessFromSecret(data: Record<string, string>): Access {
  const [token, username, password] = [data.token, data.username, data.password].map((value) =>
    value?.replace(/[\r\n]+$/, ''),
  );
  const secret = password ?? token;
  const bearer = token ? `Bearer ${token.trim()}` : undefined;
  return {
    authorization: username && secret !== undefined ? basicAuthorization(username, secret) : bearer,
    ca: data['ca.crt'],
    cert: data['tls.crt'],
    key: data['tls.key'],
  };
}

/** The credentials in `https://user:password@host`. */
export function authorizationIn(url: URL): string | undefined {
  if (!url.username && !url.password) return undefined;
  return basicAuthorization(unescape(url.username), unescape(url.password));
}

/** What a server could echo of the credentials that it was sent. */
export function secretsOf({ authorization }: Access): string[] {
  const [scheme, value] = authorization?.split(' ') ?? [];
  if (!value) return [];
  const pair = scheme === 'Basic' ? Buffer.from(value, 'base64').toString() : '';
  return [value, pair.slice(pair.indexOf(':') + 1)];
}

/** Credentials go to their own origin, and to the same host when it moves from port 80 to HTTPS. */
export function isOwnHost(owner: URL, url: URL): boolean {
  return url.origin === owner.origin || (url.protocol === 'https:' && url.host === owner.host);
}

/** A URL fit for a message: credentials and signed queries are left out. */
export function shownUrl(url: URL): string {
  return `${url.protocol}//${url.host}${url.pathname === '/' ? '' : url.pathname}`;
}
