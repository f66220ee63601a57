/** What proves a user to the API server. */
export interface Credential {
  /** The value of the Authorization header. */
  authorization?: string;
  /** PEM. A client certificate and its key. */
  cert?: string;
  key?: string;
  /** Epoch milliseconds. */
  expiresAt?: number;
}

/** The source of one kubeconfig user's credential. */
export interface Authenticator {
  /** With `isRefused`, the API server has answered 401 to the last credential, whatever its stated expiry. */
  credential(options: { isRefused: boolean; signal: AbortSignal }): Promise<Credential>;
}

export function bearer(token: string | undefined): string | undefined {
  return token?.trim() ? `Bearer ${token.trim()}` : undefined;
}

export function hasExpired({ expiresAt = Infinity }: Credential): boolean {
  return Date.now() >= expiresAt;
}
