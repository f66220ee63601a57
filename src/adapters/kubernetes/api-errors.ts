import { messageOf, Outage, Problem } from '../../protocol/errors.js';

/** The API server's own account of a refusal. */
export interface Refusal {
  code: number;
  message: string;
  causes: string[];
  retryAfterMs?: number;
}

export function readRefusal(code: number, body: string, retryAfter?: string): Refusal {
  const status = parseStatus(body);
  return {
    code,
    message: (status?.message ?? body).replace(/\s+/g, ' ').trim().slice(0, 500) || `HTTP ${code}`,
    causes: status?.details?.causes?.map((cause) => cause.reason ?? '') ?? [],
    retryAfterMs: Number(retryAfter) > 0 ? Number(retryAfter) * 1000 : undefined,
  };
}

function parseStatus(body: string): { message?: string; details?: { causes?: { reason?: string }[] } } | undefined {
  try {
    return JSON.parse(body) as ReturnType<typeof parseStatus>;
  } catch {
    return undefined;
  }
}

/** `action` reads like `list nodes`. */
export function refused(action: string, refusal: Refusal, justRestarted = false): Problem {
  const { code, message } = refusal;
  // An API server that is starting denies everything until it has read its roles.
  const passes = code === 429 || code === 408 || code >= 500 || (justRestarted && (code === 401 || code === 403));
  const text = `Cannot ${action}: ${message.replace(/\.$/, '')}.${remedyFor(refusal)}`;
  return Object.assign(passes ? new Outage(text) : new Problem(text), { refusal });
}

function remedyFor({ code, message }: Refusal): string {
  if (code === 401) return ' Renew the credentials in the kubeconfig.';
  return code === 403 && message.includes(' cannot ') ? " Grant that to the worker's account." : '';
}

export function unreachable(server: string, error: unknown): Problem {
  const code = (error as NodeJS.ErrnoException).code ?? '';
  const cause = messageOf(error) || code;
  if (/CERT|SELF_SIGNED|UNABLE_TO_VERIFY/.test(code)) {
    return new Problem(`Cannot trust the Kubernetes API at ${server}: ${cause}. Check the kubeconfig's certificates.`);
  }
  return new Outage(`Cannot reach the Kubernetes API at ${server}: ${cause}. Check the cluster and the kubeconfig.`);
}

/** What the API server answered, if this error is an answer of its. */
export function refusalOf(error: unknown): Refusal | undefined {
  return error instanceof Problem ? (error as { refusal?: Refusal }).refusal : undefined;
}

/** For `.catch`: turns the given HTTP statuses into undefined. */
export function tolerate(...codes: number[]): (error: unknown) => undefined {
  return (error) => {
    if (codes.includes(refusalOf(error)?.code ?? 0)) return undefined;
    throw error;
  };
}
