import type { NodePoolStep } from '../model.js';
import { acceptedHazards } from '../schema/accept.js';
import { clusterApiPool } from '../schema/cluster-api.js';
import { eksNodeGroup } from '../schema/eks.js';
import { timeLimit } from '../schema/fields.js';
import { selector } from '../schema/names.js';
import { checkProvider, providerActions, providerKeys, providerTarget, providerUpgradeOf } from '../schema/provider.js';
import { block } from '../schema/structure.js';
import { lacking, type StepKind } from './kind.js';

const nodePool = block(
  {
    selector: selector.describe("The pool's nodes, old and new, in kubectl's `-l` grammar."),
    ...providerKeys,
    eks: eksNodeGroup.optional().describe('An EKS managed node group. Instead of `command`.'),
    clusterApi: clusterApiPool.optional().describe('A MachineDeployment of Cluster API. Instead of `command`.'),
    timeout: timeLimit.prefault('4h').describe('For all its nodes to be Ready at the version; then the run halts.'),
    accept: acceptedHazards('Claims, as `PersistentVolumeClaim/NAMESPACE/NAME`, whose local volumes may be lost.'),
  },
  checkProvider,
)
  .meta({ id: 'nodePool' })
  .transform((written): NodePoolStep['nodePool'] => ({ ...providerUpgradeOf(written), selector: written.selector }));

export const nodePoolKind: StepKind<NodePoolStep> = {
  schema: nodePool,
  description: 'Has a provider roll a pool of nodes. Only its start is gated.',
  target: ({ nodePool }) => ({ nodePool: providerTarget(nodePool), selector: nodePool.selector }),
  placeholderIssue: lacking('nodePool', 'node'),
  actions: (step) => providerActions(step.nodePool),
};
