import { Context } from '@temporalio/activity';
import { withWriteGuard } from '../adapters/kubernetes/write-guard.js';
import { messageOf, TransientError } from '../protocol/errors.js';
import type { GateFacts } from '../protocol/gate.js';
import { planWorkflowId } from '../protocol/ids.js';
import { REPORT_SIGNAL, ROSTER_QUERY } from '../protocol/messages.js';
import { MAX_OBSTACLES, type Obstacle } from '../protocol/reasons.js';
import { describeReason } from '../protocol/status.js';
import { onQueue } from '../protocol/suspensions.js';
import type { NodesPin, RunRef, Stage, Unit, UnitReport } from '../protocol/units.js';
import { judgeGate } from '../rules/gate.js';
import { packNodeSet } from '../rules/nodes/progress.js';
import { askPlan } from './permit-queue.js';
import { ReportQueue } from './report-queue.js';
import { unitEnds } from './unit-ending.js';

const ANSWER_WITHIN_MS = 15_000;
const MAX_NODE_SETS = 50;
/** An answer that took longer, or was kept longer, may be from before a suspension. */
const SLOW_ANSWER_MS = 1500;
const PERMIT_LASTS_MS = 1000;

/** By the activity's own copy of its unit. */
const lastPermits = new WeakMap<Unit, { at: number; moment: GateFacts['moment'] }>();

/**
 * An activity can run hours after it was scheduled, so it asks its plan just before it disrupts anything. A query
 * sees every signal that was accepted before it, which is why a suspension always wins. Throws the gave-back ending.
 */
export async function requirePermit(unit: Unit, moment: GateFacts['moment']): Promise<{ waived: string[] }> {
  const { client, info } = Context.current();
  const askedAt = Date.now();
  const answer = askPlan(client, unit).then((first) =>
    Date.now() - askedAt > SLOW_ANSWER_MS ? askPlan(client, unit) : first,
  );
  const { permit, allPlans } = await answer.catch((error: unknown) =>
    requeue(`the plan did not answer: ${messageOf(error)}`),
  );
  if ('refused' in permit) requeue(permit.refused);

  const now = Date.now();
  const hasLapsed = moment === 'start' && permit.waivedUntil !== undefined && Date.parse(permit.waivedUntil) <= now;
  const waived = hasLapsed ? [] : permit.facts.waived;
  const suspensions = [...permit.facts.suspensions, ...onQueue(allPlans, info.taskQueue)];
  const [reason] = judgeGate({ ...permit.facts, suspensions, waived, moment }, now).reasons;
  if (reason) requeue(describeReason(reason));
  lastPermits.set(unit, { at: now, moment });
  return { waived };
}

/** For what follows a permit through a queue or a slow API server: each write asks again if the permit has grown old. */
export function underPermit<T>(unit: Unit, work: () => Promise<T>): Promise<T> {
  return withWriteGuard(async () => {
    const { at = 0, moment = 'continue' } = lastPermits.get(unit) ?? {};
    if (Date.now() - at > PERMIT_LASTS_MS) await requirePermit(unit, moment);
  }, work);
}

function requeue(message: string): never {
  throw unitEnds({ result: 'gave-back', message });
}

/** By the activity's own copy of its unit, so that each attempt starts afresh. */
const lastReports = new WeakMap<Unit, UnitReport>();
const reports = new ReportQueue();
/** A retry's first report would take the outage off the status, so it waits to see whether the retry lasts. */
const postponed = new WeakMap<Unit, NodeJS.Timeout>();
const RETRY_LASTS_MS = 5000;

/** Tells the plan what a unit is doing, for status only: a report that is lost changes nothing. */
export function report(unit: Unit, stage: Stage, obstacles: Obstacle[] = []): void {
  const last = lastReports.get(unit);
  const at = Math.max(Date.now(), (last?.at ?? 0) + 1);
  const next: UnitReport = { ticket: unit.ticket, stage, obstacles: obstacles.slice(0, MAX_OBSTACLES), at };
  if (last?.stage === stage && JSON.stringify(last.obstacles) === JSON.stringify(next.obstacles)) return;
  lastReports.set(unit, next);

  const context = Context.current();
  const { client } = context;
  if (last?.stage !== stage) context.log.info('stage', { step: unit.step.name, stage });
  function send(batch: UnitReport[]): void {
    const plan = client.workflow.getHandle(planWorkflowId(unit.ref.plan));
    // A batch must not be cancelled with the activity that happened to report first.
    client
      .withAbortSignal(new AbortController().signal, () => plan.signal(REPORT_SIGNAL, batch))
      .catch((error: unknown) => void context.log.debug('A report was not delivered', { error }));
  }
  // Most stages are over in a moment. Only what lasts is worth events in the plan's history.
  function hold(): void {
    dropPostponedReport(unit);
    if (unit.reportsStages) reports.hold(next, last?.stage === stage ? 1000 : 200, send);
    else reports.holdForBatch(unit.ref.plan, next, 20_000, send);
  }
  if (last || obstacles.length > 0 || context.info.attempt === 1) hold();
  else postponed.set(unit, setTimeout(hold, RETRY_LASTS_MS).unref());
}

/** An outage can last for days, with a retry every few seconds. It is repeated ever more rarely, to spare the history. */
export function reportOutage(unit: Unit, message: string): void {
  const last = lastReports.get(unit);
  const isStillShown = !last || postponed.has(unit);
  if (isStillShown && !Number.isInteger(Math.log2(Context.current().info.attempt))) return;
  report(unit, last?.stage ?? 'starting', [
    { kind: 'health', key: 'health:outage', message: `trying again: ${message}` },
  ]);
}

export function dropPostponedReport(unit: Unit): void {
  clearTimeout(postponed.get(unit));
  postponed.delete(unit);
}

/** For when an activity is over, and what it had to say with it. */
export function dropUnsentReport(unit: Unit): void {
  reports.drop(unit.ticket);
}

const nodeSets = new Map<string, string>();

/** A roster of thousands of nodes would swell the history if every activity took it as input. */
export async function nodeSetOf(ref: RunRef, { rosterKey }: Pick<NodesPin, 'rosterKey'>): Promise<string> {
  const known = rosterKey === packNodeSet([]).rosterKey ? '' : nodeSets.get(rosterKey);
  if (known !== undefined) return known;
  const { client } = Context.current();
  const nodeSet = await client.withDeadline(Date.now() + ANSWER_WITHIN_MS, () =>
    client.workflow.getHandle(planWorkflowId(ref.plan)).query<string | undefined, [string]>(ROSTER_QUERY, rosterKey),
  );
  if (!nodeSet) throw new TransientError(`Plan ${ref.plan} no longer holds this list of nodes.`);
  rememberNodeSet({ rosterKey, roster: nodeSet });
  return nodeSet;
}

export function rememberNodeSet({ rosterKey, roster: nodeSet }: Pick<NodesPin, 'rosterKey' | 'roster'>): void {
  nodeSets.set(rosterKey, nodeSet);
  for (const oldest of [...nodeSets.keys()].slice(0, -MAX_NODE_SETS)) nodeSets.delete(oldest);
}
