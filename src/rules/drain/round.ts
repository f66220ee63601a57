import type { Obstacle } from '../../protocol/reasons.js';
import type { BudgetFacts, ClusterView, PodFacts } from '../health/facts.js';
import { budgetsOver } from '../health/workloads.js';
import { budgetRefusal, budgetsConsulted, budgetTitle, spends } from './budgets.js';
import { awaitedBy, drainKey, podTitle } from './filters.js';
import { type DrainSubject, implicitBudgetHold } from './implicit-budget.js';

/** How long after its grace period a pod is reported. A kubelet takes a moment to stop and delete it. */
const OVERDUE_AFTER_MS = 10_000;

/** An eviction that the API server turned down. */
export interface EvictionRejection {
  /** A digest of what the rejection may have depended on; see `retryKeyOf`. */
  retryKey: string;
  message: string;
  /** It is a PodDisruptionBudget's, and not a webhook's or a namespace's. */
  isBudgets?: boolean;
  retryAt: number;
}

export interface DrainState extends DrainSubject {
  leaving: readonly PodFacts[];
  /** By UID: the pods that we have evicted, which the caches may not show yet, and those that we could not. */
  evicted: ReadonlySet<string>;
  rejections: ReadonlyMap<string, EvictionRejection>;
  now: number;
}

export interface Round {
  /**
   * Groups run in parallel. Evictions under one PodDisruptionBudget share a group, because in parallel they conflict.
   */
  evictionGroups: PodFacts[][];
  obstacles: Obstacle[];
}

/**
 * Which evictions to send now, and what keeps pods on the node. One that a budget will refuse is sent all the same: to
 * an operator with a webhook on evictions, it is the signal to move the pod.
 */
export function nextRound(view: ClusterView, state: DrainState): Round {
  const awaited = awaitedPods(state);
  // Nothing else is evicted meanwhile, since those that cannot move would be down for the whole wait.
  if (awaited.length > 0) return { evictionGroups: [], obstacles: awaited };
  const groups = new Map<string, { pods: PodFacts[]; spent: number }>();
  const going = new Set(state.evicted);
  const obstacles = state.leaving
    .filter(({ deletedAt = Infinity }) => state.now > deletedAt + OVERDUE_AFTER_MS)
    .map((pod) => blocked(pod, 'is still terminating'));
  for (const pod of state.leaving.filter((each) => each.deletedAt === undefined && !state.evicted.has(each.uid))) {
    const hold = implicitBudgetHold(view, pod, going, state);
    if (hold) {
      obstacles.push(blocked(pod, hold));
      continue;
    }
    const budgets = budgetsConsulted(view, pod, state.step.nodes.drain);
    const [budget] = budgets;
    const name = budget ? budgetTitle(budget) : pod.uid;
    const group = groups.get(name) ?? { pods: [], spent: 0 };
    groups.set(name, group);
    const { isDue, obstacle } = judgeEviction(view, pod, { budgets, spent: group.spent }, state);
    if (isDue) group.pods.push(pod);
    if (obstacle !== undefined) {
      obstacles.push(blocked(pod, obstacle));
      continue;
    }
    going.add(pod.uid);
    if (budget && spends(pod, budget)) group.spent += 1;
  }
  return { evictionGroups: [...groups.values()].flatMap(({ pods }) => (pods.length > 0 ? [pods] : [])), obstacles };
}

export function blocked(pod: PodFacts, obstacle: string): Obstacle {
  return { kind: 'drain', key: drainKey(pod), message: `${podTitle(pod)} ${obstacle}` };
}

/** A rejected eviction is retried as soon as this key changes, unless its budget still allows none. */
export function retryKeyOf(view: ClusterView, pod: PodFacts): string {
  return [pod.ready, pod.phase, ...budgetsOver(view, pod).map((budget) => budget.resourceVersion)].join();
}

function awaitedPods({ leaving, step, now }: DrainState): Obstacle[] {
  return leaving.flatMap((pod) => {
    const cause = awaitedBy(pod, step.nodes.drain, now);
    return cause ? [blocked(pod, `is left to finish (${cause})`)] : [];
  });
}

function judgeEviction(
  view: ClusterView,
  pod: PodFacts,
  { budgets, spent }: { budgets: BudgetFacts[]; spent: number },
  { rejections, now }: DrainState,
): { isDue: boolean; obstacle?: string } {
  const refusal = budgetRefusal(pod, budgets, spent);
  const rejection = rejections.get(pod.uid);
  if (!rejection) return { isDue: true, obstacle: refusal };
  const isDue = now >= rejection.retryAt || (!refusal && rejection.retryKey !== retryKeyOf(view, pod));
  if (refusal) {
    return { isDue, obstacle: rejection.isBudgets ? refusal : `${refusal}; the answer was: ${rejection.message}` };
  }
  const under = budgets[0] ? ` under ${budgetTitle(budgets[0])}` : '';
  return { isDue, obstacle: isDue ? undefined : `could not be evicted${under}: ${rejection.message}` };
}
