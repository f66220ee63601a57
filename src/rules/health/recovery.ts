import type { Health } from '../../plan/model.js';
import type { Obstacle } from '../../protocol/reasons.js';
import { notReady } from './cluster.js';
import { type ClusterView, type NodeFacts, titleOf } from './facts.js';
import type { Hosted } from './hosted.js';
import { unhealthy } from './obstacles.js';
import { describeAvailability, isBoundToNode, isListed, isSameOwner, sharesOf, availabilityOf } from './workloads.js';

/** After a node: it is Ready, and each workload that it hosted is back to its earlier availability. */
export function unrecovered(view: ClusterView, health: Health, node: NodeFacts): Obstacle[] {
  if (health.strategy === 'none') return [];
  const hosted = (node.claim?.hosted ?? []).filter((each) => each.ready > 0 && !isListed(view, health.ignore, each));
  const workloads = hosted.flatMap((each) => {
    const lack = isBoundToNode(each) ? shortfallOnNode(view, node, each) : shortfallInCluster(view, health, each);
    return lack === undefined ? [] : [unhealthy(each.key, lack)];
  });
  return node.ready || node.deleting ? workloads : [notReady(node), ...workloads];
}

/** The pods of a deleted Node read as Ready until the garbage collector removes them, a minute later. */
export function strandedOn(view: ClusterView, health: Health, node: string): Obstacle[] {
  if (health.strategy === 'none') return [];
  return sharesOf(view, health, view.podsOn(node))
    .filter(({ workload }) => !isBoundToNode(workload))
    .map(({ workload: { key } }) => unhealthy(key, `${titleOf(key)}: still has a pod on the deleted node ${node}`));
}

/** For a deleted Node whose workloads were not recorded: any that is short of pods may be one of them. */
export function possiblyHosted(view: ClusterView): Hosted[] {
  return view
    .shortWorkloads()
    .filter((workload) => !(workload.owner && workload.key.startsWith('ReplicaSet/')) && !isBoundToNode(workload))
    .map(({ key, desired }) => ({ key, ready: desired, here: 0 }));
}

function shortfallInCluster(view: ClusterView, health: Health, hosted: Hosted): string | undefined {
  const standing = availabilityOf(view, health, hosted);
  // Pods alone cannot tell an operator that wants fewer from one that has yet to replace what we evicted.
  const isKnown = !hosted.foreignApi || standing.pods.length > 1;
  const desired = isKnown
    ? standing.desired
    : (view.foreignOwner(hosted)?.replicas ?? Math.max(standing.desired, hosted.ready));
  const wanted = Math.min(hosted.ready, desired);
  if (standing.ready < wanted) return describeAvailability(hosted.key, { ...standing, desired });
  const workload = hosted.foreignApi ? undefined : view.workload(hosted.key);
  if (!workload?.hasMinReady || workload.available >= wanted) return undefined;
  return `${titleOf(hosted.key)}: ${workload.available} of ${workload.desired} available`;
}

function shortfallOnNode(view: ClusterView, node: NodeFacts, { key, foreignApi }: Hosted): string | undefined {
  const pods = view.podsOn(node.name).filter((pod) => isSameOwner(pod, key));
  if (pods.some((pod) => pod.ready) || node.deleting) return undefined;
  const [pod] = pods;
  if (pod) return `${titleOf(key)}: not Ready on ${node.name} (${pod.name} ${pod.trouble})`;
  if (key.startsWith('DaemonSet/') && !foreignApi && !isStillWanted(view, key)) return undefined;
  return `${titleOf(key)}: no pod on ${node.name}`;
}

/** A DaemonSet may be gone, or may select the node no more: then it has all the pods that it wants elsewhere. */
function isStillWanted(view: ClusterView, key: string): boolean {
  const daemonSet = view.workload(key);
  if (!daemonSet) return false;
  return daemonSet.isStale || view.podsOwnedBy(key).filter((pod) => pod.node).length < daemonSet.desired;
}
