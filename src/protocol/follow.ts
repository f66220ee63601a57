import type { Follow, Step } from '../plan/model.js';
import type { RunRef } from './units.js';

export const CONDITION_TYPES = ['Released', 'WorkloadReady', 'Tested', 'Drifted', 'Ready'] as const;

export interface Condition {
  type: (typeof CONDITION_TYPES)[number];
  status: 'True' | 'False' | 'Unknown';
  /** One word, in CamelCase. */
  reason: string;
  message: string;
}

/** What one pass saw of one step. It is kept in the plan's state, so it is small, and holds no secret. */
export interface Observation {
  step: string;
  conditions?: Condition[];
  checksum?: string;
  /** The deployed version, or for nodes the target. */
  version?: string;
  revision?: number;
  lastDriftCheck?: string;
  /** When each version that is still ahead was first seen, for `minimumAge`. */
  firstSeen?: Record<string, string>;
  /** Work for the gate. A key that was skipped is not taken up again; a new key voids approvals. */
  due?: { key: string; summary: string };
}

/** The answer to the `followed` query. Large, and so kept out of the activity's input and the history. */
export interface Followed {
  follow: Follow;
  /** Every step, in order. */
  steps: { step: Step; last?: Observation; skippedNodes: string[] }[];
}

export interface FollowRequest {
  ref: RunRef;
  /** When the last pass over all steps began; the next is due an interval later. Without it, one is due now. */
  passedAt?: string;
  /** Steps to look at now, and to report whether or not anything has changed: their units have just ended. */
  stale: string[];
}

export interface FollowNews {
  passedAt: string;
  /** Only those that differ from `last`. */
  observations: Observation[];
  /** For the audit trail: drift that was found, or a revision that someone else made. */
  events: { event: 'drift' | 'noticed'; step: string; detail: string }[];
}

/** The heartbeat of the following activity, by which a quiet plan shows that it is looking without writing history. */
export interface FollowPulse {
  passedAt: string;
  /** By step. */
  lastDriftChecks: Record<string, string>;
}
