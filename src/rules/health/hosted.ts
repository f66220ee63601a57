import type { Health } from '../../plan/model.js';
import type { ClusterView, Owner } from './facts.js';
import { groupOf } from './groups.js';
import { availabilityOf, countReady, isBoundToNode, type Share, sharesOf } from './workloads.js';

/** A workload that had pods on a node when the node was taken. */
export interface Hosted extends Owner {
  /** Its Ready pods then: in the whole cluster, or on this node if it is bound to the node. */
  ready: number;
  /** Its pods on this node. */
  here: number;
  /** The id of its stateful group, if it has one. */
  group?: string;
}

/** The baseline for a node's recovery. What an earlier look recorded is kept, since a drain may have begun since. */
export function hostedOn(view: ClusterView, health: Health, node: string, earlier: Hosted[] = []): Hosted[] {
  if (health.strategy === 'none') return earlier;
  const hosted = new Map(earlier.map((each) => [each.key, each]));
  for (const share of sharesOf(view, health, view.podsOn(node))) {
    const { workload, pods } = share;
    const ready = isBoundToNode(workload) ? countReady(pods) : availabilityOf(view, health, workload).ready;
    const known = hosted.get(workload.key) ?? { ready: 0, here: 0 };
    hosted.set(workload.key, {
      ...workload,
      ready: Math.max(ready, known.ready),
      here: Math.max(pods.length, known.here),
      group: groupIdOf(view, share),
    });
  }
  return [...hosted.values()];
}

export function groupIdOf(view: ClusterView, { pods: [pod] }: Share): string | undefined {
  return pod && groupOf(view, pod)?.id;
}
