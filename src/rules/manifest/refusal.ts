import type { ApiStatus } from '../../adapters/kubernetes/api-errors.js';

/**
 * Why the API server refused a dry run.
 * - conflict: another field manager owns a field that server-side apply would change.
 * - invalid: validation, of the object or of the change to it.
 * - denied: an admission webhook, policy or plugin.
 * - forbidden: the account lacks a right.
 * - unknown: nothing follows from it, as when a webhook is down.
 */
export type RefusalCause = 'conflict' | 'invalid' | 'denied' | 'forbidden' | 'no-namespace' | 'unknown';

export function causeOf({ code, message, causes }: ApiStatus): RefusalCause {
  if (causes.includes('FieldManagerConflict')) return 'conflict';
  if (code === 403 && /\bUser ".*" cannot |attempting to grant RBAC/.test(message)) return 'forbidden';
  if (/does not support dry run|exceeded quota|failed calling webhook/.test(message)) return 'unknown';
  if (code === 403 || /denied (the )?request/.test(message)) return 'denied';
  if (code === 404 && message.startsWith('namespaces ')) return 'no-namespace';
  // Server-side apply answers an unknown field, or a repeated port or variable, with 500.
  return code === 422 || code === 400 || message.includes('failed to create typed patch') ? 'invalid' : 'unknown';
}

/** One line for each field, without the value that the API server quotes, which may be secret or a whole pod template. */
export function complaintsIn({ fields = [] }: ApiStatus): string[] {
  const complaints = fields.map(({ field, message }) => {
    const rule = message
      .replace(/^(Invalid|Unsupported|Duplicate) value: ("(\\.|[^"\\])*"|[^]*[}\]](?=: )|[^:]*)(: |$)/, '$1 value: ')
      .replace(/^(Invalid value|Forbidden): |: $| using \S+( at \S+)?$/g, '');
    return `${field.replace(/^\./, '')}: ${rule}`;
  });
  return [...new Set(complaints)];
}
