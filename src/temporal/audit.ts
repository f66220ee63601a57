import { type HistoryEvent, readPayload } from './global-suspension.js';
import type { AuditEntry } from '../protocol/status.js';

/** The batch of the audit trail that a history event holds, if it is an update of the plan's memo. */
export function auditIn(event: HistoryEvent): AuditEntry[] {
  const payload = event.workflowPropertiesModifiedEventAttributes?.upsertedMemo?.fields?.audit;
  const entries = payload && readPayload(payload);
  return Array.isArray(entries) ? (entries as AuditEntry[]) : [];
}
