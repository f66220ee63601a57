import type { Api } from '../../adapters/kubernetes/api.js';
import { TidegateError } from '../../protocol/errors.js';
import type { NodeFacts } from '../../rules/health/facts.js';
import { NODE_POOL_LABEL } from '../../rules/nodes/karpenter.js';
import { NODE_CLAIMS, type NodeClaim } from './resources.js';

/** Those of the NodePool that these labels of a node name. */
export function nodeClaimsOfPool(api: Api, labels: Record<string, string>): Promise<NodeClaim[]> {
  const pool = labels[NODE_POOL_LABEL];
  return api.list(NODE_CLAIMS, { labelSelector: pool === undefined ? undefined : `${NODE_POOL_LABEL}=${pool}` });
}

export async function nodeClaimOf(api: Api, node: NodeFacts): Promise<NodeClaim | undefined> {
  return (await nodeClaimsOfPool(api, node.labels)).find(({ status }) => status?.nodeName === node.name);
}

export function noNodeClaim({ name }: NodeFacts): TidegateError {
  return new TidegateError(
    `Node ${name} has no NodeClaim, so Karpenter cannot replace it. Narrow the selector, as to ${NODE_POOL_LABEL}.`,
  );
}
