import { groupOf } from '../manifest/changes.js';

interface Condition {
  type?: string;
  status?: string;
  reason?: string;
}

interface ContainerStatus {
  state?: { waiting?: { reason?: string } };
}

/** The fields of a live object that readiness depends on. Custom resources may put anything in them. */
export interface LiveObject {
  metadata?: { generation?: number; deletionTimestamp?: unknown };
  spec?: {
    replicas?: number;
    paused?: boolean;
    suspend?: boolean;
    updateStrategy?: { type?: string; rollingUpdate?: { partition?: number } };
  };
  status?: {
    observedGeneration?: number | string;
    conditions?: Condition[];
    phase?: string;
    replicas?: number;
    updatedReplicas?: number;
    readyReplicas?: number;
    availableReplicas?: number;
    desiredNumberScheduled?: number;
    updatedNumberScheduled?: number;
    numberAvailable?: number;
    containerStatuses?: ContainerStatus[];
  };
}

export interface ObjectType {
  apiVersion: string;
  kind: string;
}

type Judge = (object: LiveObject) => string | undefined;

const JUDGES = new Map<string, Judge>([
  ['apps/Deployment', deployment],
  ['apps/StatefulSet', statefulSet],
  ['apps/DaemonSet', daemonSet],
  ['apps/ReplicaSet', replicas],
  ['/ReplicationController', replicas],
  ['batch/Job', job],
  ['/Pod', pod],
  ['/PersistentVolumeClaim', ({ status }) => (status?.phase === 'Bound' ? undefined : 'is not bound')],
  ['apiextensions.k8s.io/CustomResourceDefinition', (object) => needs(object, 'Established')],
  ['apiregistration.k8s.io/APIService', (object) => needs(object, 'Available')],
]);

/** Whether objects of this type can be anything but ready. ConfigMaps, Services, roles and the like cannot. */
export function hasReadiness(type: ObjectType): boolean {
  return judgeOf(type) !== undefined;
}

/**
 * What an object still lacks, worded to follow its name; undefined when it is ready. Stricter than kstatus: a Job
 * must complete, a Pod must not have failed, and OnDelete does not excuse old or unready pods.
 */
export function unreadiness(type: ObjectType, object: LiveObject | undefined): string | undefined {
  // A finished Job may be removed by its time to live.
  if (!object) return type.kind === 'Job' ? undefined : 'does not exist';
  if (object.metadata?.deletionTimestamp && type.kind !== 'Job') return 'is being deleted';
  // Argo Rollouts writes a number as text here, and once wrote a hash.
  const observed = Number(object.status?.observedGeneration ?? (groupOf(type) === 'apps' ? 0 : NaN));
  if (observed < (object.metadata?.generation ?? 0)) return 'has a change that its controller has not seen yet';
  return judgeOf(type)?.(object);
}

function judgeOf(type: ObjectType): Judge | undefined {
  const group = groupOf(type);
  const isCustom = group.includes('.') && !group.endsWith('.k8s.io');
  return JUDGES.get(`${group}/${type.kind}`) ?? (isCustom ? customResource : undefined);
}

function deployment(object: LiveObject): string | undefined {
  const { spec, status } = object;
  const desired = spec?.replicas ?? 1;
  const updated = status?.updatedReplicas ?? 0;
  const old = (status?.replicas ?? 0) - updated;
  if (updated < desired) return `has ${updated} of ${desired} pods updated${spec?.paused ? ', and is paused' : ''}`;
  if (old <= 0) return replicas(object);
  const shortfall = unavailable(status?.availableReplicas ?? 0, updated + old);
  return `${shortfall ? `${shortfall}, and ` : ''}still has ${old} of its old pods`;
}

function statefulSet(object: LiveObject): string | undefined {
  const { spec, status } = object;
  const due = (spec?.replicas ?? 1) - (spec?.updateStrategy?.rollingUpdate?.partition ?? 0);
  return outdated(object, status?.updatedReplicas ?? 0, due) ?? replicas(object);
}

function daemonSet(object: LiveObject): string | undefined {
  const { desiredNumberScheduled = 0, updatedNumberScheduled = 0, numberAvailable = 0 } = object.status ?? {};
  return (
    outdated(object, updatedNumberScheduled, desiredNumberScheduled) ??
    unavailable(numberAvailable, desiredNumberScheduled)
  );
}

function replicas({ spec, status }: LiveObject): string | undefined {
  return unavailable(Math.min(status?.readyReplicas ?? 0, status?.availableReplicas ?? 0), spec?.replicas ?? 1);
}

function outdated({ spec }: LiveObject, updated: number, due: number): string | undefined {
  const remedy = spec?.updateStrategy?.type === 'OnDelete' ? '; its strategy is OnDelete, so delete the old ones' : '';
  return updated < due ? `has ${updated} of ${due} pods updated${remedy}` : undefined;
}

function unavailable(available: number, desired: number): string | undefined {
  return available < desired ? `has ${available} of ${desired} pods available` : undefined;
}

function job(object: LiveObject): string | undefined {
  const failed = condition(object, 'Failed');
  if (failed?.status === 'True') return `failed${detail(failed)}`;
  return condition(object, 'Complete')?.status === 'True' || object.spec?.suspend ? undefined : 'has not completed';
}

function pod(object: LiveObject): string | undefined {
  const { phase, containerStatuses = [] } = object.status ?? {};
  if (phase === 'Failed') return 'failed';
  if (phase === 'Succeeded' || condition(object, 'Ready')?.status === 'True') return undefined;
  const reason = containerStatuses.map(({ state }) => state?.waiting?.reason).find(Boolean);
  return `is not Ready${detail({ reason })}`;
}

function customResource(object: LiveObject): string | undefined {
  for (const type of ['Stalled', 'Reconciling']) {
    const found = condition(object, type);
    if (found?.status === 'True') return `is ${type}${detail(found)}`;
  }
  const told = ['Ready', 'Available'].find((type) => condition(object, type));
  return told && needs(object, told);
}

function needs(object: LiveObject, type: string): string | undefined {
  const found = condition(object, type);
  return found?.status === 'True' ? undefined : `is not ${type}${detail(found)}`;
}

function condition({ status }: LiveObject, type: string): Condition | undefined {
  return Array.isArray(status?.conditions) ? status.conditions.find((found) => found?.type === type) : undefined;
}

/** The reason only: a condition's message may quote the release's values, or change every second. */
function detail(found: Condition | undefined): string {
  return typeof found?.reason === 'string' && /^\w{1,80}$/.test(found.reason) ? ` (${found.reason})` : '';
}
