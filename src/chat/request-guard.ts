import type { IncomingHttpHeaders } from 'node:http';
import { type CommandHandler, TOO_MANY } from './command-handler.js';
import { FRESH_FOR_MS, ttlCache } from './limits.js';
import type { Principal } from './principals.js';

export interface Request {
  headers: IncomingHttpHeaders;
  body: string;
}

export interface Response {
  status: number;
  json?: unknown;
}

export type Endpoint = (request: Request) => Promise<Response>;

export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export function headerOf({ headers }: Request, name: string): string {
  return String(headers[name] ?? '');
}

export function requireFresh(epochSeconds: string): void {
  if (/^\d{1,12}$/.test(epochSeconds) && Math.abs(Number(epochSeconds) * 1000 - Date.now()) <= FRESH_FOR_MS) return;
  throw new Refusal(401, "The timestamp is missing, or more than five minutes off. Check the sender's clock and ours.");
}

export function objectIn(json: string): Record<string, unknown> {
  try {
    const value: unknown = JSON.parse(json);
    if (typeof value === 'object' && value !== null && !Array.isArray(value)) return value as Record<string, unknown>;
  } catch {
    // Refused below.
  }
  throw new Refusal(400, 'The body is not a JSON object. Send one.');
}

/** Replay protection and rate limits, applied after authentication. Unauthenticated requests are not counted here. */
export class RequestGuard {
  private readonly signatures = ttlCache<true>();

  constructor(private readonly handler: CommandHandler) {}

  hasSeen(signature: string): boolean {
    return this.signatures.get(signature) ?? false;
  }

  /** A replay is refused before it is counted, so that a captured request cannot use up its sender's rate limit. */
  admit(principal: Principal | undefined, signature?: string): Principal {
    if (!principal) throw new Refusal(400, 'The request names no user. Send it as the service does.');
    if (signature !== undefined && this.hasSeen(signature))
      throw new Refusal(409, 'This very request has been received before. Sign it afresh to send it again.');
    if (!this.handler.admits(principal)) throw new Refusal(429, TOO_MANY);
    if (signature !== undefined) this.signatures.set(signature, true);
    return principal;
  }
}
