import type { Plan, Step } from '../../../plan/model.js';
import type { CalendarStatus } from '../../../protocol/calendars.js';
import type { SkippedUnit } from '../../../protocol/controls.js';
import type { Correction, Observation, PendingWork } from '../../../protocol/follow.js';
import type { Resume } from '../../../protocol/gate.js';
import type { EditPayload } from '../../../protocol/messages.js';
import type { Obstacle, Reason } from '../../../protocol/reasons.js';
import type { ClusterName, OverrideStatus, PlanStatus } from '../../../protocol/status.js';
import type { Suspension } from '../../../protocol/suspensions.js';
import type { Pin, Stage, StepResult } from '../../../protocol/units.js';
import type { NotificationState } from '../../notifier.js';
import type { RunRecords } from '../../run-store.js';

// All that a run knows. It is passed whole to the next workflow run on continue-as-new, so it is plain JSON, every list
// in it is bounded, its names never change, and a field that is added later must be optional.
//
// The state is read-only. Each group of fields is writable through its own type, which only one module imports.

export type PlanState = Readonly<
  { run: string; startedAt: string; counters: Counters } & RunRecords &
    PatchFields &
    StepListFields &
    ClusterFields &
    EditFields &
    AbortFields &
    SuspensionFields &
    OverrideFields &
    DelayFields &
    JudgementFields &
    CalendarFields &
    RedoFields &
    FollowLoopFields &
    NotifierFields
>;

export type StepProgress = Readonly<
  { name: string } & EstimateFields &
    PinFields &
    LifecycleFields &
    TallyFields &
    ActiveFields &
    FailureFields &
    ApprovalFields &
    ReasonFields &
    BackoffFields &
    StallFields &
    SoakFields &
    PendingWorkFields
>;

/** The last ids that were issued: for suspensions by suspensions.ts, and for attempts by active-units.ts. */
interface Counters {
  suspensions: number;
  tickets: number;
}

export interface PatchFields {
  /** Unset only while a history of release 0.1.0 replays, whose commands must come out as they did. */
  isPatched?: boolean;
}

export interface StepListFields {
  plan: Plan;
  /** A step that an edit has removed stays here until its units have ended. */
  steps: readonly StepProgress[];
  /** The caveats of removed steps. The others are derived from the steps. */
  caveats?: readonly string[];
}

export interface ClusterFields {
  /** The UID of kube-system, once the plan has been checked against the cluster. */
  cluster?: string;
  clusterName?: Omit<ClusterName, 'uid'>;
}

export interface EditFields {
  edits: readonly EditPayload[];
}

export interface AbortFields {
  abort?: PlanStatus['abort'];
}

export interface SuspensionFields {
  suspensions: readonly Suspension[];
}

export interface OverrideFields {
  overrides: readonly Override[];
}

export interface DelayFields {
  delay?: Readonly<{ after: string; step?: string; since: string; until: string }>;
}

/** What the last judgement of the gate found beside its verdict. */
export interface JudgementFields {
  allPlansSuspensions: readonly Suspension[];
  /** Who lifted those that were last found to be gone. */
  allPlansResumes?: readonly Resume[];
  /** Whether the phase's search attribute is registered. */
  searchable: boolean;
  estimatedFinish?: string;
}

export interface CalendarFields {
  /** As of the last judgement that could read them. */
  calendars?: CalendarStatus;
}

export interface RedoFields {
  /** Skips that a Reset has undone, until they have been made again. */
  skipsToRedo?: readonly SkippedUnit[];
}

export interface FollowLoopFields {
  /** Set once every step has ended in a plan that follows. */
  following?: Following;
}

export interface NotifierFields {
  notices?: NotificationState<AlreadyNotified>;
}

export interface EstimateFields {
  /** The number of units that the plan's check found, for the time before the step is pinned. */
  estimate: number;
}

/** The value of `repin` that keeps the pinned version, and only lists the units again. */
export const RELIST = 'roster';

export interface PinFields {
  /** Its contents are its driver's to change. */
  pin?: Pin;
  /** The step as it was when it was pinned, which an edit may since have changed or removed. */
  pinned?: Step;
  /** The pin must be made again before the next unit. */
  repin?: 'all' | typeof RELIST;
  /** The version from which the step's first unit started. */
  from?: string;
}

export interface LifecycleFields {
  /** Whether a unit has started since the step began, or since following reopened it. */
  hasStarted?: boolean;
  /** The rest of the step was skipped. */
  abandoned?: boolean;
  /** What was observed after its units last stopped. Whatever makes it stale removes it. */
  result?: StepResult;
  ended?: 'Done' | 'Skipped';
}

export interface TallyFields {
  done: number;
  skipped: Readonly<{ count: number; names: readonly string[] }>;
  /** The units that were timed, and their total duration. */
  timing: Readonly<{ units: number; ms: number }>;
  /** How many units may run at once. */
  slots: number;
  next?: string;
}

export interface ActiveFields {
  active: readonly ActiveUnit[];
}

export interface FailureFields {
  failures: readonly Failure[];
  /** Units that are set aside while the step goes on with others. */
  deferred: readonly Failure[];
}

export interface ApprovalFields {
  /** The subject is a unit, or the step's own name for `approval: once`. */
  approvals: readonly { subject: string; by: string }[];
}

export interface ReasonFields {
  reasons: readonly Reason[];
  /** The obstacles from the last precheck. */
  obstacles: readonly Obstacle[];
  /** The kinds of reason in the last `waiting` entry of the audit trail. */
  auditedKinds?: string;
}

export interface BackoffFields {
  /** The backoff after a unit was requeued or could not start, so that the step cannot loop. */
  setback?: Readonly<{ count: number; until: number; lock?: Obstacle; since?: number; cause?: string }>;
}

export interface StallFields {
  /** The time for which health, budget or a lock has held the gate, while the window was open. */
  held?: { ms: number; since?: number };
  /** Since when following has been unable to observe the step. */
  unreadableSince?: number;
  stalled?: boolean;
}

export interface SoakFields {
  /** When it first began, when a precheck last reported, and since when they have all been clear. */
  soak?: Readonly<{ began: number; watchedAt: number; since?: number; breaks: number }>;
}

export interface PendingWorkFields {
  observed?: Readonly<Observation>;
  /** Set while the step is reopened for work that following found due, until that work has ended or gone away. */
  round?: { due?: PendingWork };
  /** The keys of work that was skipped: at most one of each kind. */
  declined?: readonly string[];
  corrections?: readonly Correction[];
}

export type Following = Readonly<Pick<StepProgress, 'reasons'> & ObserverFields>;

export interface ObserverFields {
  /** When the last reconcile cycle began. */
  passedAt?: string;
  /** Steps whose units have ended since they were last observed. */
  stale: readonly string[];
  /** Why the last cycle failed as a whole. */
  trouble?: string;
}

export type ActiveUnit = Readonly<
  {
    unit: string;
    /** The attempt id. */
    ticket: string;
    since: number;
    reportsStages: boolean;
    waivedUntil?: string;
  } & WaiverFields &
    ReportFields
>;

export interface WaiverFields {
  /** The keys of the reasons that overrides let the unit past. */
  waived: readonly string[];
}

export interface ReportFields {
  stage: Stage;
  stageSince: number;
  /** Milliseconds by earlier stage. */
  stages: Partial<Record<Stage, number>>;
  reportedAt: number;
  reasons: readonly Reason[];
}

export interface Override extends OverrideStatus {
  /** The reasons as they stood when it was sent. */
  keys: string[];
  /** When given, no other step or unit may use it. */
  step?: string;
  unit?: string;
}

export interface Failure {
  /** `check`: the plan against the cluster; `pin`: the step, between its units. Neither has changed anything. */
  of: 'check' | 'pin' | 'unit';
  message: string;
  since: string;
  unit?: string;
  stalePin?: boolean;
}

/** What notifications have been sent about, for de-duplication. */
export interface AlreadyNotified {
  /** Wait ids. */
  occasions: string[];
  /** The suspensions that may end without a control: the timed ones, and those of all plans. */
  suspensions: Suspension[];
  /** Whether a unit has run, and whether the plan has since waited in a way that makes its next unit worth a message. */
  hasWorked?: boolean;
  hasWaited?: boolean;
}
