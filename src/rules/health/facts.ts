import type { Selector } from '../../protocol/selector.js';
import type { Claim } from '../nodes/claim-schema.js';

/** What the rules know of a cluster. Workloads go by keys such as `StatefulSet/db/pg`. */
export interface ClusterView {
  node(name: string): NodeFacts | undefined;
  nodes(): readonly NodeFacts[];
  nodeCount(): number;
  /** Those that are claimed, cordoned, not Ready or absent. */
  unavailableNodes(): readonly NodeFacts[];
  podsOn(node: string): readonly PodFacts[];
  /** The pods whose direct controller this is. The same array for as long as none of them changes. */
  podsOwnedBy(key: string): readonly PodFacts[];
  /** The pods whose first container has this name. */
  podsRunning(namespace: string, container: string): readonly PodFacts[];
  /** A Deployment, StatefulSet, DaemonSet or ReplicaSet. */
  workload(key: string): WorkloadFacts | undefined;
  workloadsOwnedBy(key: string, kind: string): readonly WorkloadFacts[];
  /** An owner of any other kind. Like `volume`, it is undefined where we may not read it. */
  foreignOwner(owner: Owner): OwnerFacts | undefined;
  /** The PersistentVolume that is bound to a claim. */
  volume(namespace: string, claim: string): VolumeFacts | undefined;
  /** Those whose status is short of their spec, or behind it. */
  shortWorkloads(): readonly WorkloadFacts[];
  budgetsIn(namespace: string): readonly BudgetFacts[];
}

export interface Taint {
  key: string;
  value?: string;
  effect: string;
}

export interface NodeFacts {
  name: string;
  uid: string;
  /** A short hash of the UID, for node sets. */
  tag: string;
  resourceVersion: string;
  /** In epoch milliseconds, by the API server's clock and to the second. */
  createdAt?: number;
  labels: Record<string, string>;
  /** Only those that we write. */
  annotations: Record<string, string>;
  taints: Taint[];
  cordoned: boolean;
  ready: boolean;
  everReady: boolean;
  deleting: boolean;
  kubeletVersion: string;
  bootId: string;
  /** When the kubelet last posted its Ready condition, by its own clock. */
  heartbeat: string;
  allocatable?: Resources;
  /** It is a cloud's machine, so an autoscaler may add others for pods that fit nowhere. */
  isCloudMachine?: boolean;
  /** The volumes that are attached or in use, as in `kubernetes.io/csi/DRIVER^HANDLE`. */
  volumes?: string[];
  claim?: Claim;
  /** There is no such Node: these facts stand for a machine that has not come back. See rules/nodes/absence.ts. */
  absent?: { recordedOn: string };
}

export interface Owner {
  key: string;
  /** Set only for a controller that is none of the four in apps/v1, whose workload is judged by its pods. */
  foreignApi?: string;
}

export interface OwnerFacts {
  owner?: Owner;
  /** How many pods it asks for, if its spec says. One that is gone asks for 0. */
  replicas?: number;
}

/** Amounts by resource name, in cores, bytes or pieces. */
export type Resources = Record<string, number>;

/** A node must match one of these. Its name counts as the label `metadata.name`. */
export type NodeTerms = Selector[];

export interface VolumeFacts {
  name: string;
  /** The nodes on which a pod's replacement can mount it. */
  nodeAffinity?: NodeTerms;
  /** Its name in a Node's status: empty if it is never attached, and absent if it is not known. */
  attachedAs?: string;
}

/** What limits the nodes on which a pod can be scheduled. */
export interface Constraints {
  /** Its `nodeSelector`, and its required node affinity. */
  nodeAffinity?: NodeTerms[];
  tolerations?: { key?: string; operator?: string; value?: string; effect?: string }[];
  antiAffinity?: { selector: Selector; topologyKey: string }[];
  requests?: Resources;
  /** Pods of a lower priority make room for it. Absent if it never preempts. */
  preemptsBelow?: number;
  priority?: number;
}

export interface PodFacts {
  namespace: string;
  name: string;
  uid: string;
  labels: Record<string, string>;
  node?: string;
  /** The only node on which a pod that is not scheduled could run. */
  pinnedTo?: string;
  owner?: Owner;
  isStatic: boolean;
  /** For a static pod: the tag of its first image, which for a control plane component is its version. */
  imageTag?: string;
  /** It is meant to end, like the pod of a Job, so nobody waits for it to come back. */
  runsToEnd: boolean;
  phase: string;
  /** Ready, and not being deleted. */
  ready: boolean;
  /** When its grace period ends, in epoch milliseconds. */
  deletedAt?: number;
  hasEmptyDir: boolean;
  /** The name of its first container. */
  container?: string;
  /** Its PersistentVolumeClaims. */
  claims?: string[];
  constraints?: Constraints;
  /** It tolerates a cordon, or its creator named its node. */
  ignoresCordon?: boolean;
  /** The scheduler has found no node for it, and has passed over a cordoned one. */
  isBlockedByCordon?: boolean;
  /** It has an autoscaler's annotation against eviction, which may end at some time, in epoch milliseconds. */
  doNotEvict?: { annotation: string; until?: number };
  /** Why it is not Ready, as in `Pending: 0/3 nodes are available`. */
  trouble?: string;
}

export interface WorkloadFacts {
  key: string;
  owner?: Owner;
  desired: number;
  available: number;
  /** Its controller has yet to see its latest spec. */
  isStale: boolean;
  hasMinReady: boolean;
  /** The name of its pods' first container. */
  container?: string;
  /** `namespace/name` of the Helm release that it belongs to, or the `applicationKey` of its Argo CD Application. */
  release?: string;
  /** For a DaemonSet: the tag of its first image, which for kube-proxy is its version. */
  imageTag?: string;
}

/** A PodDisruptionBudget. */
export interface BudgetFacts {
  namespace: string;
  name: string;
  resourceVersion: string;
  /** Absent, it selects nothing. */
  selector?: Selector;
  allowed: number;
  currentHealthy: number;
  desiredHealthy: number;
  expected: number;
  /** Its `unhealthyPodEvictionPolicy` is `AlwaysAllow`. */
  alwaysAllowsUnhealthy?: boolean;
  /** An operator owns it, and may change it during a drain. */
  isManaged?: boolean;
}

export function partsOf(key: string): { kind: string; namespace: string; name: string } {
  const [kind = '', namespace = '', name = ''] = key.split('/');
  return { kind, namespace, name };
}

/** `StatefulSet db/pg` for `StatefulSet/db/pg`. */
export function titleOf(key: string): string {
  return key.replace('/', ' ');
}

export function isFinished(pod: PodFacts): boolean {
  return pod.phase === 'Succeeded' || pod.phase === 'Failed';
}
