import type { NodeStep, ReleaseStep } from '../plan/model.js';
import type { Work } from './follow.js';
import type { Obstacle } from './reasons.js';
import type { Seen } from './status.js';

/** One run of a plan on one cluster. */
export interface RunRef {
  plan: string;
  /** The same across continue-as-new and Reset, and new when a finished plan is started again. */
  run: string;
  context?: string;
  /** The UID of kube-system. */
  cluster: string;
}

/** What a node step pins when it begins. */
export interface NodesPin {
  kind: 'nodes';
  /** The plan's `version`, or its channel's answer. */
  version?: string;
  /** The node set: the step's nodes by UID, packed. Only the plan holds it, and activities query it by `rosterKey`. */
  roster: string;
  rosterKey: string;
  /** The kubelet versions that are to be replaced, a few at most. */
  from?: string;
  /** The size of the node set, with those that are done or ignored. */
  total: number;
  /** system-upgrade-controller's hash, for a step that replaces one of its Plans. */
  doneHash?: string;
  /** The names that the step had before edits, under which it may have left claims. */
  formerNames?: string[];
  /** The nodes that hosted a worker or Temporal. */
  hosts?: string[];
  /** The unit that would probably come first. */
  first?: string;
  /** Remarks for status and history, such as a channel's answer that was ignored. */
  notes: string[];
}

export interface Hop {
  /** As the repository spells it. */
  version: string;
  appVersion?: string;
  digest?: string;
  /** For a unit at the version that is deployed: it applies changed values, corrects drift, or only runs the tests. */
  purpose?: 'values' | 'drift' | 'test';
}

/** What a release step pins when it begins. */
export interface ReleasePin {
  kind: 'release';
  /** The deployed version and revision; absent when the release is to be installed. */
  from?: string;
  fromRevision?: number;
  fromAppVersion?: string;
  /** The deployed version is newer than the step's range allows. */
  isBeyond?: boolean;
  hops: Hop[];
  notes: string[];
  /** For a step that is followed: the keys of the work in `hops`, and what `minimumAge` has seen and holds back. */
  keys?: string[];
  firstSeen?: Record<string, string>;
  held?: string;
}

export type Pin = NodesPin | ReleasePin;

export interface PinReleaseRequest {
  ref: RunRef;
  step: ReleaseStep;
  /** The version of a hop that failed and is to be retried. If it is deployed, it is still to be finished. */
  unfinished?: string;
  /**
   * Given for a step that is followed. `work` is what a reconcile cycle found due; without it, versions and values are.
   */
  following?: { work?: Work | 'none'; firstSeen?: Record<string, string> };
}

export interface NodeRef {
  name: string;
  uid: string;
  isControlPlane?: boolean;
  /** Set once the Node with this UID has been deleted. */
  deleted?: LastSeen;
}

/** What a unit knows of its Node. The claim is deleted with the Node, so the unit's workflow keeps this copy. */
export interface LastSeen {
  /** Whether the unit may have claimed it. */
  isClaimed?: boolean;
  labels?: Record<string, string>;
  /** The boot id before the upgrade. */
  bootId?: string;
  /** The workloads that must recover. Where they are not known, all must. */
  hosted?: { key: string; foreignApi?: string; ready: number; here: number }[];
  /** Set if the upgrade may have begun: when, for which attempt id, and how its command or Job ended. */
  upgrade?: { at: number; ticket: string; hasSucceeded?: boolean; summary?: string };
}

/** Whether a deleted Node must return. Only a worker node that something else deleted before its upgrade need not. */
export function mustComeBack({ deleted, isControlPlane }: NodeRef): boolean {
  return deleted !== undefined && (isControlPlane === true || deleted.upgrade !== undefined || !deleted.isClaimed);
}

/** The type of the non-retryable failure of an activity whose Node has been deleted. Its one detail is a LastSeen. */
export const NODE_DELETED = 'NodeDeleted';

/** What a step's nodes or release were seen to be, once its units had stopped. */
export interface StepResult extends Seen {
  /** Where the cluster falls short of the step, or goes beyond it. */
  caveats: string[];
}

export interface ObserveRequest<T extends NodeStep | ReleaseStep = NodeStep | ReleaseStep> {
  ref: RunRef;
  step: T;
  /** The version to which the step's units led, if it was pinned. */
  target?: string;
  wasBeyond?: true;
  nodes?: { pin: Omit<NodesPin, 'roster'>; skipped: string[] };
  /** A later step takes the same nodes or release further, so being beyond this step's target is no caveat. */
  isSuperseded: boolean;
}

/** The check of the cluster before a unit: health, locks and budgets. */
export interface Precheck {
  /** Why nothing more may start. Empty when the step is only waiting for its own units in flight. */
  obstacles: Obstacle[];
  /** Changes whenever anything else here does. */
  digest: string;
}

export interface NodesPrecheck extends Precheck {
  /** The candidates: nodes that may all start now, together and beside those in flight, in order. */
  offers: NodeRef[];
  /** The node that is first in order, whether or not it is a candidate. */
  next?: string;
  /** Nodes that left the cluster before they started count as done. `pending` leaves out `inFlight` and `excluded`. */
  counts: { done: number; ignored: number; pending: number };
  /** A few of the ignored nodes' names. */
  ignored: string[];
  /** `concurrency` as a number. */
  slots: number;
  /** The cluster is unreachable: only `obstacles` is valid, and every node counts as pending. */
  isBlind?: boolean;
}

interface PrecheckRequest {
  ref: RunRef;
  /** The keys of obstacles that an override lets one unit past. That unit is then the only candidate. */
  waived: string[];
  /** With it, the activity waits, heartbeating, until its answer has another digest. Without, it answers at once. */
  known?: string;
}

export interface NodesPrecheckRequest extends PrecheckRequest {
  step: NodeStep;
  pin: Omit<NodesPin, 'roster'>;
  /** This step's running units, claimed yet or not. They use up slots and budget. */
  inFlight: string[];
  /** Nodes that are deferred, skipped or failed: never candidates. */
  excluded: string[];
  /** Nodes whose units failed and are to be retried. They stay pending even if their Nodes have been deleted. */
  retried?: NodeRef[];
  /** The node that an override names: only it is judged. */
  only?: string;
}

export interface ReleasePrecheckRequest extends PrecheckRequest {
  step: ReleaseStep;
  hop: Hop;
}

interface UnitBase {
  ref: RunRef;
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

export interface NodeUnit extends UnitBase {
  step: NodeStep;
  pin: Omit<NodesPin, 'roster'>;
  node: NodeRef;
}

export interface HopUnit extends UnitBase {
  step: ReleaseStep;
  hop: Hop;
  /** The version that this hop starts from; absent for an install. */
  from?: string;
  /** The revision from which the step began, which must not be pruned. */
  keepRevision?: number;
  /** An earlier unit at this version failed, and its values may have been fixed since. */
  isRetry?: boolean;
}

export type Unit = NodeUnit | HopUnit;

export const STAGES = [
  'starting',
  'before',
  'prepare',
  'cordon',
  'drain',
  'upgrade',
  'verify',
  'uncordon',
  'recover',
  'test',
  'after',
  'rollback',
] as const;
export type Stage = (typeof STAGES)[number];

export interface UnitOutcome {
  /**
   * - gave-back: the gate shut, or the cluster changed, before the upgrade began; it is taken again later.
   * - deferred: its drain timed out; the step goes on with other nodes.
   * - cancelled: it stopped at the first safe point.
   */
  result: 'done' | 'gave-back' | 'deferred' | 'failed' | 'cancelled';
  message?: string;
  /** The node's upgrade has begun and is not verified, so our cordon stays. */
  leftCordoned?: boolean;
  /** The pinned hops no longer fit the release or the repository, so `retry` pins them again. */
  stalePin?: boolean;
  /** Nothing was seen to fail: what became of the work is not known, so nothing is rolled back. */
  isUnknown?: boolean;
  /** Our cordon and claim could not be lifted. The plan goes on trying. */
  needsCleanUp?: boolean;
  /** The unit's node, if its Node was deleted or replaced on the way. */
  node?: NodeRef;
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

export function nodeUnitName(node: string): string {
  return `node/${node}`;
}

export function hopUnitName(release: string, { version, purpose }: Hop): string {
  return `${purpose ?? 'hop'}/${release}@${version}`;
}
