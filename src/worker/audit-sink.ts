import { Runtime, type InjectedSinks } from '@temporalio/worker';
import type { AuditSinks } from '../protocol/audit-sink.js';
import type { DeliveryEnd, DeliverySinks } from '../protocol/delivery-sink.js';
import type { AuditEntry } from '../protocol/status.js';
import { workerEvents } from './events.js';

export type EntryListener = (plan: string, entry: AuditEntry) => void;

/** Logs the audit trail of the plans that this worker runs, as it is written, and their lost notifications. */
export function auditSinks(listener?: EntryListener): InjectedSinks<AuditSinks & DeliverySinks> {
  function record(plan: string, entry: AuditEntry): void {
    const { event, step, unit, result, by, detail } = entry;
    const isTrouble = event === 'halted' || event === 'stalled' || result === 'failed' || result === 'deferred';
    const fields = { plan, step, unit, result, by, detail: detail === result ? undefined : detail };
    Runtime.instance().logger.log(isTrouble ? 'WARN' : 'INFO', event, fields);
    listener?.(plan, entry);
  }
  return {
    auditSink: { record: { fn: (_workflow, plan, entry) => record(plan, entry) } },
    deliverySink: { record: { fn: (_workflow, end) => recordDelivery(end) } },
  };
}

function recordDelivery(end: DeliveryEnd): void {
  const { plan, service, result } = end;
  if (result === 'failed') Runtime.instance().logger.warn('notification-failed', { plan, detail: service });
  workerEvents.emit('delivery', end);
}
