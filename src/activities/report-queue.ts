import type { UnitReport } from '../protocol/units.js';

const MAX_BATCH_SIZE = 25;
const BETWEEN_BATCHES_MS = 10_000;

type Send = (reports: UnitReport[]) => void;

/**
 * Holds units' reports for a while, keeping only the latest of each. Those of a wide rollout then go in small batches at
 * a fixed pace, so that what they add to a plan's history does not grow with the number of its units.
 */
export class ReportQueue {
  private readonly unsent = new Map<string, { report: UnitReport; timer: NodeJS.Timeout }>();
  /** By plan, the attempt ids that wait for the next batch. A plan is listed while it pauses after a batch. */
  private readonly lines = new Map<string, Set<string>>();

  hold(report: UnitReport, holdMs: number, send: Send): void {
    this.keep(report, holdMs, () => send(this.take([report.ticket])));
  }

  holdForBatch(plan: string, report: UnitReport, holdMs: number, send: Send): void {
    this.keep(report, holdMs, () => {
      const isPausing = this.lines.has(plan);
      this.lines.set(plan, (this.lines.get(plan) ?? new Set<string>()).add(report.ticket));
      if (!isPausing) this.sendBatch(plan, send);
    });
  }

  drop(attemptId: string): void {
    clearTimeout(this.unsent.get(attemptId)?.timer);
    this.unsent.delete(attemptId);
    for (const line of this.lines.values()) line.delete(attemptId);
  }

  private keep(report: UnitReport, holdMs: number, onDue: () => void): void {
    const timer = this.unsent.get(report.ticket)?.timer ?? setTimeout(onDue, holdMs).unref();
    this.unsent.set(report.ticket, { report, timer });
  }

  private sendBatch(plan: string, send: Send): void {
    const batch = this.take([...(this.lines.get(plan) ?? [])].slice(0, MAX_BATCH_SIZE));
    if (batch.length === 0) return void this.lines.delete(plan);
    send(batch);
    setTimeout(() => this.sendBatch(plan, send), BETWEEN_BATCHES_MS).unref();
  }

  private take(attemptIds: string[]): UnitReport[] {
    const reports = attemptIds.flatMap((attemptId) => this.unsent.get(attemptId)?.report ?? []);
    for (const attemptId of attemptIds) this.drop(attemptId);
    return reports;
  }
}
