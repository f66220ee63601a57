import type { ClusterApiTarget } from '../../plan/providers.js';
import { TidegateError } from '../../protocol/errors.js';
import { tolerate } from '../kubernetes/api-errors.js';
import type { Cluster } from '../kubernetes/clusters.js';
import type { KubeObject, Resource } from '../kubernetes/resources.js';

const CORE = 'cluster.x-k8s.io';
const CONTROL_PLANE = 'KubeadmControlPlane';
const API_VERSIONS = ['v1beta2', 'v1beta1'];

/** v1beta2 gives `apiGroup`, and v1beta1 `apiVersion`. */
export interface Reference {
  apiGroup?: string;
  apiVersion?: string;
  kind?: string;
  name?: string;
}

export interface Condition {
  type: string;
  status: string;
  reason?: string;
  observedGeneration?: number;
}

/** A pool's entry in a topology. Its other fields are passed on as they are. */
export interface TopologyPool {
  name: string;
  metadata?: { annotations?: Record<string, string>; labels?: Record<string, string> };
}

export interface Workers {
  machineDeployments?: TopologyPool[];
  machinePools?: TopologyPool[];
}

export interface Topology {
  version: string;
  workers?: Workers;
}

export interface CapiCluster extends KubeObject {
  spec?: { paused?: boolean; controlPlaneRef?: Reference; topology?: Topology };
  status?: { observedGeneration?: number; conditions?: Condition[] };
}

/** A KubeadmControlPlane or a MachineDeployment, in either API version. */
export interface MachineOwner extends KubeObject {
  spec?: {
    paused?: boolean;
    replicas?: number;
    version?: string;
    machineTemplate?: { infrastructureRef?: Reference; spec?: { infrastructureRef?: Reference } };
    clusterName?: string;
    template?: { spec?: { version?: string; infrastructureRef?: Reference } };
  };
  status?: {
    observedGeneration?: number;
    conditions?: Condition[];
    version?: string;
    versions?: { version: string }[];
    replicas?: number;
    upToDateReplicas?: number;
    updatedReplicas?: number;
    availableReplicas?: number;
    readyReplicas?: number;
  };
}

export interface Machine extends KubeObject {
  spec?: { providerID?: string };
  status?: { nodeRef?: { name?: string } };
}

/** The objects of one Cluster in its management cluster, in v1beta2 or, where only that is served, v1beta1. */
export class ClusterObjects {
  readonly title: string;

  constructor(
    private readonly api: Cluster,
    private readonly target: ClusterApiTarget,
    private readonly signal?: AbortSignal,
  ) {
    this.title = `Cluster ${target.namespace}/${target.cluster}`;
  }

  async cluster(): Promise<CapiCluster> {
    const cluster = await this.get<CapiCluster>(await this.resource(CORE, 'Cluster'), this.target.cluster);
    if (cluster) return cluster;
    throw new TidegateError(
      `There is no ${this.title} in the management cluster at ${this.api.server}. Check the step's context, namespace and cluster.`,
    );
  }

  async controlPlane(cluster: CapiCluster): Promise<MachineOwner> {
    const { kind, name = '' } = cluster.spec?.controlPlaneRef ?? {};
    if (kind !== CONTROL_PLANE) {
      throw new TidegateError(
        `${this.title} has ${kind ? `a ${kind}` : 'no controlPlaneRef'}, and clusterApi upgrades only a ${CONTROL_PLANE}. Use a command or a job for this step.`,
      );
    }
    const found = await this.get<MachineOwner>(await this.resource(`controlplane.${CORE}`, kind), name);
    if (found) return found;
    throw new TidegateError(`${this.title} refers to ${kind} ${name}, which does not exist. Repair the Cluster.`);
  }

  async machineDeployments(): Promise<MachineOwner[]> {
    const { namespace, cluster } = this.target;
    const resource = await this.resource(CORE, 'MachineDeployment');
    const all = await this.api.list<MachineOwner>(resource, { namespace, signal: this.signal });
    return all.filter(({ spec }) => spec?.clusterName === cluster);
  }

  async machines(): Promise<Machine[]> {
    const { namespace, cluster } = this.target;
    const scope = { namespace, labelSelector: `${CORE}/cluster-name=${cluster}`, signal: this.signal };
    return this.api.list<Machine>(await this.resource(CORE, 'Machine'), scope);
  }

  /** Whether the object surely does not exist. Without the right to read it, it may. */
  async isMissing({ apiGroup, apiVersion = '', kind = '', name = '' }: Reference): Promise<boolean> {
    const group = apiGroup ?? apiVersion.split('/')[0];
    const served = await this.api.transport
      .json<{ versions?: { groupVersion: string }[] }>({ action: `discover ${group}`, path: `/apis/${group}` })
      .catch(tolerate(404));
    const resource = await this.firstServed(served?.versions?.map((each) => each.groupVersion) ?? [], kind);
    const isMissing = resource && this.get(resource, name).then((found) => !found, tolerate(403));
    return (await isMissing) === true;
  }

  /** A compare-and-swap on the object as it was read, which fails with 409. */
  async patchSpec({ apiVersion = '', kind = '', metadata = {} }: KubeObject, spec: object): Promise<void> {
    const { namespace, name = '', resourceVersion } = metadata;
    await this.api.patch({ apiVersion, kind }, { namespace, name }, { metadata: { resourceVersion }, spec });
  }

  private get<T extends KubeObject>(resource: Resource, name: string): Promise<T | undefined> {
    return this.api.get<T>(resource, { namespace: this.target.namespace, name }, { signal: this.signal });
  }

  private async resource(group: string, kind: string): Promise<Resource> {
    const apiVersions = API_VERSIONS.map((version) => `${group}/${version}`);
    const resource = await this.firstServed(apiVersions, kind);
    if (resource) return resource;
    throw new TidegateError(
      `${this.api.server} serves no ${kind} in ${apiVersions.join(' or ')}. Give the management cluster as the step's clusterApi.context.`,
    );
  }

  private async firstServed(apiVersions: string[], kind: string): Promise<Resource | undefined> {
    for (const apiVersion of apiVersions) {
      const resource = await this.api.discover({ apiVersion, kind });
      if (resource) return resource;
    }
    return undefined;
  }
}
