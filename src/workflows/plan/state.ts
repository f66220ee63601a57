import type { Plan, Step } from '../../plan/model.js';
import type { Receipt } from '../../protocol/controls.js';
import type { Correction, Due, Observation } from '../../protocol/follow.js';
import type { EditPayload } from '../../protocol/messages.js';
import type { Obstacle, Reason } from '../../protocol/reasons.js';
import type { OverrideStatus, PlanStatus } from '../../protocol/status.js';
import type { Suspension } from '../../protocol/suspensions.js';
import { hopUnitName, type NodeOffer, type Pin, type Stage } from '../../protocol/units.js';
import type { Notices } from './notifier.js';

/**
 * All that a run knows. It is handed whole to the next workflow run on continue-as-new, so it is plain JSON, every
 * list in it is bounded, and a field that is added later must be optional.
 */
export interface PlanState {
  plan: Plan;
  run: string;
  startedAt: string;
  endedAt?: string;
  /** The UID of kube-system, once the plan has been checked against the cluster. */
  cluster?: string;
  /** Whether the phase's search attribute is registered. */
  searchable: boolean;
  /** Steps that an edit has removed stay here until they are wound down. */
  steps: StepProgress[];
  suspensions: Suspension[];
  /** As last read from the `suspend --all` marker. */
  allPlansSuspensions: Suspension[];
  overrides: Override[];
  delay?: { after: string; step?: string; since: string; until: string };
  abort?: PlanStatus['abort'];
  edits: EditPayload[];
  receipts: (Receipt & { requestId: string })[];
  /** Left cordoned by `skip --ignore`. */
  ignoredNodes: string[];
  notes: string[];
  estimatedFinish?: string;
  counters: { suspensions: number; tickets: number };
  following?: Following;
  notices?: Notices;
}

export interface Following {
  /** What would hold any step: the suspensions of the whole plan. */
  reasons: Reason[];
  passedAt?: string;
  /** Steps whose units have ended since they were last observed. */
  stale: string[];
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
  toRelease: { node: NodeOffer; uncordon: boolean }[];
  tainted?: boolean;
  /** Units, or the step's own name, for `approval: once`. */
  approvals: { subject: string; by: string }[];
  /** What the cluster last had against the next unit. */
  obstacles: Obstacle[];
  reasons: Reason[];
  /** The kinds of reason that the audit trail last heard of. */
  auditedKinds?: string;
  /** After a unit could not start or gave back, the step pauses, so that it cannot spin. */
  setback?: { count: number; until: number; lock?: Obstacle };
  /** Time for which health or budget has held the gate, while the window was open. */
  held?: { ms: number; since?: number };
  stalled?: boolean;
  timing: { units: number; ms: number };
  /** Whether a unit has started since the step was last pinned afresh. */
  hasStarted?: boolean;
  /** The version of the hop that failed last, until it is done. */
  unfinished?: string;
  observed?: Observation;
  /** Set while the step is open because following found work due, until that work has ended or gone away. */
  round?: { due?: Due };
  /** The keys of work that was skipped: at most one of each kind. */
  declined?: string[];
  corrections?: Correction[];
}

export interface ActiveUnit {
  unit: string;
  ticket: string;
  node?: NodeOffer;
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
  node?: NodeOffer;
  leftCordoned?: boolean;
  stalePin?: boolean;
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

/** The step as the plan now has it; undefined once an edit has removed it. */
export function stepOf({ plan }: PlanState, { name }: StepProgress): Step | undefined {
  return plan.steps.find((step) => step.name === name);
}

export function currentStep(state: PlanState): StepProgress | undefined {
  return state.steps.find(({ ended }) => !ended);
}

/**
 * Steps go in order. Once the plan follows, work that falls due waits only for what it could depend on, so that one
 * release's trouble holds no other.
 */
export function mayWork(state: PlanState, progress: StepProgress): boolean {
  if (progress.ended) return false;
  if (!state.following || !state.plan.follow) return currentStep(state) === progress;
  const subject = subjectOf(state, progress);
  const earlier = state.steps.slice(0, state.steps.indexOf(progress)).filter(({ ended }) => !ended);
  // Steps that an edit has opened keep their order, but only a new one waits for another's failure.
  const comesFirst = (other: StepProgress): boolean =>
    !other.round && !progress.round && !(progress.began && other.failures.length > 0);
  return !earlier.some((other) => comesFirst(other) || subjectOf(state, other) === subject);
}

/** Units that have still to start; undefined while that is not known. */
export function unitsToCome({ pin, pending, active, failures, abandoned }: StepProgress): number | undefined {
  if (abandoned) return 0;
  if (pin?.kind !== 'release') return pin && pending;
  return Math.max(0, pin.hops.length - active.length - failures.filter(({ of }) => of === 'unit').length);
}

export function nextHopName({ pin, pinned }: StepProgress): string | undefined {
  const hop = pin?.kind === 'release' ? pin.hops[0] : undefined;
  return hop && pinned?.kind === 'release' ? hopUnitName(pinned.release.name, hop) : undefined;
}

/** What a step works on: steps with the same subject build on one another. */
export function subjectOf(state: PlanState, progress: StepProgress): string {
  const step = stepOf(state, progress) ?? progress.pinned;
  return step?.kind === 'release' ? `${step.release.namespace}/${step.release.name}` : 'nodes';
}

const MOST_DEFERRED = 200;

/** What halts the step: its failures, and its deferred nodes once nothing else is left to try. */
export function haltingFailures(progress: StepProgress): Failure[] {
  const { failures, deferred, active } = progress;
  const onlyDeferredRemain = (unitsToCome(progress) === 0 && active.length === 0) || deferred.length >= MOST_DEFERRED;
  return onlyDeferredRemain ? [...failures, ...deferred] : failures;
}

/** The key of the reason that a failure stands as. */
export function failureKey({ name }: StepProgress, { unit, since }: Failure): string {
  return `failure:${unit ?? name}@${since}`;
}
