import type { InformerSpec } from '../../adapters/kubernetes/informer.js';
import { DAEMON_SETS, DEPLOYMENTS, DISRUPTION_BUDGETS, NODES, PODS } from '../../adapters/kubernetes/resources.js';
import { type KubeObject, type ObjectOf, REPLICA_SETS, STATEFUL_SETS } from '../../adapters/kubernetes/resources.js';
import { oneLine } from '../../adapters/redaction.js';
import { fromLabelSelector } from '../../plan/selector.js';
import type { BudgetFacts, NodeFacts, Owner, PodFacts, WorkloadFacts } from '../../rules/health/facts.js';
import { absencesOn } from '../../rules/nodes/absence.js';
import { CLAIM_ANNOTATION, isOurAnnotation, parseClaim } from '../../rules/nodes/claim.js';
import { tagOf } from '../../rules/nodes/progress.js';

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

export const nodeSource: InformerSpec<NodeFacts, RawNode> = {
  name: 'facts',
  resource: NODES,
  transform: nodeFacts,
  indexFunc: (node) => [
    ...(node.claim || node.cordoned || !node.ready ? [UNAVAILABLE] : []),
    ...(absencesOn(node).length > 0 ? [HOLDS_ABSENCES] : []),
  ],
};

export const budgetSource: InformerSpec<BudgetFacts, RawBudget> = {
  name: 'facts',
  resource: DISRUPTION_BUDGETS,
  transform: ({ metadata = {}, spec, status }) => ({
    namespace: metadata.namespace ?? '',
    name: metadata.name ?? '',
    resourceVersion: metadata.resourceVersion ?? '',
    selector: spec?.selector && fromLabelSelector(spec.selector),
    allowed: status?.disruptionsAllowed ?? 0,
    desiredHealthy: status?.desiredHealthy ?? 0,
    expected: status?.expectedPods ?? 0,
  }),
  indexFunc: (budget) => [budget.namespace],
};

export const workloadSources = new Map(
  [DEPLOYMENTS, STATEFUL_SETS, DAEMON_SETS, REPLICA_SETS].map((resource): [string, InformerSpec<WorkloadFacts>] => [
    resource.kind,
    {
      name: 'facts',
      resource,
      transform: (raw: RawWorkload) => workloadFacts(resource.kind, raw),
      indexFunc: ({ owner, available, desired, isStale }) => [
        ...(owner ? [owner.key] : []),
        ...(available < desired || isStale ? [SHORT] : []),
      ],
    },
  ]),
);

export function podsOnNode(node: string): InformerSpec<PodFacts, RawPod> {
  return { name: 'facts', resource: PODS, fieldSelector: `spec.nodeName=${node}`, cached: true, transform: podFacts };
}

export function podsInNamespace(namespace: string): InformerSpec<PodFacts, RawPod> {
  const indexFunc = ({ owner }: PodFacts): string[] => (owner ? [owner.key] : []);
  return { name: 'facts', resource: PODS, namespace, transform: podFacts, indexFunc };
}

export function nodeFacts(raw: RawNode, previous?: NodeFacts): NodeFacts {
  const { metadata = {}, spec = {} } = raw;
  const { name = '', uid = '', resourceVersion = '', labels = {}, annotations = {} } = metadata;
  const same = previous?.uid === uid ? previous : undefined;
  const claim = annotations[CLAIM_ANNOTATION];
  return {
    name,
    uid,
    tag: same?.tag ?? tagOf(uid),
    resourceVersion,
    labels,
    annotations: Object.fromEntries(Object.entries(annotations).filter(([key]) => isOurAnnotation(key))),
    taints: spec.taints ?? [],
    cordoned: spec.unschedulable === true,
    deleting: metadata.deletionTimestamp !== undefined,
    ...kubeletOf(raw),
    ...readinessOf(raw, same),
    claim: claim === undefined ? undefined : parseClaim(claim),
  };
}

function kubeletOf({ status }: RawNode): Pick<NodeFacts, 'kubeletVersion' | 'bootId'> {
  return { kubeletVersion: status?.nodeInfo?.kubeletVersion ?? '', bootId: status?.nodeInfo?.bootID ?? '' };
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

function podFacts(raw: RawPod): PodFacts {
  const { metadata = {}, spec, status = {} } = raw;
  const { namespace = '', name = '', uid = '', labels = {}, deletionTimestamp } = metadata;
  const isReady = status.conditions?.some((each) => each.type === 'Ready' && each.status === 'True') === true;
  const ready = isReady && !deletionTimestamp;
  return {
    namespace,
    name,
    uid,
    labels,
    node: spec?.nodeName,
    pinnedTo: pinOf(raw),
    owner: ownerOf(raw),
    ...staticPodFacts(raw),
    runsToEnd: spec?.restartPolicy !== 'Always',
    phase: status.phase ?? 'Pending',
    ready,
    deletedAt: deletionTimestamp ? Date.parse(deletionTimestamp) : undefined,
    hasEmptyDir: hasEmptyDir(raw),
    trouble: ready ? undefined : troubleOf(raw),
  };
}

function staticPodFacts({ metadata, spec }: RawPod): Pick<PodFacts, 'isStatic' | 'imageTag'> {
  if (!('kubernetes.io/config.mirror' in (metadata?.annotations ?? {}))) return { isStatic: false };
  return { isStatic: true, imageTag: imageTagOf(spec) };
}

function imageTagOf(spec: RawPod['spec']): string | undefined {
  return /:([\w.-]+)(@|$)/.exec(spec?.containers[0]?.image ?? '')?.[1];
}

function hasEmptyDir({ spec }: RawPod): boolean {
  return spec?.volumes?.some((volume) => volume.emptyDir) === true;
}

function pinOf({ spec }: RawPod): string | undefined {
  const terms = spec?.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms;
  const byName = terms?.length === 1 ? terms[0]?.matchFields?.find(({ operator }) => operator === 'In') : undefined;
  return byName?.values?.[0] ?? spec?.nodeSelector?.['kubernetes.io/hostname'];
}

function troubleOf({ metadata, status = {} }: RawPod): string {
  if (metadata?.deletionTimestamp) return 'Terminating';
  const unscheduled = status.conditions?.find((each) => each.type === 'PodScheduled' && each.status === 'False');
  if (unscheduled?.message) return `Pending: ${oneLine(unscheduled.message.split('. ')[0] ?? '', 160)}`;
  const containers = [status.initContainerStatuses, status.containerStatuses].flatMap((each) => each ?? []);
  const waiting = containers.find(({ state }) => state?.waiting?.reason)?.state?.waiting?.reason;
  if (waiting) return oneLine(waiting);
  return status.phase === 'Running' ? 'Running, not Ready' : (status.phase ?? 'Pending');
}

function ownerOf({ metadata }: KubeObject): Owner | undefined {
  const owner = metadata?.ownerReferences?.find((each) => each.controller);
  if (!owner) return undefined;
  const key = `${owner.kind}/${metadata?.namespace}/${owner.name}`;
  return owner.apiVersion === 'apps/v1' ? { key } : { key, foreignApi: owner.apiVersion };
}

function workloadFacts(kind: string, raw: RawWorkload): WorkloadFacts {
  const { metadata = {}, spec = {}, status = {} } = raw;
  const { 'meta.helm.sh/release-name': release, 'meta.helm.sh/release-namespace': home } = metadata.annotations ?? {};
  return {
    key: `${kind}/${metadata.namespace}/${metadata.name}`,
    owner: ownerOf(raw),
    desired: metadata.deletionTimestamp ? 0 : (spec.replicas ?? status.desiredNumberScheduled ?? 0),
    available: status.availableReplicas ?? status.numberAvailable ?? 0,
    isStale: (status.observedGeneration ?? 0) < (metadata.generation ?? 0),
    hasMinReady: Boolean(spec.minReadySeconds),
    release: release && `${home}/${release}`,
    ...(kind === 'DaemonSet' && { imageTag: imageTagOf(spec.template?.spec) }),
  };
}
