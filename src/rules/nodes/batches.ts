import type { Obstacle } from '../../protocol/reasons.js';
import type { ClusterView, NodeFacts } from '../health/facts.js';
import type { Hosts } from './order.js';
import type { Rollout } from './progress.js';
import { surveyOf } from './precheck.js';

export interface Rehearsal {
  /** Nodes that go together, in order. */
  batches: NodeFacts[][];
  /** What would hold the step if the cluster stayed as it is. The batches from there on assume that it has passed. */
  obstacles: Obstacle[];
}

/** Asks the gate's own survey again and again, each time taking the nodes that it offers to be done. */
export function rehearse(
  view: ClusterView,
  rollout: Rollout,
  { pending, hosts, now }: { pending: readonly NodeFacts[]; hosts: Hosts; now: number },
): Rehearsal {
  const left = new Map(pending.map((node) => [node.name, node]));
  const roster = new Set(pending.map((node) => node.tag));
  const situation = { roster, hosts, inFlight: [], excluded: [], waived: [], failingChecks: [], now };
  const unavailableNodes = (): NodeFacts[] =>
    view
      .unavailableNodes()
      .map((node) => (roster.has(node.tag) && !left.has(node.name) ? released(node) : node))
      .filter((node) => node.claim || node.cordoned || !node.ready);
  let seen: ClusterView = { ...view, nodes: () => [...left.values()], unavailableNodes };
  let obstacles: Obstacle[] | undefined;
  const batches: NodeFacts[][] = [];
  while (left.size > 0) {
    const survey = surveyOf(seen, rollout, situation);
    if (survey.offers.length === 0 && !obstacles) {
      obstacles = survey.obstacles;
      seen = mended(seen);
      continue;
    }
    const names = survey.offers.length > 0 ? survey.offers.map(({ name }) => name) : [survey.next ?? ''];
    const batch = names.flatMap((name) => left.get(name) ?? []);
    if (batch.length === 0) break;
    for (const { name } of batch) left.delete(name);
    batches.push(batch);
  }
  return { batches, obstacles: obstacles ?? [] };
}

/** A node once its unit has ended. A cordon that was there before stays. */
export function released(node: NodeFacts): NodeFacts {
  return { ...node, ready: true, cordoned: node.cordoned && !node.claim?.cordoned, claim: undefined };
}

/** Every node is in service, and no workload wants more pods than it has. */
function mended(view: ClusterView): ClusterView {
  return {
    ...view,
    nodes: () => view.nodes().map(released),
    unavailableNodes: () => [],
    shortWorkloads: () => [],
    workload(key) {
      const workload = view.workload(key);
      return workload && { ...workload, desired: 0 };
    },
  };
}
