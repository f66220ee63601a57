import type { ControlPlaneStep } from '../model.js';
import { acceptedHazards } from '../schema/accept.js';
import { clusterApiControlPlane } from '../schema/cluster-api.js';
import { eksCluster } from '../schema/eks.js';
import { timeLimit } from '../schema/fields.js';
import { checkProvider, providerActions, providerKeys, providerTarget, providerUpgradeOf } from '../schema/provider.js';
import { block } from '../schema/structure.js';
import { lacking, type StepKind } from './kind.js';

const controlPlane = block(
  {
    ...providerKeys,
    eks: eksCluster.optional().describe('Upgrades an EKS cluster.'),
    clusterApi: clusterApiControlPlane.optional().describe('Upgrades a Cluster API Cluster.'),
    timeout: timeLimit.prefault('1h').describe('How long the upgrade may take before the run halts.'),
    accept: acceptedHazards('Helm releases that may be incompatible with the version, as `Release/NAMESPACE/NAME`.'),
  },
  checkProvider,
)
  .meta({ id: 'controlPlane' })
  .transform(providerUpgradeOf);

export const controlPlaneKind: StepKind<ControlPlaneStep> = {
  schema: controlPlane,
  description: 'Has a provider upgrade the control plane, by one minor at most.',
  target: (step) => ({ controlPlane: providerTarget(step.controlPlane) }),
  placeholderIssue: lacking('controlPlane', 'node'),
  actions: (step) => providerActions(step.controlPlane),
};
