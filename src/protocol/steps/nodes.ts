import type { NodeStep } from '../../plan/model.js';
import { defineQuery } from '../define.js';
import type { Pin, Precheck, PrecheckRequest, ResultRequest, Unit, UnitOutcome } from '../units.js';

/** What a node step pins when it begins. */
export interface NodesPin extends Pin {
  kind: 'nodes';
  /** The plan's `version`, or its channel's answer. */
  version?: string;
  /** The node set: the step's nodes by UID, packed. Only the plan holds it, and activities query it by `rosterKey`. */
  roster: string;
  rosterKey: string;
  /** The kubelet versions that are to be replaced, a few at most. */
  from?: string;
  /** The selected nodes: those of the node set, done and ignored ones too, and those that `when` has left out. */
  total: number;
  /** system-upgrade-controller's hash, for a step that replaces one of its Plans. */
  doneHash?: string;
  /** The names that the step had before edits, under which it may have left claims. */
  formerNames?: string[];
  /** For a step with `when` that following has reopened: what tells this round of work from earlier ones. */
  round?: string;
  /** The nodes that hosted a worker or Temporal. */
  hosts?: string[];
  /** For a step that moves the control plane: the selectors of Karpenter's nodes, whose drift it holds. */
  karpenter?: string[];
  /** The unit that would probably come first. */
  first?: string;
}

export interface NodeRef {
  name: string;
  uid: string;
  isControlPlane?: boolean;
  /** Its kubelet's version when its unit began. */
  from?: string;
  /** The node whose place it has taken. */
  replaces?: string;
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
  hosted?: { key: string; foreignApi?: string; ready: number; here: number; group?: string }[];
  /** For a node that is being replaced: what will count as its successor. */
  succession?: Succession;
  /** Set if the upgrade may have begun: when, for which attempt id, and how its command or Job ended. */
  upgrade?: { at: number; ticket: string; hasSucceeded?: boolean; summary?: string };
}

/** What a node must be to take another's place. */
export interface Succession {
  /** It must be new: created after this instant of the API server's clock, or at it and not among these tags. */
  after: number;
  known: string[];
  /** The run that took that instant. */
  run: string;
  selector: string;
  /** The step's version, and the same if it is the kubelet's. */
  target: string;
  version?: string;
  isControlPlane: boolean;
  /** Karpenter launches no machine for pods that fit elsewhere. */
  isOptional?: boolean;
}

export interface Drained extends LastSeen {
  /** What the drain had to leave on the node. */
  remarks?: string[];
}

/** The name of the node that a unit is about, which stays the old one's after a replacement. */
export function originalNameOf({ name, replaces }: NodeRef): string {
  return replaces ?? name;
}

/** Whether a deleted Node must return, or be replaced. Only a worker that something else deleted before its upgrade need not. */
export function mustComeBack({ deleted, isControlPlane }: NodeRef): boolean {
  if (!deleted) return false;
  return isControlPlane === true || (deleted.upgrade ?? deleted.succession) !== undefined || !deleted.isClaimed;
}

/** The type of the non-retryable failure of an activity whose Node has been deleted. Its one detail is a LastSeen. */
export const NODE_DELETED = 'NodeDeleted';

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
  /** The pods of `next` that would fit on no other node, in words. */
  misfits?: string;
  /** The cluster is unreachable: only `obstacles` is valid, and every node counts as pending. */
  isBlind?: boolean;
}

export interface NodesPrecheckRequest extends PrecheckRequest<NodeStep> {
  pin: SlimNodesPin;
  /** This step's running units, claimed yet or not. They use up slots and budget. */
  inFlight: string[];
  /** Nodes that are deferred, skipped or failed: never candidates. */
  excluded: string[];
  /** Nodes whose units failed and are to be retried. They stay pending even if their Nodes have been deleted. */
  retried?: NodeRef[];
  /** Nodes that must go last and alone, as our own hosts do. */
  alone?: string[];
  /** The node that an override names: only it is judged. */
  only?: string;
}

export interface NodeUnit extends Unit<NodeStep> {
  pin: SlimNodesPin;
  node: NodeRef;
  /** An earlier unit of this node gave way to another drain. */
  hasYielded?: boolean;
}

export function nodeUnitName(node: string): string {
  return `node/${node}`;
}

export function nodeWorkflowId(cluster: string, node: string): string {
  return `node/${cluster}/${node}`;
}

/** A node's pin as activities get it: they query the node set, which is large. */
export type SlimNodesPin = Omit<NodesPin, 'roster'>;

export interface NodeOutcome extends UnitOutcome {
  /** The node's upgrade has begun and is not verified, so our cordon stays. */
  leftCordoned?: boolean;
  /** Our cordon and claim could not be removed. The plan keeps trying. */
  needsCleanUp?: boolean;
  /** What its drain had to leave on the node. */
  remarks?: string[];
  /** It was requeued because its drain and another waited for each other. */
  goesAlone?: boolean;
  /** The unit's node, if its Node was deleted or replaced on the way. */
  node?: NodeRef;
}

export interface NodesResultRequest extends ResultRequest<NodeStep> {
  nodes?: { pin: SlimNodesPin; skipped: string[] };
}

/** The node set of the pin with this `rosterKey`. */
export const nodeSetQuery = defineQuery<string | undefined, [key: string]>('roster');
