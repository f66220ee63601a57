import type { ClusterApiTarget } from '../providers.js';
import type { Field } from './fields.js';
import { context, namespace, objectName } from './names.js';
import { block } from './structure.js';

const keys = {
  context: context
    .optional()
    .describe("The management cluster's kubeconfig context on the worker. Default: the plan's own cluster."),
  namespace: namespace.prefault('default').describe("The Cluster's namespace."),
  cluster: objectName.describe("The Cluster's name."),
  machineTemplate: objectName
    .optional()
    .describe('The infrastructure machine template to switch to, for a Cluster without a ClusterClass.'),
};

export const clusterApiControlPlane: Field<ClusterApiTarget> = block(keys).transform((written) => ({
  kind: 'clusterApi',
  ...written,
}));

export const clusterApiPool: Field<ClusterApiTarget> = block({
  ...keys,
  machineDeployment: objectName.describe(
    "The MachineDeployment's name or, with a ClusterClass, its name in the topology.",
  ),
}).transform((written) => ({ kind: 'clusterApi', ...written }));
