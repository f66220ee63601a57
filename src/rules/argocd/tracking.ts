import type { Application, ArgoObject, ManagedResource, ResourceRef } from '../../adapters/argocd/objects.js';
import type { KubeObject } from '../../adapters/kubernetes/resources.js';
import { wordAt } from '../../plan/import/argocd-sources.js';

// How Argo CD marks the objects that an Application deploys.

export const TRACKING_ID = 'argocd.argoproj.io/tracking-id';
const CHART_LABEL = 'app.kubernetes.io/instance';
/** The usual setting of `application.instanceLabelKey`, and its default, which charts set too. */
const LABELS = ['argocd.argoproj.io/instance', CHART_LABEL];

export interface Tracker {
  name: string;
  /** Absent for an Application in Argo CD's own namespace. */
  namespace?: string;
  /** The annotation or label that names it. */
  by: string;
  /** Otherwise it may be the chart's own label, and only an Application that lists the object confirms it. */
  isCertain: boolean;
}

export function titleOf({ metadata: { namespace, name } }: ArgoObject, kind = 'Application'): string {
  return `${kind} ${namespace}/${name}`;
}

export function trackerOf(kind: string, { metadata = {} }: KubeObject): Tracker | undefined {
  const id = metadata.annotations?.[TRACKING_ID];
  if (id !== undefined) {
    const [, instance, trackedKind, name] = /^([^:]+):[^:/]*\/([^:]+):[^/]*\/(.*)$/.exec(id) ?? [];
    // Controllers copy annotations, and the copy names another object.
    const isOwn = instance !== undefined && trackedKind === kind && name === metadata.name;
    return isOwn ? { ...instanceOf(instance), by: TRACKING_ID, isCertain: true } : undefined;
  }
  const by = LABELS.find((label) => metadata.labels?.[label]);
  if (by === undefined) return undefined;
  const isApplied = metadata.managedFields?.some(({ manager }) => /^argocd-.*controller$/.test(manager ?? ''));
  return { ...instanceOf(metadata.labels?.[by] ?? ''), by, isCertain: by !== CHART_LABEL || isApplied === true };
}

function instanceOf(instance: string): Pick<Tracker, 'name' | 'namespace'> {
  const [first = '', second] = instance.split('_');
  return second === undefined ? { name: first } : { namespace: first, name: second };
}

export function isTrackerOf(tracker: Tracker | undefined, { metadata }: Application): boolean {
  return tracker?.name === metadata.name && (tracker.namespace ?? metadata.namespace) === metadata.namespace;
}

/** Where its projects and settings are. */
export function homeOf({ metadata, status }: Application): string {
  return status?.controllerNamespace ?? metadata.namespace;
}

export function resourcesOf({ status }: Application): ManagedResource[] {
  return (status?.resources ?? []).filter(({ hook }) => !hook);
}

export function entryFor(
  application: Application,
  { kind, namespace, name }: ResourceRef,
): ManagedResource | undefined {
  return resourcesOf(application).find(
    (it) => it.kind === kind && it.name === name && (!it.namespace || it.namespace === namespace),
  );
}

export function apiVersionOf({ group, version = 'v1' }: ManagedResource): string {
  return group ? `${group}/${version}` : version;
}

export function describeResource({ kind, namespace, name }: ResourceRef): string {
  return `${kind} ${namespace ? `${namespace}/` : ''}${name}`;
}

export function setNameOf({ metadata }: Application): string | undefined {
  return metadata.ownerReferences?.find(({ kind }) => kind === 'ApplicationSet')?.name;
}

export function isWorkload(kind: string): boolean {
  return ['Deployment', 'StatefulSet', 'DaemonSet'].includes(kind);
}

/** The few objects whose marks are worth a look, workloads first. CRDs are never marked. */
export function samplesAmong<T extends { kind: string }>(objects: readonly T[], count: number): T[] {
  const rank = ({ kind }: T): number => (isWorkload(kind) ? 0 : kind === 'Secret' ? 2 : 1);
  return objects
    .filter(({ kind }) => kind !== 'CustomResourceDefinition')
    .sort((a, b) => rank(a) - rank(b))
    .slice(0, count);
}

/** Argo CD prunes what Helm's `resource-policy: keep` would spare, but never a CRD, which it does not track. */
export function isSparedByPruning(kind: string, object: unknown): boolean {
  const options = wordAt(object, 'metadata', 'annotations', SYNC_OPTIONS);
  return kind === 'CustomResourceDefinition' || options.split(',').some((it) => it.trim() === 'Prune=false');
}

export const SYNC_OPTIONS = 'argocd.argoproj.io/sync-options';
