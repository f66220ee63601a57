// Cluster API's objects, as small as its CRDs allow.
export const CORE = 'cluster.x-k8s.io';
export const INFRASTRUCTURE = `infrastructure.${CORE}`;
export const NAME_IN_TOPOLOGY = 'topology.cluster.x-k8s.io/deployment-name';

export interface Layout {
  namespace: string;
  version: string;
  /** Each becomes the MachineDeployment `prod-NAME`, of the nodes labelled `pool=NAME`. */
  pools: string[];
  api?: 'v1beta1' | 'v1beta2';
  /** The topology's `workers`, for a Cluster with a ClusterClass. */
  workers?: object;
}

/** The Cluster `prod`, its KubeadmControlPlane and its MachineDeployments. */
export function clusterObjects({ namespace, version, pools, api = 'v1beta2', workers }: Layout) {
  const isOld = api === 'v1beta1';
  const reference = (group, kind, name) => ({
    ...(isOld ? { apiVersion: `${group}/${api}` } : { apiGroup: group }),
    kind,
    name,
  });
  const object = (group, kind, metadata, spec) => ({
    apiVersion: `${group}/${api}`,
    kind,
    metadata: { namespace, ...metadata },
    spec,
  });
  const infrastructureRef = reference(INFRASTRUCTURE, 'DemoMachineTemplate', 'old');
  const clusterClass = isOld ? { class: 'demo' } : { classRef: { name: 'demo' } };
  return [
    object(
      CORE,
      'Cluster',
      { name: 'prod' },
      {
        controlPlaneRef: reference(`controlplane.${CORE}`, 'KubeadmControlPlane', 'prod'),
        topology: workers && { ...clusterClass, version, workers },
      },
    ),
    object(
      `controlplane.${CORE}`,
      'KubeadmControlPlane',
      { name: 'prod' },
      {
        version,
        replicas: 1,
        ...(isOld
          ? { kubeadmConfigSpec: {}, machineTemplate: { infrastructureRef } }
          : { machineTemplate: { spec: { infrastructureRef } } }),
      },
    ),
    ...pools.map((pool) =>
      object(
        CORE,
        'MachineDeployment',
        { name: `prod-${pool}`, labels: workers && { [NAME_IN_TOPOLOGY]: pool } },
        {
          clusterName: 'prod',
          replicas: 1,
          selector: { matchLabels: { pool } },
          template: {
            spec: { clusterName: 'prod', version, bootstrap: { dataSecretName: 'join' }, infrastructureRef },
          },
        },
      ),
    ),
  ];
}

/** The status of a KubeadmControlPlane or MachineDeployment whose rollout has finished. */
export function settledStatus({ apiVersion, metadata, spec: { replicas, version } }) {
  const observedGeneration = metadata.generation;
  const common = { observedGeneration, version, replicas, readyReplicas: replicas };
  const condition = (type, status) => ({
    type,
    status,
    reason: 'Settled',
    message: '',
    lastTransitionTime: '2026-01-01T00:00:00Z',
  });
  if (apiVersion.endsWith('v1beta1')) {
    const conditions = [condition('Available', 'True')].map(({ message, ...rest }) => rest);
    return { ...common, updatedReplicas: replicas, ...(!version && { availableReplicas: replicas }), conditions };
  }
  const conditions = Object.entries({ Available: 'True', MachinesUpToDate: 'True', RollingOut: 'False' }).map(
    ([type, status]) => ({ ...condition(type, status), observedGeneration }),
  );
  return { ...common, upToDateReplicas: replicas, availableReplicas: replicas, conditions };
}

/** A CRD that takes anything, for a kind that the samples lack. */
export function looseCrd(group: string, kind: string, version: string) {
  const plural = `${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope: 'Namespaced',
      names: { kind, plural },
      versions: [{ name: version, served: true, storage: true, schema }],
    },
  };
}
