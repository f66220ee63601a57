import type { NodeStep } from '../../plan/model.js';
import type { Obstacle } from '../../protocol/reasons.js';
import { drainKey } from './filters.js';
import { type BudgetFacts, type ClusterView, type NodeFacts, type PodFacts, titleOf } from '../health/facts.js';
import { isWaived } from '../health/obstacles.js';
import { budgetsOver, describeAvailability, isIgnored, isIgnoredNode, isStatefulSet } from '../health/workloads.js';
import { availabilityOf, workloadOf } from '../health/workloads.js';

/** An eviction that the API server turned down. */
export interface EvictionRejection {
  /** A digest of what the rejection may have depended on; see `retryKeyOf`. */
  retryKey: string;
  message: string;
  retryAt: number;
}

export interface DrainState {
  node: NodeFacts;
  step: NodeStep;
  leaving: readonly PodFacts[];
  /** By UID: the pods that we have evicted, which the caches may not show yet, and those that we could not. */
  evicted: ReadonlySet<string>;
  rejections: ReadonlyMap<string, EvictionRejection>;
  waived: readonly string[];
  now: number;
}

export interface Round {
  /**
   * Groups run in parallel. Evictions under one PodDisruptionBudget share a group, because in parallel they conflict.
   */
  evictionGroups: PodFacts[][];
  obstacles: Obstacle[];
}

/** Which pods may go now, and what keeps the others. */
export function nextRound(view: ClusterView, state: DrainState): Round {
  const evictionGroups = new Map<string, PodFacts[]>();
  const going = new Set(state.evicted);
  const obstacles: Obstacle[] = [];
  for (const pod of state.leaving) {
    if (pod.deletedAt !== undefined && pod.deletedAt < state.now) obstacles.push(blocked(pod, 'is still terminating'));
    if (pod.deletedAt !== undefined || going.has(pod.uid)) continue;
    const budgets = budgetsOver(view, pod);
    const name = budgets[0] ? `${pod.namespace}/${budgets[0].name}` : pod.uid;
    const evictionGroup = evictionGroups.get(name) ?? [];
    const obstacle =
      (budgets.length > 0
        ? budgetObstacle(pod, budgets, evictionGroup, state)
        : implicitBudgetObstacle(view, pod, going, state)) ?? rejectionObstacle(view, pod, state);
    if (obstacle === undefined) {
      evictionGroups.set(name, [...evictionGroup, pod]);
      going.add(pod.uid);
    } else {
      obstacles.push(blocked(pod, obstacle));
    }
  }
  return { evictionGroups: [...evictionGroups.values()], obstacles };
}

export function blocked(pod: PodFacts, obstacle: string): Obstacle {
  return { kind: 'drain', key: drainKey(pod), message: `Pod ${pod.namespace}/${pod.name} ${obstacle}` };
}

/** A rejected eviction is retried as soon as this key changes. */
export function retryKeyOf(view: ClusterView, pod: PodFacts): string {
  return [pod.ready, pod.phase, ...budgetsOver(view, pod).map((budget) => budget.resourceVersion)].join();
}

function rejectionObstacle(view: ClusterView, pod: PodFacts, { rejections, now }: DrainState): string | undefined {
  const rejection = rejections.get(pod.uid);
  if (!rejection || now >= rejection.retryAt || rejection.retryKey !== retryKeyOf(view, pod)) return undefined;
  const [budget] = budgetsOver(view, pod);
  const under = budget ? ` under PodDisruptionBudget ${budget.namespace}/${budget.name}` : '';
  return `could not be evicted${under}: ${rejection.message}`;
}

function budgetObstacle(
  pod: PodFacts,
  budgets: BudgetFacts[],
  evictionGroup: PodFacts[],
  state: DrainState,
): string | undefined {
  const [budget, another] = budgets;
  // Whether a pod that is not Ready may go is the API server's to say.
  if (!budget || !pod.ready || state.step.nodes.drain.disableEviction) return undefined;
  if (another) {
    const names = budgets.map(({ name }) => name).join(' and ');
    return `is under more than one PodDisruptionBudget (${names}), and Kubernetes evicts no such pod`;
  }
  if (evictionGroup.filter((each) => each.ready).length < budget.allowed) return undefined;
  return `is held by PodDisruptionBudget ${budget.namespace}/${budget.name}, which allows no more disruptions`;
}

/** A workload with several replicas and no PodDisruptionBudget is treated as if it had one. */
function implicitBudgetObstacle(
  view: ClusterView,
  pod: PodFacts,
  going: Set<string>,
  state: DrainState,
): string | undefined {
  const { health } = state.step;
  const workload = health.strategy !== 'none' && pod.ready ? workloadOf(view, pod) : undefined;
  if (!workload || isIgnored(health, workload.key)) return undefined;
  const { key } = workload;
  const standing = availabilityOf(view, health, workload);
  const baseline = state.node.claim?.hosted.find((each) => each.key === key)?.ready ?? 0;
  // An operator's workload seems to shrink while it has yet to replace an evicted pod.
  const desired = workload.foreignApi ? Math.max(standing.desired, baseline) : standing.desired;
  if (desired < 2) return undefined;
  const isOverridden = isWaived({ kind: 'health', key: `health:${key}` }, state.waived);
  if (isStatefulSet(workload)) {
    const ready = standing.ready - standing.pods.flat().filter((each) => each.ready && going.has(each.uid)).length;
    if (ready >= (isOverridden ? Math.min(baseline, desired) : desired)) return undefined;
    return `waits, as members go one at a time, for ${describeAvailability(key, { ...standing, ready, desired })}`;
  }
  const mustStay = (other: PodFacts): boolean =>
    other.ready && other.uid !== pod.uid && !going.has(other.uid) && willStay(view, other, state);
  if (isOverridden || standing.pods.some((group) => group.some(mustStay))) return undefined;
  return `waits until ${titleOf(key)} has another Ready pod`;
}

/**
 * Whether a pod will stay while we evict its sibling. Of two drains, only the one that is earlier in the drain order
 * counts on the other's pods, so that they never evict both.
 */
function willStay(view: ClusterView, pod: PodFacts, { node, step }: DrainState): boolean {
  if (pod.node === node.name) return true;
  if (pod.node === undefined || isIgnoredNode(step.health, pod.node)) return false;
  const claim = view.node(pod.node)?.claim;
  if (!claim || claim.upgrade?.verified) return true;
  return !claim.upgrade && claim.turn !== undefined && claim.turn > (node.claim?.turn ?? Infinity);
}
