import type { Info } from '@temporalio/activity';
import type { Unit } from '../protocol/units.js';

/** For an activity outside a unit. Its failure is a reason at the gate, which stalls the plan in time. */
const DEFAULT_LIMIT_MS = 300_000;
/** A unit that cannot clean up leaves that to its plan, which tells people and goes on trying. */
const CLEAN_UP_LIMIT_MS = 20_000;
/** The least time for which an outage is retried, even by an activity that is past its timeout. */
const MIN_OUTAGE_MS = 60_000;
/** Failures that are further apart than this are separate outages. */
const MAX_GAP_MS = 120_000;

const outages = new Map<string, { since: number; last: number }>();

/** Counts a failed attempt. Returns for how long the outage has lasted, once that is too long for the activity's stage. */
export function overdueOutageMs(info: Info, unit: Unit | undefined, now = Date.now()): number | undefined {
  for (const [other, { last }] of outages) if (now - last > MAX_GAP_MS) outages.delete(other);
  const key = `${info.workflowExecution?.runId} ${info.activityId}`;
  const { since = now } = outages.get(key) ?? {};
  outages.set(key, { since, last: now });
  const limitMs = unit ? stageLimitMs(unit, info.activityType) : DEFAULT_LIMIT_MS;
  const isOverdue = now >= info.scheduledTimestampMs + limitMs && now - since >= Math.min(limitMs, MIN_OUTAGE_MS);
  return isOverdue ? now - since : undefined;
}

/** The timeout that the plan gives the stage to which an activity belongs. */
function stageLimitMs({ step }: Unit, activity: string): number {
  if (activity === 'leaveNode') return CLEAN_UP_LIMIT_MS;
  if (activity === 'runHook') return Math.max(step.before?.timeoutMs ?? 0, step.after?.timeoutMs ?? 0);
  if (activity.startsWith('recover') || activity === 'finishNode') return step.health.timeoutMs;
  if (step.kind === 'release') return step.release.timeoutMs;
  return activity === 'claimNode' || activity === 'drainNode'
    ? step.nodes.drain.timeoutMs
    : step.nodes.upgrade.timeoutMs;
}
