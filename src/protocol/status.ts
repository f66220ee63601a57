import type { Freeze, Schedule, Step } from '../plan/model.js';
import type { SkippedUnit } from './controls.js';
import type { Condition } from './follow.js';
import type { Reason, ReasonKind } from './reasons.js';
import type { Labels } from './selector.js';
import type { Suspension } from './suspensions.js';
import type { Output, Seen, Stage } from './units.js';

export const PHASES = ['Running', 'Waiting', 'Suspended', 'Halted', 'Following', 'Succeeded', 'Aborted'] as const;
export type Phase = (typeof PHASES)[number];

export interface PlanStatus {
  name: string;
  labels?: Labels;
  annotations?: Record<string, string>;
  phase: Phase;
  /** What a run that ends well has left undone, or has found not to be as the plan asks. Absent when there is none. */
  caveats?: string[];
  /** Added by the client that read it. */
  temporal?: TemporalName;
  taskQueue?: string;
  /** Known once the plan has been checked against it. */
  cluster?: ClusterName;
  /** Something other than a person or a window has held the plan for longer than `health.timeout`. */
  stalled: boolean;
  waitingFor: Reason[];
  active: ActiveStatus[];
  steps: StepStatus[];
  /** Only a fleet has them. */
  waves?: WaveStatus[];
  /** In a stored status: the steps that were left out to keep it small, and their units. */
  omitted?: { steps: number; done: number; total: number };
  /** Every suspension, also those of steps that are still to come. */
  suspensions: Suspension[];
  /** Overrides that no unit has used yet. */
  overrides: OverrideStatus[];
  /** Things worth knowing that hold nothing up, such as a node that was left cordoned. */
  notes: string[];
  startedAt: string;
  endedAt?: string;
  estimatedFinish?: string;
  /** The plan, an edit, or the step that is beginning, is being checked against the cluster and its repositories. */
  checking?: boolean;
  /** Set once the plan is asked to abort, also while it waits for what cannot be interrupted. */
  abort?: { by: string; at: string; message?: string };
  /** Added by the client, for a workflow that was terminated. */
  terminated?: { by?: string; message?: string };
  /** Added by the client: the nodes that the run has left cordoned, as it last saw them. */
  cordoned?: { node: string; certain: boolean }[];
  /** The latest control or edit, if it was rejected. */
  rejected?: { control: string; by: string; at: string; reason: string };
  /** No worker answered in time, so this is what the plan last stored. */
  stored?: boolean;
  /** With `stored`: the controls, other than suspensions, that Temporal has and no worker has handled yet. */
  queued?: { control: string; by: string; message?: string }[];
}

export const CLUSTER_STATES = [
  'Pending',
  'Running',
  'Waiting',
  'Suspended',
  'Halted',
  'Succeeded',
  'Aborted',
  'Skipped',
] as const;
export type ClusterState = (typeof CLUSTER_STATES)[number];

export interface WaveStatus {
  name: string;
  state: StepState | 'Soaking';
  /** What the waves before it have qualified, as in `shop 1.2.0`. */
  targets?: string[];
  counts: Partial<Record<ClusterState, number>>;
  /** A stored status keeps only a few: those that need attention first. */
  clusters: ClusterStatus[];
}

export interface ClusterStatus {
  name: string;
  /** The name of its plan. */
  plan: string;
  phase: ClusterState;
  units?: { done: number; total: number };
  /** The first few versions at which its plan ended, as in `shop 1.2.0`. */
  versions?: string;
  /** It waits for nothing but a slot. */
  isQueued?: boolean;
  /** Its first reason, what it is working on, or what it left undone. */
  reason?: string;
}

export interface TemporalName {
  address: string;
  namespace: string;
  embedded: boolean;
}

export interface ClusterName {
  /** The UID of kube-system. */
  uid: string;
  context?: string;
  server?: string;
}

export interface ActiveStatus {
  unit: string;
  stage: Stage;
  step: string;
  since: string;
}

export interface OverrideStatus {
  by: string;
  message: string;
  past: ReasonKind[];
  until: string;
}

export type StepState = 'Pending' | 'Running' | 'Waiting' | 'Halted' | 'Done' | 'Skipped' | 'Aborted';

export interface StepStatus {
  name: string;
  /** A fleet's steps are its waves, and their units its clusters. */
  kind: Step['kind'] | 'wave';
  state: StepState;
  /** `total` is an estimate until the step begins. */
  units: { done: number; skipped: number; failed: number; total: number };
  /** The versions that the step leads from and to, where it has them. */
  from?: string;
  to?: string;
  /** For a release: its chart, and what was deployed when the step began. */
  chart?: string;
  before?: Seen;
  /** What was observed when the step last stopped: at its end, at a failure, or at an abort. */
  after?: Seen;
  /** For nodes that take their version from a release channel. */
  channel?: string;
  /** The digest of the chart that the release was then at, if this step deployed it. */
  digest?: string;
  /** An edit has removed the step. It stays until its units have ended and its failures are dealt with. */
  removed?: boolean;
  next?: string;
  /** A few of the units that were skipped or ignored. */
  skipped?: string[];
  /** For a step that is followed: what is held back and until when, or why it cannot be judged. */
  remark?: string;
  /** These are for a release that is followed. */
  conditions?: Condition[];
  checksum?: string;
  lastDriftCheck?: string;
  version?: string;
  revision?: number;
}

export function hasEnded({ phase }: Pick<PlanStatus, 'phase'>): boolean {
  return phase === 'Succeeded' || phase === 'Aborted';
}

/** The plan's memo, which can be read with no worker. */
export interface PlanMemo {
  phase?: Phase;
  /** The first reason, as a line of text. */
  reason?: string;
  /** While the plan runs its lists are cut short; the last one is whole. */
  status?: PlanStatus;
  /** Who started the run, and why. */
  startedBy?: string;
  startMessage?: string;
  /** As the plan was started, so that a selector finds it before a worker has stored its status. */
  metadata?: Pick<PlanStatus, 'labels' | 'annotations'>;
  /** Lets a reader work out the ids of suspensions that no worker has handled yet. */
  suspensionsSoFar?: number;
  /** The latest entries only: every earlier batch is an event in the workflow's history. */
  audit?: AuditEntry[];
}

export interface AuditEntry {
  at: string;
  /** A verb, or one of the plan's own events. */
  event:
    | 'suspend'
    | 'resume'
    | 'approve'
    | 'override'
    | 'retry'
    | 'skip'
    | 'abort'
    | 'edit'
    | 'started'
    | 'step-began'
    | 'step-ended'
    | 'unit-started'
    | 'unit-ended'
    | 'waiting'
    | 'lapsed'
    | 'soak-broken'
    | 'stalled'
    | 'unstalled'
    | 'cleaned-up'
    | 'halted'
    | 'following'
    | 'due'
    | 'drift'
    | 'noticed'
    | 'proposed'
    | 'ended';
  /** What happened, in the plan's words. */
  detail: string;
  by?: string;
  /** The sender's words. */
  message?: string;
  /** For controls and edits. */
  accepted?: boolean;
  step?: string;
  unit?: string;
  /** edit: which of the signals in the history it answers. */
  requestId?: string;
  /** suspend, resume: the suspensions that it made or lifted. */
  suspensions?: string[];
  /** skip: what it skipped. */
  skipped?: SkippedUnit[];
  /** suspend, override: when it lapses. */
  until?: string;
  /** started, step-began, edit: the windows and freezes that hold from now on. */
  schedule?: Schedule;
  /** noticed: the calendars' events that are in force from now on. */
  calendarFreezes?: Freeze[];
  /** unit-started: the window, approval or override that let it. */
  allowedBy?: string[];
  /** unit-ended, step-ended, ended */
  result?: string;
  /** step-ended: the versions that it led from and to, where it has them. */
  from?: string;
  to?: string;
  /** unit-ended: milliseconds by stage. */
  stages?: Partial<Record<Stage, number>>;
  /** unit-ended: what its commands and Jobs printed. */
  outputs?: Output[];
  /** waiting: the kinds of reason that stand from now on. */
  kinds?: ReasonKind[];
}

/** One line, in the same words for the CLI, the web UI and chat. */
export function describeReason({ kind, message, by, unit }: Omit<Reason, 'since'>): string {
  const subject = unit !== undefined && !message?.includes(unit) ? ` (${unit})` : '';
  return `${kind}${subject}${by === undefined ? '' : ` by ${by}`}${message === undefined ? '' : `: ${message}`}`;
}
