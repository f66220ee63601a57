import type { NodeStep } from '../../plan/model.js';
import { type ClusterView, type NodeFacts, type PodFacts, titleOf } from '../health/facts.js';
import { groupAvailability, type GroupAvailability, groupOf } from '../health/groups.js';
import { isWaived } from '../health/obstacles.js';
import { availabilityOf, budgetsOver, describeAvailability, isIgnoredNode, isListed } from '../health/workloads.js';
import { workloadOf } from '../health/workloads.js';

export interface DrainSubject {
  node: NodeFacts;
  step: NodeStep;
  waived: readonly string[];
}

/** A workload with several replicas and no PodDisruptionBudget is treated as if it had one. */
export interface ImplicitBudget extends GroupAvailability {
  id: string;
  /** A stateful group loses one member at a time. Any other workload keeps one pod Ready. */
  isStateful: boolean;
  isOverridden: boolean;
}

export function implicitBudgetOf(view: ClusterView, pod: PodFacts, subject: DrainSubject): ImplicitBudget | undefined {
  const { health, nodes } = subject.step;
  const workload = health.strategy !== 'none' && pod.ready ? workloadOf(view, pod) : undefined;
  if (!workload || budgetsOver(view, pod).length > 0) return undefined;
  if (isListed(view, [...health.ignore, ...(nodes.drain.evictTogether ?? [])], workload)) return undefined;
  const group = groupOf(view, pod);
  const standing = group
    ? groupAvailability(view, health, group, subject.node.claim?.hosted)
    : { ...availabilityOf(view, health, workload), key: workload.key, baseline: 0 };
  const isOverridden = isWaived({ kind: 'health', key: `health:${standing.key}` }, subject.waived);
  if (standing.desired < 2 || (isOverridden && !group)) return undefined;
  return { ...standing, id: group?.id ?? workload.key, isStateful: group !== undefined, isOverridden };
}

/** What a pod waits for, given the pods that are `going` already. It follows the pod's name. */
export function implicitBudgetHold(
  view: ClusterView,
  pod: PodFacts,
  going: ReadonlySet<string>,
  subject: DrainSubject,
): string | undefined {
  const budget = implicitBudgetOf(view, pod, subject);
  if (!budget) return undefined;
  const { key, pods, desired, baseline } = budget;
  if (budget.isStateful) {
    const ready = budget.ready - pods.flat().filter((each) => each.ready && going.has(each.uid)).length;
    if (ready >= (budget.isOverridden ? Math.min(baseline, desired) : desired)) return undefined;
    return `waits, as members go one at a time, for ${describeAvailability(key, { ...budget, ready })}`;
  }
  const mustStay = (other: PodFacts): boolean =>
    other.ready && other.uid !== pod.uid && !going.has(other.uid) && willStay(view, other, subject);
  return pods.some((group) => group.some(mustStay)) ? undefined : `waits until ${titleOf(key)} has another Ready pod`;
}

/**
 * Whether a pod will stay while we evict its sibling. Of two drains, only the one that is earlier in the drain order
 * counts on the other's pods, so that they never evict both.
 */
function willStay(view: ClusterView, pod: PodFacts, { node, step }: DrainSubject): boolean {
  if (pod.node === node.name) return true;
  if (pod.node === undefined || isIgnoredNode(step.health, pod.node)) return false;
  const claim = view.node(pod.node)?.claim;
  if (!claim || claim.upgrade?.verified) return true;
  return !claim.upgrade && claim.turn !== undefined && claim.turn > (node.claim?.turn ?? Infinity);
}
