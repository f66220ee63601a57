import type { KubeObject, ObjectOf, PODS } from '../../adapters/kubernetes/resources.js';
import { oneLine } from '../../adapters/redaction.js';
import { parseDuration } from '../../protocol/duration.js';
import { tolerates } from '../../rules/drain/placement.js';
import type { Owner, PodFacts } from '../../rules/health/facts.js';
import { CORDON } from '../../rules/nodes/claim.js';
import { constraintsOf } from './constraints.js';

// The transform of the pod informers, which keeps a few fields of each pod.

type RawPod = ObjectOf<typeof PODS>;

const DO_NOT_DISRUPT = 'karpenter.sh/do-not-disrupt';
/** The annotations, with their values, by which a pod asks autoscalers not to evict it. */
const DO_NOT_EVICT = Object.entries({
  [DO_NOT_DISRUPT]: 'true',
  'karpenter.sh/do-not-evict': 'true',
  'cluster-autoscaler.kubernetes.io/safe-to-evict': 'false',
});

/** All that `podFacts` reads in field sets. */
export const POD_FIELD_SET_KEYS = ['f:nodeName'];

export function podFacts(raw: RawPod): PodFacts {
  const { metadata = {}, spec } = raw;
  const { namespace = '', name = '', uid = '', labels = {}, ownerReferences } = metadata;
  return {
    namespace,
    name,
    uid,
    labels,
    // As for kubectl, only a controller counts as a pod's owner.
    owner: ownerReferences?.some((each) => each.controller) ? ownerOf(raw) : undefined,
    container: containerOf(spec),
    runsToEnd: spec?.restartPolicy !== 'Always',
    doNotEvict: doNotEvictOf(raw),
    ...staticPodFacts(raw),
    ...stateOf(raw),
    ...schedulingOf(raw),
    ...volumesOf(raw),
  };
}

/** Its controller or, since not every operator marks itself as one, its first owner. */
export function ownerOf({ metadata }: KubeObject, namespace = metadata?.namespace): Owner | undefined {
  const owner = metadata?.ownerReferences?.find((each) => each.controller) ?? metadata?.ownerReferences?.[0];
  if (!owner) return undefined;
  const key = `${owner.kind}/${namespace}/${owner.name}`;
  return owner.apiVersion === 'apps/v1' ? { key } : { key, foreignApi: owner.apiVersion };
}

export function containerOf(spec: RawPod['spec']): string | undefined {
  return spec?.containers[0]?.name;
}

export function imageTagOf(spec: RawPod['spec']): string | undefined {
  return /:([\w.-]+)(@|$)/.exec(spec?.containers[0]?.image ?? '')?.[1];
}

function staticPodFacts({ metadata, spec }: RawPod): Pick<PodFacts, 'isStatic' | 'imageTag'> {
  if (!('kubernetes.io/config.mirror' in (metadata?.annotations ?? {}))) return { isStatic: false };
  return { isStatic: true, imageTag: imageTagOf(spec) };
}

function stateOf(raw: RawPod): Pick<PodFacts, 'phase' | 'ready' | 'deletedAt' | 'trouble'> {
  const { metadata: { deletionTimestamp } = {}, status = {} } = raw;
  const isReady = status.conditions?.some((each) => each.type === 'Ready' && each.status === 'True') === true;
  const ready = isReady && !deletionTimestamp;
  return {
    phase: status.phase ?? 'Pending',
    ready,
    deletedAt: deletionTimestamp ? Date.parse(deletionTimestamp) : undefined,
    trouble: ready ? undefined : troubleOf(raw),
  };
}

function troubleOf(raw: RawPod): string {
  const { metadata, status = {} } = raw;
  if (metadata?.deletionTimestamp) return 'Terminating';
  const unscheduled = schedulerMessageOf(raw);
  if (unscheduled) return `Pending: ${oneLine(unscheduled, 160)}`;
  const containers = [status.initContainerStatuses, status.containerStatuses].flatMap((each) => each ?? []);
  const waiting = containers.find(({ state }) => state?.waiting?.reason)?.state?.waiting?.reason;
  if (waiting) return oneLine(waiting);
  return status.phase === 'Running' ? 'Running, not Ready' : (status.phase ?? 'Pending');
}

function schedulerMessageOf({ status }: RawPod): string | undefined {
  const condition = status?.conditions?.find((each) => each.type === 'PodScheduled' && each.status === 'False');
  return condition?.message?.split('. ')[0];
}

function schedulingOf(
  raw: RawPod,
): Pick<PodFacts, 'node' | 'pinnedTo' | 'constraints' | 'ignoresCordon' | 'isBlockedByCordon'> {
  const constraints = raw.spec && constraintsOf(raw.spec);
  // The scheduler's binding has no field manager, so only a creator owns `nodeName`.
  const isBoundDirectly = raw.metadata?.managedFields?.some(
    ({ fieldsV1 }) => (fieldsV1 as { 'f:spec'?: Record<string, unknown> } | undefined)?.['f:spec']?.['f:nodeName'],
  );
  return {
    node: raw.spec?.nodeName,
    pinnedTo: pinOf(raw),
    constraints,
    ignoresCordon: isBoundDirectly === true || tolerates(constraints, CORDON),
    isBlockedByCordon: schedulerMessageOf(raw)?.includes('unschedulable'),
  };
}

function pinOf({ spec }: RawPod): string | undefined {
  const terms = spec?.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms;
  const byName = terms?.length === 1 ? terms[0]?.matchFields?.find(({ operator }) => operator === 'In') : undefined;
  return byName?.values?.[0] ?? spec?.nodeSelector?.['kubernetes.io/hostname'];
}

function volumesOf({ metadata, spec }: RawPod): Pick<PodFacts, 'hasEmptyDir' | 'claims'> {
  const volumes = spec?.volumes ?? [];
  const claims = volumes.flatMap(({ name, ephemeral, persistentVolumeClaim }) =>
    ephemeral ? `${metadata?.name}-${name}` : (persistentVolumeClaim?.claimName ?? []),
  );
  return { hasEmptyDir: volumes.some((volume) => volume.emptyDir), claims: claims.length > 0 ? claims : undefined };
}

/** Karpenter's annotation may also be a duration from the pod's start. */
function doNotEvictOf({ metadata, status }: RawPod): PodFacts['doNotEvict'] {
  const annotations = metadata?.annotations ?? {};
  const [annotation] = DO_NOT_EVICT.find(([key, value]) => annotations[key]?.toLowerCase() === value) ?? [];
  if (annotation) return { annotation };
  const durationMs = parseDuration(annotations[DO_NOT_DISRUPT] ?? '');
  if (!durationMs) return undefined;
  return {
    annotation: DO_NOT_DISRUPT,
    until: status?.startTime ? Date.parse(status.startTime) + durationMs : undefined,
  };
}
