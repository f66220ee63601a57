import type { Manifest } from './api.js';
import type { PodSetting } from './kubelets/settings.js';

/** The pods are labelled `app=NAME`. `start`, `stop`, `ready`, `fail`, `run` and `log` are those of PodSetting. */
export interface PodOptions extends Partial<Record<PodSetting, string | boolean>> {
  name: string;
  namespace?: string;
  image?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  nodeSelector?: Record<string, string>;
  /** More fields of the pod's spec, such as `nodeName`, `volumes` or `tolerations`. */
  podSpec?: object;
}

export interface WorkloadOptions extends PodOptions {
  replicas?: number;
  /** No two pods share a node, so with as many replicas as nodes an evicted pod waits for its own node. */
  onePerNode?: boolean;
  /** More fields of the workload's spec. */
  spec?: object;
}

export function namespace(name: string): Manifest {
  return { apiVersion: 'v1', kind: 'Namespace', metadata: { name } };
}

export function deployment(options: WorkloadOptions): Manifest {
  return workload('Deployment', options, { replicas: options.replicas ?? 1 });
}

/** Its members start side by side. */
export function statefulSet(options: WorkloadOptions): Manifest {
  const { name, replicas = 3 } = options;
  return workload('StatefulSet', options, { replicas, serviceName: name, podManagementPolicy: 'Parallel' });
}

export function daemonSet(options: WorkloadOptions): Manifest {
  return workload('DaemonSet', options, {});
}

/** A pod that no controller owns. */
export function pod(options: PodOptions): Manifest {
  const { metadata, spec } = podTemplate(options);
  return { apiVersion: 'v1', kind: 'Pod', metadata: { ...identity(options), ...metadata }, spec };
}

export function job(options: PodOptions & { spec?: object }): Manifest {
  const template = podTemplate({ ...options, podSpec: { restartPolicy: 'Never', ...options.podSpec } });
  const spec = { backoffLimit: 0, template, ...options.spec };
  return { apiVersion: 'batch/v1', kind: 'Job', metadata: identity(options), spec };
}

/** A PodDisruptionBudget over the pods of the workload `app`, which by default has the same name. */
export function pdb(options: {
  name: string;
  namespace?: string;
  app?: string;
  minAvailable?: number | string;
  maxUnavailable?: number | string;
}): Manifest {
  const { name, app = name, minAvailable, maxUnavailable } = options;
  const spec = { selector: { matchLabels: { app } }, minAvailable, maxUnavailable };
  return { apiVersion: 'policy/v1', kind: 'PodDisruptionBudget', metadata: identity(options), spec };
}

export function secret(options: { name: string; namespace?: string; data: Record<string, string> }): Manifest {
  return { apiVersion: 'v1', kind: 'Secret', metadata: identity(options), stringData: options.data };
}

export function configMap(options: { name: string; namespace?: string; data: Record<string, string> }): Manifest {
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata: identity(options), data: options.data };
}

function identity({ name, namespace = 'default' }: { name: string; namespace?: string }): object {
  return { name, namespace };
}

function workload(kind: string, options: WorkloadOptions, fields: object): Manifest {
  const selector = { matchLabels: { app: options.name } };
  const spec = { ...fields, selector, template: podTemplate(options), ...options.spec };
  return { apiVersion: 'apps/v1', kind, metadata: identity(options), spec };
}

function podTemplate(options: WorkloadOptions): { metadata: object; spec: object } {
  const { name, image = 'sandbox/app', nodeSelector, start, stop, ready, fail, run, log } = options;
  const settings = Object.entries({ start, stop, ready, fail, run, log }).filter(([, value]) => value !== undefined);
  const annotations = Object.fromEntries(settings.map(([setting, value]) => [`sandbox/${setting}`, String(value)]));
  const apart = { labelSelector: { matchLabels: { app: name } }, topologyKey: 'kubernetes.io/hostname' };
  const affinity = { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [apart] } };
  return {
    metadata: { labels: { app: name, ...options.labels }, annotations: { ...annotations, ...options.annotations } },
    spec: {
      containers: [{ name: 'app', image }],
      nodeSelector,
      ...(options.onePerNode && { affinity }),
      ...options.podSpec,
    },
  };
}

/**
 * A StatefulSet whose member N can run only on `nodes[N]`, held there by a local volume as a database's would be.
 * Apply the whole list.
 */
export function pinnedStatefulSet(options: WorkloadOptions & { nodes: string[] }): Manifest[] {
  const { name, namespace = 'default', nodes } = options;
  const storage = { accessModes: ['ReadWriteOnce'], storageClassName: '' };
  const claimSpec = { ...storage, resources: { requests: { storage: '1Gi' } } };
  const volumeName = (ordinal: number): string => `${namespace}-data-${name}-${ordinal}`;
  const volumes = nodes.map((node, ordinal) => {
    const onNode = { matchExpressions: [{ key: 'kubernetes.io/hostname', operator: 'In', values: [node] }] };
    const nodeAffinity = { required: { nodeSelectorTerms: [onNode] } };
    const spec = { ...storage, capacity: { storage: '1Gi' }, local: { path: '/data' }, nodeAffinity };
    return { apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name: volumeName(ordinal) }, spec };
  });
  // Bound from the start: the volume controller may not look at a new claim again for 15 seconds.
  const annotations = { 'pv.kubernetes.io/bind-completed': 'yes' };
  const claims = nodes.map((_, ordinal) => ({
    apiVersion: 'v1',
    kind: 'PersistentVolumeClaim',
    metadata: { name: `data-${name}-${ordinal}`, namespace, annotations },
    spec: { ...claimSpec, volumeName: volumeName(ordinal) },
  }));
  const spec = { volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: claimSpec }], ...options.spec };
  return [...volumes, ...claims, statefulSet({ ...options, replicas: nodes.length, spec })];
}
