import type { UnitReport } from '../protocol/units.js';
import { batchOf, type HistorySize, pauseAfterBatch } from '../rules/nodes/reports.js';

const LOOK_EVERY_MS = 1000;

/** Signals the plan, and tells how large its history has become, if that could be read. It never rejects. */
type SendBatch = (reports: UnitReport[]) => Promise<HistorySize | undefined>;

/** By attempt id, oldest first. */
type Line = Map<string, { report: UnitReport; dueAt: number }>;

/**
 * Holds units' reports for a while, keeping only the latest of each. Those of a wide rollout go together every few
 * seconds, so that the events which they add to a plan's history do not grow with the number of its units.
 */
export class ReportQueue {
  private readonly single = new Map<string, { report: UnitReport; timer: NodeJS.Timeout }>();
  /** By plan. A plan is listed while it has reports that wait, and while it pauses after a batch. */
  private readonly lines = new Map<string, Line>();

  hold(report: UnitReport, holdMs: number, send: (report: UnitReport) => void): void {
    const { ticket: attemptId } = report;
    const onDue = (): void => {
      const latest = this.single.get(attemptId)?.report ?? report;
      this.single.delete(attemptId);
      send(latest);
    };
    this.single.set(attemptId, {
      report,
      timer: this.single.get(attemptId)?.timer ?? setTimeout(onDue, holdMs).unref(),
    });
  }

  holdForBatch(plan: string, report: UnitReport, holdMs: number, send: SendBatch): void {
    const line = this.lines.get(plan) ?? this.openLine(plan, send);
    const dueAt = Math.min(line.get(report.ticket)?.dueAt ?? Infinity, Date.now() + holdMs);
    line.set(report.ticket, { report, dueAt });
  }

  /**
   * For a unit whose activity has completed. A report of its own is no longer worth a signal. One in a batch still
   * tells how far the unit has come, since its next activity may be long in starting.
   */
  settle(plan: string, attemptId: string): void {
    clearTimeout(this.single.get(attemptId)?.timer);
    this.single.delete(attemptId);
    const waiting = this.lines.get(plan)?.get(attemptId);
    if (waiting) waiting.report = { ...waiting.report, obstacles: [] };
  }

  private openLine(plan: string, send: SendBatch): Line {
    const line: Line = new Map();
    this.lines.set(plan, line);
    let size: HistorySize | undefined;
    const look = async (): Promise<void> => {
      if (line.size === 0) return void this.lines.delete(plan);
      const now = Date.now();
      const batch = batchOf([...line.values()].flatMap(({ report, dueAt }) => (dueAt <= now ? report : [])));
      if (batch.length === 0) return lookIn(LOOK_EVERY_MS);
      for (const { ticket: attemptId } of batch) line.delete(attemptId);
      size = (await send(batch)) ?? size;
      lookIn(now + pauseAfterBatch(size) - Date.now());
    };
    const lookIn = (ms: number): void => void setTimeout(() => void look(), Math.max(0, ms)).unref();
    lookIn(LOOK_EVERY_MS);
    return line;
  }
}
