import type { Info } from '@temporalio/activity';
import { HOOK_POINTS, hooksOf } from '../protocol/hooks.js';
import type { Unit } from '../protocol/units.js';
import type { Dependencies } from './dependencies.js';

/** For an activity outside a unit. Its failure is a reason at the gate, which stalls the plan in time. */
const DEFAULT_LIMIT_MS = 300_000;
/** The least time for which an outage is retried, even by an activity that is past its timeout. */
const MIN_OUTAGE_MS = 60_000;
/** Failures that are further apart than this are separate outages. */
const MAX_GAP_MS = 120_000;

/** Ends the retries of an activity once an outage has lasted longer than its stage's timeout. */
export class RetryLimits {
  private readonly outages = new Map<string, { since: number; last: number }>();

  constructor(private readonly deps: Pick<Dependencies, 'backendOf'>) {}

  /** Counts a failed attempt. Returns for how long the outage has lasted, once that is too long. */
  overdueMs(info: Info, unit: Unit | undefined, now = Date.now()): number | undefined {
    const { outages } = this;
    for (const [other, { last }] of outages) if (now - last > MAX_GAP_MS) outages.delete(other);
    const key = `${info.workflowExecution?.runId} ${info.activityId}`;
    const { since = now } = outages.get(key) ?? {};
    outages.set(key, { since, last: now });
    const limitMs = unit ? this.timeoutMs(unit, info.activityType) : DEFAULT_LIMIT_MS;
    const isOverdue = now >= info.scheduledTimestampMs + limitMs && now - since >= Math.min(limitMs, MIN_OUTAGE_MS);
    return isOverdue ? now - since : undefined;
  }

  private timeoutMs({ step }: Unit, activity: string): number {
    if (activity === 'runHook')
      return Math.max(...HOOK_POINTS.flatMap((point) => hooksOf(step, point)).map(({ timeoutMs }) => timeoutMs));
    return this.deps.backendOf(step).timeoutMs(step, activity);
  }
}
