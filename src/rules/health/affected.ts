import type { Health } from '../../plan/model.js';
import type { Obstacle } from '../../protocol/reasons.js';
import { type ClusterView, type PodFacts, titleOf } from './facts.js';
import { groupAvailability, groupOf, type StatefulGroup } from './groups.js';
import { unhealthy } from './obstacles.js';
import { budgetsOver, countReady, describeAvailability, isBoundToNode } from './workloads.js';
import { type Share, sharesOf, availabilityOf } from './workloads.js';

/** An obstacle to one node. */
export interface NodeObstacle extends Obstacle {
  /** Only the step's own running units cause it, so it will pass, and is not shown. */
  isOwn?: boolean;
  /** The workload that causes it. */
  workload?: Share['workload'];
}

/** A node in flight, and how many members of some stateful group it hosts or hosted. */
export interface DisruptedMembers {
  node: string;
  members: number;
  isOwn: boolean;
}

/** What a node's workloads could not tolerate. `disruptedMembersOf` tells where a stateful group is disrupted already. */
export function workloadObstacles(
  view: ClusterView,
  health: Health,
  pods: readonly PodFacts[],
  disruptedMembersOf: (group: StatefulGroup) => readonly DisruptedMembers[],
): NodeObstacle[] {
  if (health.strategy === 'none') return [];
  const groups = new Map<string, Members>();
  const obstacles: NodeObstacle[] = [];
  for (const share of sharesOf(view, health, pods).filter(({ workload }) => !isBoundToNode(workload))) {
    const group = share.pods[0] && groupOf(view, share.pods[0]);
    if (group) groups.set(group.id, { group, pods: [...(groups.get(group.id)?.pods ?? []), ...share.pods] });
    else
      obstacles.push(...lastPodObstacles(view, health, share).map((each) => ({ ...each, workload: share.workload })));
  }
  for (const members of groups.values()) {
    const found = groupObstacles(view, health, members, disruptedMembersOf(members.group));
    obstacles.push(...found.map((each) => ({ ...each, workload: members.group.workload })));
  }
  return obstacles;
}

/** A stateful group, and its pods on one node. */
interface Members {
  group: StatefulGroup;
  pods: PodFacts[];
}

function lastPodObstacles(view: ClusterView, health: Health, { workload, pods }: Share): NodeObstacle[] {
  const readyHere = countReady(pods);
  if (readyHere === 0) return [];
  const standing = availabilityOf(view, health, workload);
  const isLast = standing.ready < standing.desired && standing.ready <= readyHere;
  return isLast ? [unhealthy(workload.key, describeAvailability(workload.key, standing))] : [];
}

function groupObstacles(
  view: ClusterView,
  health: Health,
  { group, pods }: Members,
  disrupted: readonly DisruptedMembers[],
): NodeObstacle[] {
  const standing = groupAvailability(view, health, group);
  const { key } = standing;
  const away = disrupted.reduce((all, other) => all + other.members, 0);
  const obstacles: NodeObstacle[] = [];
  if (countReady(pods) > 0 && standing.desired - standing.ready > away) {
    obstacles.push(unhealthy(key, describeAvailability(key, standing)));
  }
  if (disrupted.length > 0 && away + pods.length > bearableLoss(view, pods)) {
    const where = [...new Set(disrupted.map((other) => other.node))].join(', ');
    const message = `${titleOf(key)} also has a member on ${where}, which is being upgraded`;
    obstacles.push({ ...unhealthy(`overlap/${key}`, message), isOwn: disrupted.every((other) => other.isOwn) });
  }
  return obstacles;
}

/** How many members a group's PodDisruptionBudget lets be away at once. */
function bearableLoss(view: ClusterView, [pod]: PodFacts[]): number {
  const [budget, another] = pod ? budgetsOver(view, pod) : [];
  return budget && !another ? budget.expected - budget.desiredHealthy : 0;
}
