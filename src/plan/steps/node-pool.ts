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
    selector: selector.describe('A label selector that matches both the old and the new nodes of the pool.'),
    ...providerKeys,
    eks: eksNodeGroup.optional().describe('Rolls an EKS managed node group.'),
    clusterApi: clusterApiPool.optional().describe('Rolls a Cluster API MachineDeployment.'),
    timeout: timeLimit.prefault('4h').describe('How long the whole pool may take before the run halts.'),
    accept: acceptedHazards('Claims, as `PersistentVolumeClaim/NAMESPACE/NAME`, whose local volumes may be lost.'),
  },
  checkProvider,
)
  .meta({ id: 'nodePool' })
  .transform((written): NodePoolStep['nodePool'] => ({ ...providerUpgradeOf(written), selector: written.selector }));

export const nodePoolKind: StepKind<NodePoolStep> = {
  schema: nodePool,
  description: 'Has a provider roll a pool of nodes, with a gate only before the start.',
  target: ({ nodePool }) => ({ nodePool: providerTarget(nodePool), selector: nodePool.selector }),
  placeholderIssue: lacking('nodePool', 'node'),
  actions: (step) => providerActions(step.nodePool),
};
