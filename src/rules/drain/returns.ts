import type { ClusterView, PodFacts } from '../health/facts.js';
import { workloadOf } from '../health/workloads.js';

/** The most pods that one drain evicts of those that arrive after it has begun, whatever they belong to. */
const MAX_ARRIVALS_EVICTED = 10;
/** A scheduler may place a pod or two before it has seen the cordon. */
const MAX_SCHEDULER_RACES = 2;

/** A drain's record of its evictions, by which it stops fighting a controller that puts pods back on the node. */
export class Returns {
  /** By UID. */
  private readonly original: ReadonlySet<string>;
  /** The controller of each pod whose eviction was sent, by the pod's UID. */
  private readonly asked = new Map<string, string>();
  private readonly mayReturn = new Set<string>();

  constructor(original: readonly PodFacts[]) {
    this.original = new Set(original.map(({ uid }) => uid));
  }

  noteEviction(view: ClusterView, pod: PodFacts): void {
    const controller = controllerOf(view, pod);
    this.asked.set(pod.uid, controller);
    if (pod.ignoresCordon && pod.owner) this.mayReturn.add(controller);
  }

  /** Whether a pod has come back after an eviction, and so stays. */
  hasReturned(view: ClusterView, pod: PodFacts): boolean {
    if (this.original.has(pod.uid) || this.asked.has(pod.uid) || pod.deletedAt !== undefined) return false;
    const controller = controllerOf(view, pod);
    const arrivals = [...this.asked].filter(([uid]) => !this.original.has(uid));
    if (arrivals.length >= MAX_ARRIVALS_EVICTED) return true;
    if (pod.ignoresCordon) return [...this.asked.values()].includes(controller);
    return arrivals.filter(([, other]) => other === controller).length >= MAX_SCHEDULER_RACES;
  }

  /** Whether a replacement may be on its way to the node, beside those that have `returned`. */
  expectsMore(view: ClusterView, returned: readonly PodFacts[]): boolean {
    const back = new Set(returned.map((pod) => controllerOf(view, pod)));
    return [...this.mayReturn].some((controller) => !back.has(controller));
  }
}

/** Something may also recreate a pod that names no owner. */
function controllerOf(view: ClusterView, pod: PodFacts): string {
  return workloadOf(view, pod)?.key ?? pod.owner?.key ?? JSON.stringify([pod.namespace, pod.container, pod.labels]);
}
