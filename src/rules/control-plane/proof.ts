import type { ControlPlaneStep } from '../../plan/model.js';
import type { Obstacle } from '../../protocol/reasons.js';
import type { ClusterView } from '../health/facts.js';
import { notReady } from '../health/cluster.js';
import { unhealthy } from '../health/obstacles.js';
import { isIgnoredNode } from '../health/workloads.js';
import { lockOn } from '../nodes/admission.js';
import { isInFlight } from '../nodes/claim.js';
import { isControlPlane } from '../nodes/order.js';
import { apiServersIn, type Component, kubeProxyObstacles } from '../nodes/skew.js';
import { compareToTarget, hasReached, oldestOf } from '../nodes/version.js';
import type { Proof } from '../proof.js';

/** `answer` is from the address in the kubeconfig. Beside it count the API servers that run on nodes. */
export function controlPlaneProof(
  view: ClusterView,
  { controlPlane: { version: target }, health }: ControlPlaneStep,
  answer: Pick<Component, 'version' | 'ready'>,
): Proof {
  const servers: Omit<Component, 'name'>[] = [answer, ...apiServersIn(view, health)];
  const lacks = servers.flatMap(({ version, ready, node }) => {
    const subject = `The API server${node ? ` on ${node.name}` : ''}`;
    const fault = hasReached(version, target) ? !ready && 'is not ready' : `runs ${version}, not ${target}`;
    return fault ? [unhealthy(`apiserver/${node?.name ?? ''}`, `${subject} ${fault}`)] : [];
  });
  const oldest = oldestOf(servers.map(({ version }) => version)) ?? answer.version;
  return {
    versions: oldest,
    isAtVersion: hasReached(oldest, target),
    isBeyond: compareToTarget(oldest, target) > 0,
    lacks,
  };
}

/** What holds the start under any health strategy. */
export function controlPlaneObstacles(view: ClusterView, { controlPlane, health }: ControlPlaneStep): Obstacle[] {
  const nodes = view.unavailableNodes();
  const down = nodes.filter((node) => isControlPlane(node) && !node.ready && !node.deleting && !isInFlight(node));
  return [
    ...nodes.filter(isInFlight).map(lockOn),
    ...down.filter(({ name }) => !isIgnoredNode(health, name)).map(notReady),
    ...kubeProxyObstacles(view, health, controlPlane.version),
  ];
}
