import type { Drain } from '../../plan/model.js';
import { type BudgetFacts, type ClusterView, isFinished, type PodFacts } from '../health/facts.js';
import { budgetsOver } from '../health/workloads.js';

// The API server's rule for evictions under PodDisruptionBudgets. It explains and paces evictions, and never stops one.

export function budgetTitle({ namespace, name }: BudgetFacts): string {
  return `PodDisruptionBudget ${namespace}/${name}`;
}

/** The budgets that the API server consults. A pod that is not running is deleted whatever they say. */
export function budgetsConsulted(view: ClusterView, pod: PodFacts, { disableEviction }: Drain): BudgetFacts[] {
  const isExempt = disableEviction || pod.phase === 'Pending' || isFinished(pod) || pod.deletedAt !== undefined;
  return isExempt ? [] : budgetsOver(view, pod);
}

/** Whether evicting a pod takes one of the budget's allowed disruptions. */
export function spends(pod: PodFacts, budget: BudgetFacts): boolean {
  const isMet = budget.desiredHealthy > 0 && budget.currentHealthy >= budget.desiredHealthy;
  return pod.ready || !(budget.alwaysAllowsUnhealthy || isMet);
}

/** Why the API server will refuse, once `spent` disruptions have gone to other pods. It follows the pod's name. */
export function budgetRefusal(pod: PodFacts, budgets: readonly BudgetFacts[], spent: number): string | undefined {
  const [budget, another] = budgets;
  if (!budget) return undefined;
  if (another) {
    const names = budgets.map(({ name }) => name).join(' and ');
    return `is under more than one PodDisruptionBudget (${names}), and Kubernetes evicts no such pod`;
  }
  if (!spends(pod, budget) || spent < budget.allowed) return undefined;
  if (pod.ready) return `is held by ${budgetTitle(budget)}, which allows no more disruptions`;
  const remedy = 'fix the pod, or set unhealthyPodEvictionPolicy: AlwaysAllow';
  return `is not Ready, and is held by ${budgetTitle(budget)}, which has too few healthy pods (${remedy})`;
}
