import { usesKarpenter } from '../../protocol/steps/provider.js';
import { blocker, type Hazard } from '../../rules/hazard.js';
import type { NodeFacts } from '../../rules/health/facts.js';
import { isIgnoredNode } from '../../rules/health/workloads.js';
import { NODE_POOL_LABEL } from '../../rules/nodes/karpenter.js';
import { isControlPlane } from '../../rules/nodes/order.js';
import { invalidDoneLabel, type Rollout } from '../../rules/nodes/progress.js';
import { SkewPolicy, workersMaySkip } from '../../rules/nodes/skew.js';
import { controlPlaneRefusal, minorsBehind, oldestOf, skewRefusal } from '../../rules/nodes/version.js';
import { type ClusterFacts, moveHazards } from '../control-plane/preflight.js';
import { noNodeClaim } from '../karpenter/node-claims.js';
import { requireKarpenter } from '../karpenter/resources.js';
import { localVolumeHazards } from './local-volumes.js';

/** The preflight of a node step. One that takes control plane nodes to a new minor gets that of a control plane. */
export async function nodeHazards(
  facts: ClusterFacts,
  rollout: Rollout,
  pending: readonly NodeFacts[],
  karpenter: string[] = [],
): Promise<Hazard[]> {
  const { step, version: to = '' } = rollout;
  const { upgrade, accept } = step.nodes;
  if (usesKarpenter(step) && pending.length > 0) await requireKarpenter(facts.api);
  const from = movedFrom(rollout, pending, facts.apiServer);
  return [
    ...blocker(refusalOf(facts, rollout, pending)),
    ...(from === undefined ? [] : await moveHazards(facts, { from, to, accept }, karpenter)),
    ...(upgrade.kind === 'replace' ? await localVolumeHazards(facts.api, pending, accept) : []),
  ];
}

/** The version from which the step takes the control plane to another minor, if it does. */
export function movedFrom(rollout: Rollout, pending: readonly NodeFacts[], apiServer: string): string | undefined {
  const kubelets = pending.filter(isControlPlane).map((node) => node.kubeletVersion);
  if (!SkewPolicy.appliesTo(rollout) || kubelets.length === 0) return undefined;
  // Of several API servers, the one that answered may be ahead of the others.
  const oldest = oldestOf([apiServer, ...kubelets]) ?? apiServer;
  return minorsBehind(oldest, rollout.version ?? '') > 0 ? oldest : undefined;
}

function refusalOf(
  { nodes, apiServer }: ClusterFacts,
  rollout: Rollout,
  pending: readonly NodeFacts[],
): string | undefined {
  const { step, version = '' } = rollout;
  const label = invalidDoneLabel(rollout);
  if (label) return `doneLabels would write ${label}, which is not a valid label. Shorten or change it.`;
  const foreign = usesKarpenter(step) && pending.find(({ labels }) => !(NODE_POOL_LABEL in labels));
  if (foreign) return noNodeClaim(foreign).message;
  if (!SkewPolicy.appliesTo(rollout) || pending.length === 0) return undefined;
  const others = nodes.filter((node) => !node.deleting && !isIgnoredNode(step.health, node.name));
  return (
    skewRefusal(pending, version, apiServer, workersMaySkip(step)) ??
    (pending.some(isControlPlane) ? controlPlaneRefusal(others, version, apiServer) : undefined)
  );
}
