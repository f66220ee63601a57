import type { InformerSpec } from '../../adapters/kubernetes/informer.js';
import { DAEMON_SETS, DEPLOYMENTS, DISRUPTION_BUDGETS, NODES, PODS } from '../../adapters/kubernetes/resources.js';
import { type KubeObject, type ObjectOf, REPLICA_SETS, STATEFUL_SETS } from '../../adapters/kubernetes/resources.js';
import { fromLabelSelector } from '../../protocol/selector.js';
import { trackerOf } from '../../rules/argocd/tracking.js';
import { applicationKey } from '../../rules/health/cluster.js';
import type { BudgetFacts, NodeFacts, PodFacts, WorkloadFacts } from '../../rules/health/facts.js';
import { absencesOn } from '../../rules/nodes/absence.js';
import { CLAIM_ANNOTATION, isOurAnnotation, parseClaim } from '../../rules/nodes/claim.js';
import { tagOf } from '../../rules/nodes/progress.js';
import { resourcesIn } from './constraints.js';
import { containerOf, imageTagOf, ownerOf, POD_FIELD_SET_KEYS, podFacts } from './pod-facts.js';

// The informers of health checks, and the transforms that keep a few fields of each object.

type RawNode = ObjectOf<typeof NODES>;
type RawPod = ObjectOf<typeof PODS>;
type RawBudget = ObjectOf<typeof DISRUPTION_BUDGETS>;
type RawWorkload = KubeObject & {
  spec?: { replicas?: number; minReadySeconds?: number; template?: Pick<RawPod, 'spec'> };
  status?: Partial<
    Record<'observedGeneration' | 'availableReplicas' | 'desiredNumberScheduled' | 'numberAvailable', number>
  >;
};

export const UNAVAILABLE = '#unavailable';
export const HOLDS_ABSENCES = '#absences';
export const SHORT = '#short';
/** The provider IDs that distributions make up where there is no cloud. */
const NO_CLOUD = /^(k3s|rke2|kind):/;

export const nodeSource: InformerSpec<NodeFacts, RawNode> = {
  name: 'facts',
  resource: NODES,
  fieldSetKeys: [],
  transform: nodeFacts,
  indexFunc: (node) => [
    ...(node.claim || node.cordoned || !node.ready ? [UNAVAILABLE] : []),
    ...(absencesOn(node).length > 0 ? [HOLDS_ABSENCES] : []),
  ],
};

export const budgetSource: InformerSpec<BudgetFacts, RawBudget> = {
  name: 'facts',
  resource: DISRUPTION_BUDGETS,
  transform: ({ metadata = {}, spec = {}, status }) => ({
    namespace: metadata.namespace ?? '',
    name: metadata.name ?? '',
    resourceVersion: metadata.resourceVersion ?? '',
    selector: spec.selector && fromLabelSelector(spec.selector),
    ...countsOf(status),
    alwaysAllowsUnhealthy: spec.unhealthyPodEvictionPolicy === 'AlwaysAllow',
    isManaged: Boolean(metadata.ownerReferences?.length),
  }),
  indexFunc: (budget) => [budget.namespace],
};

export const workloadSources = new Map(
  [DEPLOYMENTS, STATEFUL_SETS, DAEMON_SETS, REPLICA_SETS].map((resource): [string, InformerSpec<WorkloadFacts>] => [
    resource.kind,
    {
      name: 'facts',
      resource,
      fieldSetKeys: [],
      transform: (raw: RawWorkload) => workloadFacts(resource.kind, raw),
      indexFunc: ({ owner, available, desired, isStale }) => [
        ...(owner ? [owner.key] : []),
        ...(available < desired || isStale ? [SHORT] : []),
      ],
    },
  ]),
);

export function podsOnNode(node: string): InformerSpec<PodFacts, RawPod> {
  return {
    name: 'facts',
    resource: PODS,
    fieldSetKeys: POD_FIELD_SET_KEYS,
    fieldSelector: `spec.nodeName=${node}`,
    cached: true,
    transform: podFacts,
  };
}

export function podsInNamespace(namespace: string): InformerSpec<PodFacts, RawPod> {
  const indexFunc = (pod: PodFacts): string[] => [
    containerIndex(pod.namespace, pod.container),
    ...(pod.owner ? [pod.owner.key] : []),
  ];
  return { name: 'facts', resource: PODS, fieldSetKeys: POD_FIELD_SET_KEYS, namespace, transform: podFacts, indexFunc };
}

export function containerIndex(namespace: string, container = ''): string {
  return `#container/${namespace}/${container}`;
}

export function nodeFacts(raw: RawNode, previous?: NodeFacts): NodeFacts {
  const { metadata = {}, spec = {} } = raw;
  const { name = '', uid = '', resourceVersion = '', labels = {}, annotations = {} } = metadata;
  const same = previous?.uid === uid ? previous : undefined;
  return {
    name,
    uid,
    tag: same?.tag ?? tagOf(uid),
    resourceVersion,
    createdAt: Date.parse(metadata.creationTimestamp ?? ''),
    labels,
    annotations: Object.fromEntries(Object.entries(annotations).filter(([key]) => isOurAnnotation(key))),
    taints: spec.taints ?? [],
    cordoned: spec.unschedulable === true,
    deleting: metadata.deletionTimestamp !== undefined,
    ...kubeletOf(raw),
    ...readinessOf(raw, same),
    ...machineOf(raw),
    claim: claimIn(annotations[CLAIM_ANNOTATION], same),
  };
}

function claimIn(text: string | undefined, previous?: NodeFacts): NodeFacts['claim'] {
  if (text === undefined) return undefined;
  return text === previous?.annotations[CLAIM_ANNOTATION] ? previous.claim : parseClaim(text);
}

function kubeletOf({ status }: RawNode): Pick<NodeFacts, 'kubeletVersion' | 'bootId'> {
  return { kubeletVersion: status?.nodeInfo?.kubeletVersion ?? '', bootId: status?.nodeInfo?.bootID ?? '' };
}

function machineOf({ spec, status = {} }: RawNode): Pick<NodeFacts, 'allocatable' | 'isCloudMachine' | 'volumes'> {
  const { allocatable, volumesAttached = [], volumesInUse = [] } = status;
  return {
    allocatable: resourcesIn([allocatable]),
    isCloudMachine: Boolean(spec?.providerID) && !NO_CLOUD.test(spec?.providerID ?? ''),
    volumes: [...new Set([...volumesInUse, ...volumesAttached.map(({ name }) => name)])].sort(),
  };
}

function readinessOf(raw: RawNode, previous?: NodeFacts): Pick<NodeFacts, 'ready' | 'everReady' | 'heartbeat'> {
  const { status, lastHeartbeatTime = '' } = raw.status?.conditions?.find(({ type }) => type === 'Ready') ?? {};
  return {
    ready: status === 'True',
    everReady: previous?.everReady === true || hasBeenReady(raw),
    heartbeat: lastHeartbeatTime,
  };
}

/** A kubelet registers its node as not Ready, so a node whose condition has not changed since has never been. */
function hasBeenReady({ metadata, status }: RawNode): boolean {
  const condition = status?.conditions?.find(({ type }) => type === 'Ready');
  if (!condition || condition.reason === 'NodeStatusNeverUpdated') return false;
  return condition.status !== 'False' || !(`${condition.lastTransitionTime}` <= `${metadata?.creationTimestamp}`);
}

function countsOf(
  status: RawBudget['status'],
): Pick<BudgetFacts, 'allowed' | 'currentHealthy' | 'desiredHealthy' | 'expected'> {
  const { disruptionsAllowed = 0, currentHealthy = 0, desiredHealthy = 0, expectedPods = 0 } = status ?? {};
  return { allowed: disruptionsAllowed, currentHealthy, desiredHealthy, expected: expectedPods };
}

/** Argo CD's mark comes first, since Helm's annotations outlast a move to it. */
function releaseOf(kind: string, raw: RawWorkload): string | undefined {
  const tracker = trackerOf(kind, raw);
  if (tracker?.isCertain) return applicationKey(tracker.name);
  const { 'meta.helm.sh/release-name': release, 'meta.helm.sh/release-namespace': home } =
    raw.metadata?.annotations ?? {};
  return release && `${home}/${release}`;
}

function workloadFacts(kind: string, raw: RawWorkload): WorkloadFacts {
  const { metadata = {}, spec = {}, status = {} } = raw;
  return {
    key: `${kind}/${metadata.namespace}/${metadata.name}`,
    owner: ownerOf(raw),
    desired: metadata.deletionTimestamp ? 0 : (spec.replicas ?? status.desiredNumberScheduled ?? 0),
    available: status.availableReplicas ?? status.numberAvailable ?? 0,
    isStale: (status.observedGeneration ?? 0) < (metadata.generation ?? 0),
    hasMinReady: Boolean(spec.minReadySeconds),
    container: containerOf(spec.template?.spec),
    release: releaseOf(kind, raw),
    ...(kind === 'DaemonSet' && { imageTag: imageTagOf(spec.template?.spec) }),
  };
}
