import type { Health } from '../../plan/model.js';
import { type ClusterView, isFinished, type Owner, partsOf, type PodFacts } from './facts.js';
import { ownersOf } from './owners.js';
import { type Availability, availabilityOf, isBoundToNode, isListed, isStatefulSet, workloadOf } from './workloads.js';

const MEMBER_KINDS = ['StatefulSet', 'Deployment'];

/**
 * Pods that are not interchangeable, and may form a quorum: those of a StatefulSet, or those that an operator runs by
 * itself, by StatefulSets, or by a Deployment each.
 */
export interface StatefulGroup {
  /** The top owner's key and, under an operator, the pods' container: a database's members, but not its exporters. */
  id: string;
  top: Owner;
  /** The workload and container of the pod that it was found by. */
  workload: Owner;
  container: string;
}

export interface GroupAvailability extends Availability {
  /** The key that reasons name it by: that of its one workload, or else of its top owner. */
  key: string;
  /** Its Ready pods before the drain. */
  baseline: number;
}

/** A workload's Ready pods when a node was claimed. */
type Baseline = Owner & { group?: string; ready: number };

export function groupOf(view: ClusterView, pod: PodFacts): StatefulGroup | undefined {
  const workload = workloadOf(view, pod);
  if (!workload || isBoundToNode(workload)) return undefined;
  const isStateful = isStatefulSet(workload) || isRunByOperator(pod);
  if (!isStateful && !isOneOfOperators(view, workload)) return undefined;
  const { container = '' } = pod;
  const top = ownersOf(view, workload).at(-1) ?? workload;
  return { id: top === workload ? top.key : `${top.key}#${container}`, top, workload, container };
}

/** A ReplicationController is a ReplicaSet by its older name. */
function isRunByOperator({ owner }: PodFacts): boolean {
  return owner?.foreignApi !== undefined && !owner.key.startsWith('ReplicationController/');
}

function isOneOfOperators(view: ClusterView, { key, foreignApi }: Owner): boolean {
  const workload = foreignApi ? undefined : view.workload(key);
  return workload?.desired === 1 && workload.owner !== undefined;
}

/** With `hosted`, a member that was evicted counts even while its operator has yet to replace it. */
export function groupAvailability(
  view: ClusterView,
  health: Pick<Health, 'ignore'>,
  group: StatefulGroup,
  hosted: readonly Baseline[] = [],
): GroupAvailability {
  const found = [...workloadsOf(view, group), ...hosted.filter((each) => each.group === group.id)];
  const workloads = [...new Map(found.map((each) => [each.key, each])).values()];
  const parts = workloads
    .filter((workload) => !isListed(view, health.ignore, workload))
    .map((workload) => {
      const standing = availabilityOf(view, health, workload);
      const baseline = hosted.find(({ key }) => key === workload.key)?.ready;
      const desired = workload.foreignApi
        ? Math.max(standing.desired + uncounted(view, workload, standing), baseline ?? 0)
        : standing.desired;
      return { ...standing, desired, baseline: baseline ?? standing.ready };
    });
  const sum = (field: 'desired' | 'ready' | 'baseline'): number => parts.reduce((all, part) => all + part[field], 0);
  return {
    key: (workloads.length > 1 ? group.top : group.workload).key,
    desired: sum('desired'),
    ready: sum('ready'),
    baseline: sum('baseline'),
    example: parts.find((part) => part.example)?.example,
    pods: parts.flatMap((part) => part.pods),
  };
}

/** Found by their pods, and by their owner for those that have no pod just now. */
function workloadsOf(view: ClusterView, { id, top, workload, container }: StatefulGroup): Owner[] {
  if (top === workload) return [workload];
  const { namespace } = partsOf(workload.key);
  const byPods = view.podsRunning(namespace, container).flatMap((pod) => {
    const group = groupOf(view, pod);
    return group?.id === id ? [group.workload] : [];
  });
  const [parent = top] = ownersOf(view, workload);
  const byOwner = MEMBER_KINDS.flatMap((kind) => view.workloadsOwnedBy(parent.key, kind))
    .filter((each) => each.container === container && (isStatefulSet(each) || each.desired === 1))
    .map(({ key }) => ({ key }));
  return [workload, ...byPods, ...byOwner];
}

/** An operator's members that are terminating, or that its object asks for and that have no pod. */
function uncounted(view: ClusterView, workload: Owner, { pods }: Availability): number {
  const unfinished = pods.flat().filter((pod) => !isFinished(pod));
  const present = unfinished.filter((pod) => pod.deletedAt === undefined).length;
  // `replicas` may be that of a StatefulSet or Deployment which the same object owns.
  const delegates = MEMBER_KINDS.some((kind) => view.workloadsOwnedBy(workload.key, kind).length > 0);
  const replicas = delegates ? undefined : view.foreignOwner(workload)?.replicas;
  return Math.max(0, (replicas ?? unfinished.length) - present);
}
