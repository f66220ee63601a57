export const REASON_KINDS = [
  'failure',
  'suspension',
  'freeze',
  'window',
  'approval',
  'review',
  'delay',
  'lock',
  'health',
  'budget',
  'drain',
  'worker',
] as const;
export type ReasonKind = (typeof REASON_KINDS)[number];

/** The one kind of reason that an override passes in a unit that is under way, rather than at the gate. */
export const OVERRIDABLE_IN_UNIT: ReasonKind = 'drain';

/** Not a review: Tidegate's token may be able to pass a branch's protection, and must not lend that to an override. */
export const OVERRIDABLE_KINDS = REASON_KINDS.filter((kind) => !['lock', 'failure', 'worker', 'review'].includes(kind));

/** What an activity finds to block a unit. The gate turns it into a reason. */
export interface Obstacle {
  kind: ReasonKind;
  /** Names the subject, not its state, as in `health:StatefulSet/db/pg`. Overrides and `since` follow the key. */
  key: string;
  /** Names the object and what is wrong. Holds no clock or counter of time: every change is a history event. */
  message: string;
  /** A command that would clear it, where there is a better one than `tidegate override`. */
  clear?: string;
}

/** Why the gate is shut. Times are ISO instants. */
export interface Reason extends Omit<Obstacle, 'message'> {
  /** Absent only from a suspension that was given none. */
  message?: string;
  since: string;
  until?: string;
  by?: string;
  step?: string;
  unit?: string;
}

/** At most this many obstacles cross Temporal at once; the rest are summed up in one more. */
export const MAX_OBSTACLES = 10;

export function withRemedy<T extends Pick<Reason, 'kind' | 'clear'>>(reason: T, plan: string): T {
  if (reason.clear !== undefined || !OVERRIDABLE_KINDS.includes(reason.kind)) return reason;
  return { ...reason, clear: `tidegate override ${plan} --past ${reason.kind} -m WHY` };
}

/** Whether the calendar holds the gate shut. */
export function isAsleep(reasons: readonly Pick<Reason, 'kind'>[]): boolean {
  return reasons.some(({ kind }) => kind === 'window' || kind === 'freeze');
}

/** Whether the gate waits for the calendar or for people, which may take weeks. */
export function isShutForLong(reasons: readonly Pick<Reason, 'kind'>[]): boolean {
  return isAsleep(reasons) || reasons.some(({ kind }) => ['suspension', 'approval', 'review'].includes(kind));
}
