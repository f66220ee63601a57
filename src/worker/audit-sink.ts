import { Runtime, type InjectedSinks } from '@temporalio/worker';
import type { AuditSinks } from '../protocol/audit-sink.js';
import type { AuditEntry } from '../protocol/status.js';

export type EntryListener = (plan: string, entry: AuditEntry) => void;

/** Logs the audit trail of the plans that this worker runs, as it is written. */
export function auditSinks(listener?: EntryListener): InjectedSinks<AuditSinks> {
  function record(plan: string, entry: AuditEntry): void {
    const { event, step, unit, result, by, detail } = entry;
    const isTrouble = event === 'halted' || event === 'stalled' || result === 'failed' || result === 'deferred';
    const fields = { plan, step, unit, result, by, detail: detail === result ? undefined : detail };
    Runtime.instance().logger.log(isTrouble ? 'WARN' : 'INFO', event, fields);
    listener?.(plan, entry);
  }
  return { auditSink: { record: { fn: (_workflow, plan, entry) => record(plan, entry) } } };
}
