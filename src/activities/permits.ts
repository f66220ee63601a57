import { Context } from '@temporalio/activity';
import type { Calendars } from '../adapters/calendars/calendars.js';
import { withWriteGuard } from '../adapters/kubernetes/write-guard.js';
import { messageOf } from '../protocol/errors.js';
import type { GateFacts } from '../protocol/gate.js';
import { describeReason } from '../protocol/status.js';
import type { Unit } from '../protocol/units.js';
import { judgeGate } from '../rules/gate.js';
import { outerSuspensions } from '../temporal/fleet-gate.js';
import { PermitQueue } from './permit-queue.js';
import { requeue } from './unit-ending.js';

/** An answer that took longer, or was kept longer, may be from before a suspension. */
const SLOW_ANSWER_MS = 1500;
const PERMIT_LASTS_MS = 1000;
/** A reading that took longer was not from the cache. */
const SLOW_READING_MS = 100;

type Moment = GateFacts['moment'];

/** The plan's last-moment permission to disrupt something. An activity can run hours after it was scheduled. */
export class Permits {
  private readonly queue = new PermitQueue();
  /** The last permit of each activity attempt. */
  private readonly granted = new WeakMap<Context, { at: number; moment: Moment }>();

  constructor(private readonly calendars: Calendars) {}

  /**
   * Asks the plan, and ends the unit as requeued unless it may go on. A query sees every signal that was accepted before
   * it, which is why a suspension always wins.
   */
  require(unit: Unit, moment: Moment): Promise<{ waived: string[] }> {
    return this.ask(unit, moment, true);
  }

  private async ask(unit: Unit, moment: Moment, mayAskAgain: boolean): Promise<{ waived: string[] }> {
    const context = Context.current();
    const { client, info } = context;
    const answer = this.queue
      .ask(client, unit)
      .then((first) => (Date.now() - first.sentAt > SLOW_ANSWER_MS ? this.queue.ask(client, unit) : first));
    const { permit, allPlans, fleet } = await answer.catch((error: unknown) =>
      requeue(`the plan did not answer: ${messageOf(error)}`),
    );
    if ('refused' in permit) requeue(permit.refused);
    const { calendars = [] } = permit.facts.schedule;
    const answeredAt = Date.now();
    const readings = await this.calendars.read(calendars, answeredAt);
    // A suspension may have come while a feed was fetched. The second time, the feed is in the cache.
    if (mayAskAgain && calendars.length > 0 && Date.now() - answeredAt > SLOW_READING_MS)
      return this.ask(unit, moment, false);

    const now = Date.now();
    const hasLapsed = moment === 'start' && permit.waivedUntil !== undefined && Date.parse(permit.waivedUntil) <= now;
    const waived = hasLapsed ? [] : permit.facts.waived;
    const outer = outerSuspensions(allPlans, { taskQueue: info.taskQueue, labels: permit.facts.labels }, fleet);
    const suspensions = [...permit.facts.suspensions, ...outer];
    // A unit that is under way needs no slot: the fleet counts it until it has ended.
    const obstacles = moment === 'start' ? fleet.obstacles : [];
    const [reason] = judgeGate({ ...permit.facts, suspensions, obstacles, waived, moment }, now, readings).reasons;
    if (reason) requeue(describeReason(reason));
    this.granted.set(context, { at: now, moment });
    return { waived };
  }

  /** Runs `work` after a permit. Each of its writes asks again if a queue or a slow API server has made that stale. */
  guardWrites<T>(unit: Unit, work: () => Promise<T>): Promise<T> {
    const context = Context.current();
    return withWriteGuard(async () => {
      const { at = 0, moment = 'continue' } = this.granted.get(context) ?? {};
      if (Date.now() - at > PERMIT_LASTS_MS) await this.require(unit, moment);
    }, work);
  }
}
