import type { UnclaimRequest } from '../../../activities/nodes/unclaim.js';
import type { NodeStep } from '../../../plan/model.js';
import { type NodeRef, type NodesPin, nodeUnitName, type SlimNodesPin } from '../../../protocol/steps/nodes.js';
import type { ActiveUnit, Failure, PlanState, StepProgress } from '../../plan/state/fields.js';
import type { DriftState } from '../drift-hold.js';

// What the node driver keeps in the plan's state. The names are stored.

export interface NodesProgress extends StepProgress {
  readonly pin?: NodesPin;
  readonly pinned?: NodeStep;
  readonly active: readonly (ActiveUnit & { node?: NodeRef })[];
  readonly failures: readonly NodeFailure[];
  readonly deferred: readonly NodeFailure[];
  /** Nodes that are neither done, running nor set aside. Unknown until the first precheck. */
  pending?: number;
  /** The nodes that `health.ignore` leaves out, with a few of their names. */
  ignored?: { count: number; names: string[] };
  /** Nodes that still carry our claim from an attempt that failed, and wait at the gate again. */
  leftovers?: NodeFailure[];
  /** Nodes to unclaim: they were skipped or cancelled, and still carry our claim. */
  toRelease?: { node: NodeRef; uncordon: boolean; why?: 'skip' }[];
  /** Whether the nodes that are still to come carry our taint. */
  tainted?: boolean;
  /** Nodes whose drains have given way to another's, and that now go alone. */
  alone?: string[];
  /** By node: the pods that would fit nowhere else, of the next node and of those in flight. */
  misfits?: { node: string; message: string }[];
  /** The removed steps whose retried nodes it has taken over. */
  formerNames?: string[];
}

export interface NodeFailure extends Failure {
  node?: NodeRef;
  leftCordoned?: boolean;
  /** Its node is among the plan's `cleanUps`. */
  needsCleanUp?: boolean;
}

export interface NodesState extends DriftState {
  /** Nodes that `skip --ignore` has left cordoned. */
  ignoredNodes?: string[];
  /** Nodes from which our cordon and claim could not be removed yet. */
  cleanUps?: CleanUp[];
}

export type CleanUp = Omit<UnclaimRequest, 'ref'>;

export const MAY_BE_CORDONED = 'may be left cordoned';

/** Every step, as far as it has these fields: an edit may have changed its kind since it left them. */
export function nodeSteps({ steps }: PlanState): readonly NodesProgress[] {
  return steps as readonly NodesProgress[];
}

export function nodeNameOf(unit: string): string {
  return unit.slice(nodeUnitName('').length);
}

export function skippedNodes({ skipped }: StepProgress): string[] {
  return skipped.names.filter((unit) => unit.startsWith(nodeUnitName(''))).map(nodeNameOf);
}

export function withoutNodeSet({ roster, ...rest }: NodesPin): SlimNodesPin {
  return rest;
}
