import type { Api } from '../../adapters/kubernetes/api.js';
import type { KubeObject, Resource } from '../../adapters/kubernetes/resources.js';
import { TidegateError } from '../../protocol/errors.js';

const apiVersion = 'karpenter.sh/v1';

export type NodePool = KubeObject & { spec?: { disruption?: { budgets?: object[] } } };
export type NodeClaim = KubeObject & { status?: { nodeName?: string } };

export const NODE_POOLS: Resource<NodePool> = { apiVersion, kind: 'NodePool', plural: 'nodepools', namespaced: false };
export const NODE_CLAIMS: Resource<NodeClaim> = {
  apiVersion,
  kind: 'NodeClaim',
  plural: 'nodeclaims',
  namespaced: false,
};

export async function requireKarpenter(api: Api): Promise<void> {
  if (await api.discover(NODE_CLAIMS)) return;
  throw new TidegateError(
    `The cluster serves no NodeClaim in ${apiVersion}. Install Karpenter 1.0 or later, or replace by add and remove.`,
  );
}
