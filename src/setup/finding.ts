import { messageOf } from '../protocol/errors.js';

/** One line of `tidegate doctor`. */
export interface Finding {
  name: 'temporal' | 'workers' | 'cluster' | 'rbac' | 'helm' | 'git' | 'policy';
  status: 'ok' | 'warning' | 'failed' | 'skipped';
  message: string;
  remedy?: string;
}

/** Our errors end in their remedy, after a full stop or a semicolon. */
export function failure(name: Finding['name'], error: unknown): Finding {
  const [, message = messageOf(error), remedy] = /^(.*)[.;] (.+)$/s.exec(messageOf(error)) ?? [];
  return { name, status: 'failed', message, remedy };
}
