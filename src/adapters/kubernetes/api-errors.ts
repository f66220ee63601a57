import { messageOf, TransientError, TidegateError } from '../../protocol/errors.js';

/** The Status object of an error response from the API server. */
export interface ApiStatus {
  code: number;
  message: string;
  /** The message as it came, for redaction, which cannot recognise a secret that has been cut. */
  uncut?: string;
  causes: string[];
  /** What it found wrong with each field, uncut. It may quote the field's value. */
  fields?: { field: string; message: string }[];
  retryAfterMs?: number;
}

export function readApiStatus(code: number, body: string, retryAfter?: string): ApiStatus {
  const status = parseStatus(body);
  return {
    code,
    message: (status?.message ?? body).replace(/\s+/g, ' ').trim().slice(0, 500) || `HTTP ${code}`,
    uncut: status?.message,
    causes: status?.details?.causes?.map((cause) => cause.reason ?? '') ?? [],
    fields: status?.details?.causes?.flatMap(({ field, message = '' }) => (field ? [{ field, message }] : [])),
    retryAfterMs: Number(retryAfter) > 0 ? Number(retryAfter) * 1000 : undefined,
  };
}

interface Status {
  message?: string;
  details?: { causes?: { reason?: string; field?: string; message?: string }[] };
}

function parseStatus(body: string): Status | undefined {
  try {
    return JSON.parse(body) as Status;
  } catch {
    return undefined;
  }
}

/** `action` reads like `list nodes`. */
export function refused(action: string, refusal: ApiStatus, mayPass = false): TidegateError {
  const { code, message } = refusal;
  const passes = mayPass || code === 429 || code === 408 || code >= 500;
  const text = `Cannot ${action}: ${message.replace(/\.$/, '')}.${remedyFor(refusal)}`;
  return Object.assign(passes ? new TransientError(text) : new TidegateError(text), { refusal });
}

function remedyFor(refusal: ApiStatus): string {
  if (refusal.code === 401) return ' Renew the credentials in the kubeconfig.';
  return isDeniedByAuthorizer(refusal) ? " Grant that to the worker's account." : '';
}

/** A 403 for a missing right, and not one of an admission webhook's or a namespace's. */
export function isDeniedByAuthorizer({ code, message }: ApiStatus): boolean {
  return code === 403 && /\bUser ".*" cannot /.test(message);
}

export function unreachable(server: string, error: unknown): TidegateError {
  const code = (error as NodeJS.ErrnoException).code ?? '';
  const cause = messageOf(error) || code;
  if (/CERT|SELF_SIGNED|UNABLE_TO_VERIFY/.test(code)) {
    return new TidegateError(
      `Cannot trust the Kubernetes API at ${server}: ${cause}. Check the kubeconfig's certificates.`,
    );
  }
  return new TransientError(
    `Cannot reach the Kubernetes API at ${server}: ${cause}. Check the cluster and the kubeconfig.`,
  );
}

/** The API server's Status, if this error is a response of its. */
export function apiStatusOf(error: unknown): ApiStatus | undefined {
  return error instanceof TidegateError ? (error as { refusal?: ApiStatus }).refusal : undefined;
}

/** For `.catch`: turns the given HTTP statuses into undefined. */
export function tolerate(...codes: number[]): (error: unknown) => undefined {
  return (error) => {
    if (codes.includes(apiStatusOf(error)?.code ?? 0)) return undefined;
    throw error;
  };
}
