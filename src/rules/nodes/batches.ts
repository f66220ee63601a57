import type { Obstacle } from '../../protocol/reasons.js';
import type { ClusterView, NodeFacts } from '../health/facts.js';
import type { Hosts } from './order.js';
import type { Rollout } from './progress.js';
import { precheckOf } from './precheck.js';

export interface Simulation {
  /** Nodes that go together, in order. */
  batches: NodeFacts[][];
  /** What would hold the step if the cluster stayed as it is. The batches from there on assume that it has passed. */
  obstacles: Obstacle[];
}

/** Runs the precheck repeatedly, each time assuming that its candidates are done. */
export function simulateBatches(
  view: ClusterView,
  rollout: Rollout,
  { pending, hosts, now }: { pending: readonly NodeFacts[]; hosts: Hosts; now: number },
): Simulation {
  const left = new Map(pending.map((node) => [node.name, node]));
  const nodeSet = new Set(pending.map((node) => node.tag));
  const situation = { nodeSet, hosts, inFlight: [], excluded: [], waived: [], failingChecks: [], now };
  const unavailableNodes = (): NodeFacts[] =>
    view
      .unavailableNodes()
      .map((node) => (nodeSet.has(node.tag) && !left.has(node.name) ? unclaimed(node) : node))
      .filter((node) => node.claim || node.cordoned || !node.ready);
  let seen: ClusterView = { ...view, nodes: () => [...left.values()], unavailableNodes };
  let obstacles: Obstacle[] | undefined;
  const batches: NodeFacts[][] = [];
  while (left.size > 0) {
    const precheck = precheckOf(seen, rollout, situation);
    if (precheck.offers.length === 0 && !obstacles) {
      obstacles = precheck.obstacles;
      seen = allHealthy(seen);
      continue;
    }
    const names = precheck.offers.length > 0 ? precheck.offers.map(({ name }) => name) : [precheck.next ?? ''];
    const batch = names.flatMap((name) => left.get(name) ?? []);
    if (batch.length === 0) break;
    for (const { name } of batch) left.delete(name);
    batches.push(batch);
  }
  return { batches, obstacles: obstacles ?? [] };
}

/** A node once its unit has ended. A cordon that was there before stays. */
export function unclaimed(node: NodeFacts): NodeFacts {
  return { ...node, ready: true, cordoned: node.cordoned && !node.claim?.cordoned, claim: undefined };
}

/** The view with every node in service, and no workload short of pods. */
function allHealthy(view: ClusterView): ClusterView {
  return {
    ...view,
    nodes: () => view.nodes().map(unclaimed),
    unavailableNodes: () => [],
    shortWorkloads: () => [],
    workload(key) {
      const workload = view.workload(key);
      return workload && { ...workload, desired: 0 };
    },
  };
}
