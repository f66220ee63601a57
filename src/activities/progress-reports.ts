import { Context } from '@temporalio/activity';
import type { WorkflowHandle } from '@temporalio/client';
import { planWorkflowId } from '../protocol/ids.js';
import { reportSignal } from '../protocol/messages.js';
import { MAX_OBSTACLES, type Obstacle } from '../protocol/reasons.js';
import type { Stage, Unit, UnitReport } from '../protocol/units.js';
import type { HistorySize } from '../rules/nodes/reports.js';
import { ReportQueue } from './report-queue.js';

/** A retry's first report would take the outage off the status, so it waits this long to see whether the retry lasts. */
const RETRY_LASTS_MS = 5000;
/** In a wide rollout, how long a reason waits whose subject is the same, as when only a count of pods has changed. */
const REWORDED_MS = 30_000;
const SEND_WITHIN_MS = 15_000;

/** Tells plans what their units are doing, for the status only: a report that is lost changes nothing. */
export class ProgressReports {
  private readonly queue = new ReportQueue();
  /** The last report of each activity attempt, and the timer of a first one that is postponed. */
  private readonly last = new WeakMap<Context, UnitReport>();
  private readonly postponed = new WeakMap<Context, NodeJS.Timeout>();

  report(unit: Unit, stage: Stage, obstacles: Obstacle[] = []): void {
    const context = Context.current();
    const last = this.last.get(context);
    const at = Math.max(Date.now(), (last?.at ?? 0) + 1);
    const next: UnitReport = { ticket: unit.ticket, stage, obstacles: obstacles.slice(0, MAX_OBSTACLES), at };
    if (last?.stage === stage && JSON.stringify(last.obstacles) === JSON.stringify(next.obstacles)) return;
    this.last.set(context, next);
    if (last?.stage !== stage) context.log.info('stage', { step: unit.step.name, stage });

    const { plan } = unit.ref;
    const isReworded = last?.stage === stage && keysOf(last) === keysOf(next);
    // Most stages are over in a moment. Only what lasts is worth events in the plan's history.
    const hold = (): void => {
      this.dropPostponed(context);
      if (unit.reportsStages)
        this.queue.hold(next, last?.stage === stage ? 1000 : 200, (latest) => void signal(context, plan, [latest]));
      else
        this.queue.holdForBatch(plan, next, isReworded ? REWORDED_MS : 0, (batch) => sendBatch(context, plan, batch));
    };
    if (last || obstacles.length > 0 || context.info.attempt === 1) hold();
    else this.postponed.set(context, setTimeout(hold, RETRY_LASTS_MS).unref());
  }

  /** An outage can last for days, with a retry every few seconds. It is reported at attempts 1, 2, 4, 8 and so on. */
  reportOutage(unit: Unit, message: string): void {
    const context = Context.current();
    const last = this.last.get(context);
    const isStillShown = !last || this.postponed.has(context);
    if (isStillShown && !Number.isInteger(Math.log2(context.info.attempt))) return;
    const outage: Obstacle = { kind: 'health', key: 'health:outage', message: `trying again: ${message}` };
    this.report(unit, last?.stage ?? 'starting', [outage]);
  }

  dropPostponed(context: Context): void {
    clearTimeout(this.postponed.get(context));
    this.postponed.delete(context);
  }

  /** For an activity that has completed, whose last report is now out of date. */
  dropUnsent(unit: Unit): void {
    this.queue.settle(unit.ref.plan, unit.ticket);
  }
}

function keysOf({ obstacles }: UnitReport): string {
  return obstacles.map(({ key }) => key).join();
}

function signal(context: Context, plan: string, batch: UnitReport[]): Promise<unknown> {
  return callPlan(context, plan, (handle) => handle.signal(reportSignal, batch));
}

async function sendBatch(context: Context, plan: string, batch: UnitReport[]): Promise<HistorySize | undefined> {
  await signal(context, plan, batch);
  const described = await callPlan(context, plan, (handle) => handle.describe());
  return described && { events: described.historyLength, bytes: described.historySize ?? 0 };
}

function callPlan<T>(
  { client, log }: Context,
  plan: string,
  call: (handle: WorkflowHandle) => Promise<T>,
): Promise<T | undefined> {
  const handle = client.workflow.getHandle(planWorkflowId(plan));
  // A batch must not be cancelled with the activity that happened to report first.
  return client
    .withAbortSignal(new AbortController().signal, () =>
      client.withDeadline(Date.now() + SEND_WITHIN_MS, () => call(handle)),
    )
    .catch((error: unknown) => void log.debug('A report was not delivered', { error }));
}
