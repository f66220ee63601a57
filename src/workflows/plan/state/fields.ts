import type { Resume } from '../../../activities/gate.js';
import type { UnclaimRequest } from '../../../activities/nodes/unclaim.js';
import type { Plan, Step } from '../../../plan/model.js';
import type { Ack, SkippedUnit } from '../../../protocol/controls.js';
import type { Correction, PendingWork, Observation } from '../../../protocol/follow.js';
import type { EditPayload } from '../../../protocol/messages.js';
import type { Obstacle, Reason } from '../../../protocol/reasons.js';
import type { ClusterName, OverrideStatus, PlanStatus, Seen } from '../../../protocol/status.js';
import type { Suspension } from '../../../protocol/suspensions.js';
import type { NodeRef, Pin, Stage, StepResult } from '../../../protocol/units.js';
import type { NotificationState } from '../status/notifier.js';

/**
 * All that a run knows. It is handed whole to the next workflow run on continue-as-new, so it is plain JSON, every
 * list in it is bounded, and a field that is added later must be optional.
 */
export interface PlanState {
  plan: Plan;
  run: string;
  startedAt: string;
  endedAt?: string;
  /** Unset only while a history of release 0.1.0 replays, whose commands must come out as they did. */
  isPatched?: boolean;
  taskQueue?: string;
  /** The UID of kube-system, once the plan has been checked against the cluster. */
  cluster?: string;
  clusterName?: Omit<ClusterName, 'uid'>;
  /** Whether the phase's search attribute is registered. */
  searchable: boolean;
  /** Steps that an edit has removed stay here until they are wound down. */
  steps: StepProgress[];
  suspensions: Suspension[];
  /** As last read from the `suspend --all` marker. */
  allPlansSuspensions: Suspension[];
  /** Who lifted those that were last found to be gone. */
  allPlansResumes?: Resume[];
  overrides: Override[];
  delay?: { after: string; step?: string; since: string; until: string };
  abort?: PlanStatus['abort'];
  edits: EditPayload[];
  receipts: (Ack & { requestId: string })[];
  /** Left cordoned by `skip --ignore`. */
  ignoredNodes: string[];
  notes: string[];
  rejected?: PlanStatus['rejected'];
  /** Those of steps that edits have removed. The others are worked out from the steps. */
  caveats?: string[];
  /** Nodes from which our cordon and claim could not be lifted yet. */
  cleanUps?: CleanUp[];
  /** Skips that a Reset has undone, until they have been made again. */
  skipsToRedo?: SkippedUnit[];
  estimatedFinish?: string;
  counters: { suspensions: number; tickets: number };
  following?: Following;
  notices?: NotificationState;
}

export type CleanUp = Omit<UnclaimRequest, 'ref'>;

export interface Following {
  /** What would hold any step: the suspensions of the whole plan. */
  reasons: Reason[];
  passedAt?: string;
  /** Steps whose units have ended since they were last observed. */
  stale: string[];
  /** Why the last pass failed as a whole. */
  trouble?: string;
}

export interface Override extends OverrideStatus {
  /** The reasons as they stood when it was sent. */
  keys: string[];
  /** When given, no other step or unit may use it. */
  step?: string;
  unit?: string;
}

export interface StepProgress {
  name: string;
  began?: boolean;
  ended?: 'Done' | 'Skipped';
  /** From the check at the start of the run, for the time before the step is pinned. */
  estimate: number;
  /** For a release, `from` and `hops` move on as hops are done. */
  pin?: Pin;
  /** The step as it was when it was pinned, which an edit may since have changed or removed. */
  pinned?: Step;
  /** The pin must be made again before the next unit: `roster` keeps the version that it resolved. */
  repin?: 'all' | 'roster';
  from?: string;
  to?: string;
  before?: Seen;
  /** What was observed after its units last stopped. Whatever makes it stale removes it. */
  result?: StepResult;
  /** The removed steps whose retried nodes it has taken over. */
  formerNames?: string[];
  done: number;
  /** Nodes that are neither done, running nor set aside. Unknown until the first survey. */
  pending?: number;
  ignored: { count: number; names: string[] };
  skipped: { count: number; names: string[] };
  /** The rest of a release step was given up. */
  abandoned?: boolean;
  slots: number;
  next?: string;
  active: ActiveUnit[];
  failures: Failure[];
  deferred: Failure[];
  /** Nodes that still carry our claim from an attempt that failed, and are waiting for the gate again. */
  leftovers?: Failure[];
  /** Failed nodes that were skipped, and still carry our claim. */
  toRelease: { node: NodeRef; uncordon: boolean; why?: 'skip' }[];
  tainted?: boolean;
  /** Units, or the step's own name, for `approval: once`. */
  approvals: { subject: string; by: string }[];
  /** What the cluster last had against the next unit. */
  obstacles: Obstacle[];
  reasons: Reason[];
  /** The kinds of reason that the audit trail last heard of. */
  auditedKinds?: string;
  /** After a unit could not start or gave back, the step pauses, so that it cannot spin. */
  setback?: { count: number; until: number; lock?: Obstacle; since?: number; cause?: string };
  /** Time for which health or budget has held the gate, while the window was open. */
  held?: { ms: number; since?: number };
  stalled?: boolean;
  /** Since when following has been unable to judge the step. */
  unreadableSince?: number;
  timing: { units: number; ms: number };
  /** Whether a unit has started since the step was last pinned afresh. */
  hasStarted?: boolean;
  /** The version of the hop that failed last, until it is done. */
  unfinished?: string;
  observed?: Observation;
  /** Set while the step is open because following found work due, until that work has ended or gone away. */
  round?: { due?: PendingWork };
  /** The keys of work that was skipped: at most one of each kind. */
  declined?: string[];
  corrections?: Correction[];
}

export interface ActiveUnit {
  unit: string;
  ticket: string;
  node?: NodeRef;
  since: number;
  stage: Stage;
  stageSince: number;
  stages: Partial<Record<Stage, number>>;
  reportedAt: number;
  reportsStages: boolean;
  reasons: Reason[];
  waived: string[];
  waivedUntil?: string;
}

export interface Failure {
  /** `check`: the plan against the cluster; `pin`: the step's beginning. Neither has changed anything. */
  of: 'check' | 'pin' | 'unit';
  message: string;
  since: string;
  unit?: string;
  node?: NodeRef;
  leftCordoned?: boolean;
  stalePin?: boolean;
  /** Its node is among the plan's `cleanUps`. */
  needsCleanUp?: boolean;
}

export function initialState(plan: Plan, run: string, startedAt: string): PlanState {
  return {
    plan,
    run,
    startedAt,
    searchable: false,
    steps: plan.steps.map(({ name }) => newProgress(name)),
    suspensions: [],
    allPlansSuspensions: [],
    overrides: [],
    edits: [],
    receipts: [],
    ignoredNodes: [],
    notes: [],
    counters: { suspensions: 0, tickets: 0 },
  };
}

export function newProgress(name: string): StepProgress {
  return {
    name,
    estimate: 0,
    done: 0,
    ignored: { count: 0, names: [] },
    skipped: { count: 0, names: [] },
    slots: 1,
    active: [],
    failures: [],
    deferred: [],
    toRelease: [],
    approvals: [],
    obstacles: [],
    reasons: [],
    timing: { units: 0, ms: 0 },
  };
}
