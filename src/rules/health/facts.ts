import type { Selector } from '../../plan/selector.js';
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
  /** A Deployment, StatefulSet, DaemonSet or ReplicaSet. */
  workload(key: string): WorkloadFacts | undefined;
  replicaSetsOwnedBy(key: string): readonly WorkloadFacts[];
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
  claim?: Claim;
  /** There is no such Node: these facts stand for a machine that has not come back. See rules/nodes/absence.ts. */
  absent?: { recordedOn: string };
}

export interface Owner {
  key: string;
  /** Set only for a controller that is none of the four in apps/v1, whose workload is judged by its pods. */
  foreignApi?: string;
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
  /** `namespace/name` of the Helm release that it belongs to. */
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
  desiredHealthy: number;
  expected: number;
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
