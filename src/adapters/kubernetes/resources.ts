import type * as k8s from '@kubernetes/client-node';

/** A type of the client library as it is on the wire, where times are strings. */
export type Wire<T> = T extends Date ? string : T extends object ? { [K in keyof T]: Wire<T[K]> } : T;

export interface KubeObject {
  apiVersion?: string;
  kind?: string;
  metadata?: Wire<k8s.V1ObjectMeta>;
}

/** An object of a kind that is known only at run time. */
export type AnyObject = KubeObject & Record<string, unknown>;

export interface Kind {
  apiVersion: string;
  kind: string;
}

export interface Resource<T extends KubeObject = AnyObject> extends Kind {
  plural: string;
  namespaced: boolean;
  /** Never set: it carries the type of the objects. */
  object?: T;
}

function resource<T extends KubeObject>(apiVersion: string, kind: string, namespaced = true): Resource<T> {
  return { apiVersion, kind, plural: `${kind.toLowerCase()}s`, namespaced };
}

export const NODES = resource<Wire<k8s.V1Node>>('v1', 'Node', false);
export const NAMESPACES = resource<Wire<k8s.V1Namespace>>('v1', 'Namespace', false);
export const PODS = resource<Wire<k8s.V1Pod>>('v1', 'Pod');
export const SECRETS = resource<Wire<k8s.V1Secret>>('v1', 'Secret');
export const CONFIG_MAPS = resource<Wire<k8s.V1ConfigMap>>('v1', 'ConfigMap');
export const VOLUMES = resource<Wire<k8s.V1PersistentVolume>>('v1', 'PersistentVolume', false);
export const VOLUME_CLAIMS = resource<Wire<k8s.V1PersistentVolumeClaim>>('v1', 'PersistentVolumeClaim');
export const VOLUME_ATTACHMENTS = resource<Wire<k8s.V1VolumeAttachment>>(
  'storage.k8s.io/v1',
  'VolumeAttachment',
  false,
);
export const EVENTS = resource<Wire<k8s.CoreV1Event>>('v1', 'Event');
export const DEPLOYMENTS = resource<Wire<k8s.V1Deployment>>('apps/v1', 'Deployment');
export const STATEFUL_SETS = resource<Wire<k8s.V1StatefulSet>>('apps/v1', 'StatefulSet');
export const DAEMON_SETS = resource<Wire<k8s.V1DaemonSet>>('apps/v1', 'DaemonSet');
export const REPLICA_SETS = resource<Wire<k8s.V1ReplicaSet>>('apps/v1', 'ReplicaSet');
export const JOBS = resource<Wire<k8s.V1Job>>('batch/v1', 'Job');
export const CRDS = resource<AnyObject>('apiextensions.k8s.io/v1', 'CustomResourceDefinition', false);
export const LEASES = resource<Wire<k8s.V1Lease>>('coordination.k8s.io/v1', 'Lease');
export const DISRUPTION_BUDGETS = resource<Wire<k8s.V1PodDisruptionBudget>>('policy/v1', 'PodDisruptionBudget');

export type ObjectOf<R> = R extends Resource<infer T> ? T : never;

export interface Address {
  namespace?: string;
  name: string;
}

export function groupPath(apiVersion: string): string {
  return `/${apiVersion.includes('/') ? 'apis' : 'api'}/${apiVersion.split('/').map(encodeURIComponent).join('/')}`;
}

export function pathOf(target: Resource<KubeObject>, { namespace, name }: Partial<Address>): string {
  const scope = target.namespaced && namespace ? `/namespaces/${encodeURIComponent(namespace)}` : '';
  return `${groupPath(target.apiVersion)}${scope}/${target.plural}${name ? `/${encodeURIComponent(name)}` : ''}`;
}

/** As in `get secrets db/login`, or `list pods in db`. */
export function actionOn(verb: string, target: Resource<KubeObject>, { namespace, name }: Partial<Address>): string {
  const scope = target.namespaced ? namespace : undefined;
  if (name) return `${verb} ${target.plural} ${scope ? `${scope}/` : ''}${name}`;
  return `${verb} ${target.plural}${scope ? ` in ${scope}` : ''}`;
}
