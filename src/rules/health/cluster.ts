import type { Health, Release } from '../../plan/model.js';
import { keyOf } from '../../plan/object-ref.js';
import type { Obstacle } from '../../protocol/reasons.js';
import { type ClusterView, isFinished, type NodeFacts, titleOf, type WorkloadFacts } from './facts.js';
import { unhealthy } from './obstacles.js';
import { describeAvailability, isIgnored, isIgnoredNode, availabilityOf } from './workloads.js';

export interface Allowances {
  /** The node whose recovery is being judged. Its own unit does not excuse what is unhealthy. */
  recovering?: string;
  /** The releases of a hop, which is not held by their own ill health. */
  releases?: string[];
}

/** A release step's releases, as their workloads name them. */
export function releasesOf({ namespace, name, via }: Release): string[] {
  const keys = [{ namespace, name }, ...(via?.alsoUpgrades ?? [])].map(keyOf);
  return via?.argocd ? [applicationKey(via.argocd.application), ...keys] : keys;
}

export function applicationKey(name: string): string {
  return `Application ${name}`;
}

/** What the `cluster` strategy adds: every node and workload is whole, apart from what units in flight explain. */
export function clusterTroubles(view: ClusterView, health: Health, allowances: Allowances = {}): Obstacle[] {
  if (health.strategy !== 'cluster') return [];
  const nodes = view.unavailableNodes().filter((node) => !isIgnoredNode(health, node.name));
  const isInFlight = (node: NodeFacts): boolean => !!node.claim && node.name !== allowances.recovering;
  const inFlight = nodes.filter(isInFlight);
  const displaced = new Map<string, number>();
  for (const { key, here } of inFlight.flatMap((node) => node.claim?.hosted ?? [])) {
    displaced.set(key, (displaced.get(key) ?? 0) + here);
  }
  const workloads = view
    .shortWorkloads()
    .filter((workload) => !workload.owner?.key.startsWith('Deployment/'))
    .filter((workload) => workload.release === undefined || !allowances.releases?.includes(workload.release))
    .filter(({ key, owner }) => !isIgnored(health, key) && !(owner && isIgnored(health, owner.key)));
  return [
    ...nodes.filter((node) => !isInFlight(node) && !node.deleting).flatMap(nodeTroubles),
    ...workloads.flatMap((workload) => {
      const explained = workload.key.startsWith('DaemonSet/')
        ? inFlight.length
        : (displaced.get(workload.key) ?? displaced.get(workload.owner?.key ?? '') ?? 0);
      return workloadTroubles(view, health, workload, explained);
    }),
  ];
}

/** For a step that affects everything, such as a control plane's. */
export function ofWholeCluster(health: Health): Health {
  return health.strategy === 'affected' ? { ...health, strategy: 'cluster' } : health;
}

export function notReady(node: NodeFacts): Obstacle {
  return unhealthy(`Node/${node.name}`, `Node ${node.name} is not Ready`);
}

function nodeTroubles(node: NodeFacts): Obstacle[] {
  if (!node.ready) return [notReady(node)];
  return node.cordoned ? [unhealthy(`Node/${node.name}`, `Node ${node.name} is cordoned`)] : [];
}

function workloadTroubles(view: ClusterView, health: Health, workload: WorkloadFacts, explained: number): Obstacle[] {
  const { key, desired, available } = workload;
  if (workload.isStale) return [unhealthy(key, `${titleOf(key)} has a change that its controller has not seen yet`)];
  if (desired - available <= explained) return [];
  const standing = availabilityOf(view, health, { key });
  const unreadyOnIgnoredNodes = standing.pods
    .flat()
    .filter((pod) => !pod.ready && !isFinished(pod) && isIgnoredNode(health, pod.node ?? pod.pinnedTo)).length;
  if (desired - available <= explained + Math.min(unreadyOnIgnoredNodes, desired - standing.desired)) return [];
  const isOnlyUnavailable = standing.ready >= standing.desired;
  const message = `${titleOf(key)}: ${available} of ${desired} available`;
  return [unhealthy(key, isOnlyUnavailable ? message : describeAvailability(key, standing))];
}
