import type { Health } from '../../plan/model.js';
import type { Obstacle } from '../../protocol/reasons.js';
import { type ClusterView, type PodFacts, titleOf } from './facts.js';
import { unhealthy } from './obstacles.js';
import { budgetsOver, countReady, describeAvailability, isBoundToNode, isStatefulSet } from './workloads.js';
import { type Share, sharesOf, availabilityOf } from './workloads.js';

/** An obstacle to one node. */
export interface NodeObstacle extends Obstacle {
  /** Only the step's own running units cause it, so it will pass, and is nobody's concern. */
  isOwn?: boolean;
  /** The workload that causes it. */
  workload?: Share['workload'];
}

/** A node in flight, and how many members of some StatefulSet it hosts or hosted. */
export interface DisruptedMembers {
  node: string;
  members: number;
  isOwn: boolean;
}

/** Before a node: what its pods' workloads could not bear. `disruptedMembersOf` tells where a StatefulSet is disrupted already. */
export function affectedHolds(
  view: ClusterView,
  health: Health,
  pods: readonly PodFacts[],
  disruptedMembersOf: (key: string) => readonly DisruptedMembers[],
): NodeObstacle[] {
  if (health.strategy === 'none') return [];
  return sharesOf(view, health, pods)
    .filter(({ workload }) => !isBoundToNode(workload))
    .flatMap((share) => {
      const holds = isStatefulSet(share.workload)
        ? statefulHolds(view, health, share, disruptedMembersOf(share.workload.key))
        : lastPodHolds(view, health, share);
      return holds.map((hold) => ({ ...hold, workload: share.workload }));
    });
}

function lastPodHolds(view: ClusterView, health: Health, { workload, pods }: Share): NodeObstacle[] {
  const readyHere = countReady(pods);
  if (readyHere === 0) return [];
  const standing = availabilityOf(view, health, workload);
  const isLast = standing.ready < standing.desired && standing.ready <= readyHere;
  return isLast ? [unhealthy(workload.key, describeAvailability(workload.key, standing))] : [];
}

function statefulHolds(
  view: ClusterView,
  health: Health,
  { workload, pods }: Share,
  seats: readonly DisruptedMembers[],
): NodeObstacle[] {
  const { key } = workload;
  const standing = availabilityOf(view, health, workload);
  const away = seats.reduce((all, countMembers) => all + countMembers.members, 0);
  const holds: NodeObstacle[] = [];
  if (countReady(pods) > 0 && standing.desired - standing.ready > away) {
    holds.push(unhealthy(key, describeAvailability(key, standing)));
  }
  if (seats.length > 0 && away + pods.length > bearableLoss(view, pods)) {
    const where = seats.map((countMembers) => countMembers.node).join(', ');
    const message = `${titleOf(key)} also has a member on ${where}, which is being upgraded`;
    holds.push({ ...unhealthy(`overlap/${key}`, message), isOwn: seats.every((countMembers) => countMembers.isOwn) });
  }
  return holds;
}

/** How many members a StatefulSet's PodDisruptionBudget lets be away at once. */
function bearableLoss(view: ClusterView, [pod]: PodFacts[]): number {
  const [budget, another] = pod ? budgetsOver(view, pod) : [];
  return budget && !another ? budget.expected - budget.desiredHealthy : 0;
}
