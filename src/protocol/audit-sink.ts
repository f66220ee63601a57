import type { AuditEntry } from './status.js';

/** The sink by which a plan tells its worker each entry of its audit trail. Nothing is told during replay. */
export type AuditSinks = { auditSink: { record: (plan: string, entry: AuditEntry) => void } };
