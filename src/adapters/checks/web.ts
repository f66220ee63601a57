import type { Check } from '../../plan/model.js';
import type { Access } from '../http/access.js';
import type { HttpClient } from '../http/client.js';
import { describeStatus } from '../http/failures.js';
import { pathsIn, whyNotTrue } from './cel.js';

export interface WebContext {
  http: HttpClient;
  access: Access;
  signal: AbortSignal;
}

export const MAX_ANSWER_BYTES = 8 * 2 ** 20;

/** What is wrong, or undefined. An answer must be a 2xx, unless the expression judges `status` itself. */
export async function httpFault(
  check: Extract<Check, { kind: 'http' }>,
  context: WebContext,
): Promise<string | undefined> {
  const { http, access, signal } = context;
  const { expr, timeoutMs } = check;
  // A redirect to another host is mostly to a login page, whose 200 says nothing of the service.
  const request = { url: new URL(check.url), access, timeoutMs, maxBytes: MAX_ANSWER_BYTES, staysOnHost: true, signal };
  const { status, headers, body } = await http.send(request);
  const judgesStatus = expr !== undefined && pathsIn(expr).includes('status');
  if (!judgesStatus && (status < 200 || status > 299)) return statusFault(status);
  if (expr === undefined) return undefined;
  const fault = whyNotTrue(expr, { status, headers, body: jsonOrText(body) });
  return fault && judgesStatus ? `${fault}; it answers ${describeStatus(status)}` : fault;
}

export function statusFault(status: number): string {
  return `it answers ${describeStatus(status)}${status === 401 || status === 403 ? '; check its credentials' : ''}`;
}

export function jsonOrText(body: Buffer): unknown {
  const text = new TextDecoder().decode(body);
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}
