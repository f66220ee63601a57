export const PLAN_WORKFLOW = 'upgradePlan';
export const DEFAULT_TASK_QUEUE = 'tidegate';
export const PHASE_ATTRIBUTE = 'TidegatePhase';

/** Holds the suspensions of every plan in the namespace, as the signals in its history. */
export const GLOBAL_SUSPENSION_ID = 'suspend/all';

export function planWorkflowId(plan: string): string {
  return `plan/${plan}`;
}

// A unit's id names what it works on and nothing else, so that Temporal refuses a second unit on the same thing.

export function nodeWorkflowId(cluster: string, node: string): string {
  return `node/${cluster}/${node}`;
}

export function releaseWorkflowId(cluster: string, release: { namespace: string; name: string }): string {
  return `release/${cluster}/${release.namespace}/${release.name}`;
}
