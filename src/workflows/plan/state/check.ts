import type { CheckedPlan } from '../../../activities/plan.js';
import type { ClusterFields, EstimateFields, PlanState } from './fields.js';

/** Keeps what a check of the plan found. The check of an edit has estimates only for the steps that it changes. */
export function applyCheck(state: PlanState & ClusterFields, { cluster, clusterName, estimates }: CheckedPlan): void {
  state.cluster = cluster;
  state.clusterName = clusterName ?? state.clusterName;
  for (const { name, total } of estimates) {
    const progress: EstimateFields | undefined = state.steps.find((other) => other.name === name);
    if (progress) progress.estimate = total;
  }
}
