import type { Step } from '../plan/model.js';
import type { Obstacle } from './reasons.js';

/** One run of a plan on one cluster. */
export interface RunRef {
  plan: string;
  /** The same across continue-as-new and Reset, and new when a finished plan is started again. */
  run: string;
  context?: string;
  /** The UID of kube-system. */
  cluster: string;
}

/** What a step fixes when it begins, so that its units do not change under it. Each kind of step adds its own. */
export interface Pin {
  kind: Step['kind'];
  /** The version that the step starts from. */
  from?: string;
  /** Remarks for status and history. */
  notes: string[];
  /** For a step that is followed: the keys of the pinned work, and what `minimumAge` has seen and holds back. */
  keys?: string[];
  firstSeen?: Record<string, string>;
  held?: string;
}

/** A release as Helm's records had it, or the kubelet versions of a step's nodes. */
export interface Seen {
  version?: string;
  appVersion?: string;
  revision?: number;
}

export interface ResultRequest<S extends Step = Step> {
  ref: RunRef;
  step: S;
  /** The version to which the step's units led, if it was pinned. */
  target?: string;
  /** A later step has the same subject, so being beyond this step's target is no caveat. */
  isSuperseded: boolean;
}

/** What a step's nodes or release were seen to be, once its units had stopped. */
export interface StepResult extends Seen {
  /** Where the cluster falls short of the step, or goes beyond it. */
  caveats: string[];
}

/** The check of the cluster before a unit: health, locks and budgets. */
export interface Precheck {
  /** Why nothing more may start. Empty when the step is only waiting for its own units in flight. */
  obstacles: Obstacle[];
  /** The pin no longer fits. This halts the step, and `retry` pins it again. */
  failure?: string;
  /** Changes whenever anything else here does. */
  digest: string;
}

export interface PrecheckRequest<S extends Step = Step> {
  ref: RunRef;
  step: S;
  /** The keys of obstacles that an override lets one unit past. That unit is then the only candidate. */
  waived: string[];
  /** With it, the activity waits, heartbeating, until its answer has another digest. Without, it answers at once. */
  known?: string;
}

/** The input of a unit's workflow. Each kind of step adds what its unit works on. */
export interface Unit<S extends Step = Step> {
  ref: RunRef;
  step: S;
  /** What people call it: `node/w7` or `hop/harbor@1.8.0`. */
  unit: string;
  /**
   * The attempt id, which is the idempotency key of commands and Jobs. `retry` makes a new one; a retried activity does
   * not.
   */
  ticket: string;
  /** When the gate judged health for it, as an ISO instant. */
  judgedAt: string;
  waived: string[];
  /** Whether it reports each stage at once. In a wide rollout most units do not, to keep the plan's history small. */
  reportsStages: boolean;
}

export const STAGES = [
  'starting',
  'before',
  'prepare',
  'run',
  'request',
  'add',
  'cordon',
  'drain',
  'upgrade',
  'remove',
  'verify',
  'uncordon',
  'recover',
  'test',
  'after',
  'rollback',
  'finally',
] as const;
export type Stage = (typeof STAGES)[number];

export interface UnitOutcome {
  /**
   * - gave-back: it is requeued, because the gate shut or the cluster changed before the upgrade began.
   * - deferred: its drain timed out; the step goes on with other nodes.
   * - cancelled: it stopped at the first safe point.
   */
  result: 'done' | 'gave-back' | 'deferred' | 'failed' | 'cancelled';
  message?: string;
  /** The pin no longer fits the cluster or the repository, so `retry` pins the step again. */
  stalePin?: boolean;
  /** Nothing was seen to fail: what became of the work is not known, so nothing is rolled back. */
  isUnknown?: boolean;
  /** Why it is requeued, if only another try can show that this has cleared. It stands as a reason until then. */
  obstacle?: Obstacle;
  outputs?: Output[];
  /** For the run's status. */
  notes?: string[];
}

/** The redacted end of what a command or Job printed. */
export interface Output {
  /** As in `run`, `before` or `after-2`. */
  of: string;
  text: string;
}

/** The type of the non-retryable failure by which an activity ends its unit. Its one detail is a UnitOutcome. */
export const UNIT_ENDS = 'UnitEnds';

/** Sent by a unit's activities to its plan. */
export interface UnitReport {
  ticket: string;
  stage: Stage;
  obstacles: Obstacle[];
  /** Epoch milliseconds; reports may overtake one another. */
  at: number;
}
