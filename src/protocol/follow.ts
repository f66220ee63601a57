import type { Follow, ReleaseStep, Step } from '../plan/model.js';
import type { RunRef } from './units.js';

export const CONDITION_TYPES = ['Released', 'WorkloadReady', 'Tested', 'Drifted', 'Ready'] as const;

export interface Condition {
  type: (typeof CONDITION_TYPES)[number];
  status: 'True' | 'False' | 'Unknown';
  /** One word, in CamelCase. */
  reason: string;
  message: string;
}

export type Work = 'version' | 'values' | 'drift' | 'test' | 'nodes';

/** Work that following has found due, and that must still pass the gate. */
export interface PendingWork {
  work: Work;
  /** From `dueKey`. A key that was skipped is not taken up again; a new key voids approvals. */
  key: string;
  summary: string;
  /** The deployed version that it starts from. */
  from?: string;
}

export function dueKey(work: Work, subject: string | number): string {
  return `${work}:${subject}`;
}

/** What one reconcile cycle saw of one step. It is kept in the plan's state, so it is small, and holds no secret. */
export interface Observation {
  step: string;
  conditions?: Condition[];
  checksum?: string;
  /** The deployed version, or for nodes the target. */
  version?: string;
  revision?: number;
  /** The newest revision, deployed or not, and whether someone else made it while the plan followed. */
  newest?: { number: number; isForeign: boolean };
  lastDriftCheck?: string;
  /** Names the drift that the last check found. */
  driftKey?: string;
  /** When each version that is still ahead was first seen, for `minimumAge`. */
  firstSeen?: Record<string, string>;
  /** What is held back and until when, or why a node step cannot be judged. */
  remark?: string;
  due?: PendingWork;
}

export interface Correction {
  key: string;
  at: string;
}

export interface FollowedStep<T extends Step = Step> {
  step: T;
  last?: Observation;
  /** The keys of work that was skipped. */
  declined: string[];
  /** The latest corrections of drift, oldest first. */
  corrections: Correction[];
  /** For a node step. */
  skippedNodes?: string[];
  /** The version to which the step last led. */
  reached?: string;
}

/** The answer to the `followed` query. Large, and so kept out of the activity's input and the history. */
export interface Followed {
  follow: Follow;
  /** Every step, in order. */
  steps: FollowedStep[];
}

export interface FollowRequest {
  ref: RunRef;
  /** When the last reconcile cycle began; the next is due an interval later. Without it, one is due now. */
  passedAt?: string;
  /** Steps to observe now, and to report even if unchanged: their units have just ended. */
  stale: string[];
}

/** The heartbeat details of the following activity, by which a quiet plan shows its checks without writing history. */
export interface FollowHeartbeat {
  passedAt?: string;
  /** By step. */
  lastDriftChecks: Record<string, string>;
}

/** For the audit trail: drift that was found, or a revision that someone else made. */
export interface FollowEvent {
  event: 'drift' | 'noticed';
  step: string;
  detail: string;
}

export interface FollowResult extends FollowHeartbeat {
  /** Only those that differ from `last` in more than the time of their drift check. */
  observations: Observation[];
  events: FollowEvent[];
}

/** The last step that names a release owns it. Nodes with no version to reach and no `when` cannot fall behind. */
export function isFollowed(step: Step, steps: readonly Step[]): boolean {
  switch (step.kind) {
    case 'nodes':
      return (step.nodes.version ?? step.nodes.channel ?? step.nodes.when) !== undefined;
    case 'release':
      return steps.findLast((other) => other.kind === 'release' && isSameRelease(other, step))?.name === step.name;
    case 'controlPlane':
    case 'nodePool':
    case 'run':
    case 'wait':
      return false;
  }
}

export function isSameRelease({ release: a }: ReleaseStep, { release: b }: ReleaseStep): boolean {
  return a.name === b.name && a.namespace === b.namespace;
}

export function describeCondition({ type, status, reason, message }: Condition): string {
  return `${type}=${status} (${reason}): ${message}`;
}
