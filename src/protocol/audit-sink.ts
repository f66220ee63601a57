import type { AuditEntry } from './status.js';

/** The sink by which a plan sends its worker each entry of its audit trail. It is not called during replay. */
export type AuditSinks = { auditSink: { record: (plan: string, entry: AuditEntry) => void } };
