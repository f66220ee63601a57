// The settings of the built-in providers. They are part of the plan's model, and so are stored in workflow histories.

/** An EKS cluster, or with `nodeGroup` one of its managed node groups. */
export interface EksTarget {
  kind: 'eks';
  cluster: string;
  region: string;
  nodeGroup?: string;
  /** For a node group: the version of its launch template that holds the new AMI. */
  launchTemplateVersion?: number;
}

/** A Cluster of Cluster API, or with `machineDeployment` one of its pools. */
export interface ClusterApiTarget {
  kind: 'clusterApi';
  /** The kubeconfig context of the management cluster. Default: the plan's own cluster, which manages itself. */
  context?: string;
  namespace: string;
  cluster: string;
  machineDeployment?: string;
  /** Without a ClusterClass: the infrastructure machine template that is set along with the version. */
  machineTemplate?: string;
}
