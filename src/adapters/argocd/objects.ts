import type { ObjectRef } from '../../plan/model.js';
import { tolerate } from '../kubernetes/api-errors.js';
import type { Api, Scope } from '../kubernetes/api.js';
import type { InformerSpec } from '../kubernetes/informer.js';
import type { KubeObject, Resource } from '../kubernetes/resources.js';

// Argo CD's objects, as far as Tidegate reads them. A source may hold values, so none of them may leave an activity.

export interface ArgoObject extends KubeObject {
  metadata: KubeObject['metadata'] & ObjectRef;
}

/** Sources and what each resolved to: the singular keys for `spec.source`, and the plural ones for `spec.sources`. */
export interface Revisions {
  source?: unknown;
  sources?: unknown[];
  revision?: string;
  revisions?: string[];
}

export interface ResourceRef {
  group?: string;
  kind: string;
  namespace?: string;
  name: string;
}

export interface ManagedResource extends ResourceRef {
  version?: string;
  status?: string;
  hook?: boolean;
  requiresPruning?: boolean;
}

export interface SyncRequest extends Revisions {
  prune?: boolean;
  dryRun?: boolean;
  syncOptions?: string[];
  resources?: ResourceRef[];
}

export interface Operation {
  initiatedBy?: { username?: string; automated?: boolean };
  info?: { name: string; value: string }[];
  sync?: SyncRequest;
  retry?: object;
}

export interface OperationState {
  operation: Operation;
  phase: string;
  message?: string;
  startedAt?: string;
  finishedAt?: string;
  syncResult?: Revisions & { resources?: (ResourceRef & { status?: string; hookPhase?: string; message?: string })[] };
}

export interface Application extends ArgoObject {
  spec: Pick<Revisions, 'source' | 'sources'> & {
    project?: string;
    destination?: { name?: string; server?: string; namespace?: string };
    syncPolicy?: { automated?: { enabled?: boolean; prune?: boolean }; syncOptions?: string[]; retry?: object };
  };
  operation?: Operation;
  status?: {
    sync?: Pick<Revisions, 'revision' | 'revisions'> & { status?: string; comparedTo?: Revisions };
    health?: { status?: string; message?: string };
    conditions?: { type: string; message?: string }[];
    resources?: ManagedResource[];
    history?: (Revisions & { id: number })[];
    operationState?: OperationState;
    reconciledAt?: string;
    controllerNamespace?: string;
    sourceType?: string;
    sourceTypes?: string[];
  };
}

export interface ApplicationSet extends ArgoObject {
  spec: { strategy?: { type?: string } };
}

export interface SyncWindow {
  kind?: string;
  schedule?: string;
  duration?: string;
  timeZone?: string;
  applications?: string[];
  namespaces?: string[];
  clusters?: string[];
  andOperator?: boolean;
  manualSync?: boolean;
  description?: string;
}

export interface AppProject extends ArgoObject {
  spec?: { syncWindows?: SyncWindow[] };
}

function resource<T extends KubeObject>(kind: string): Resource<T> {
  return { apiVersion: 'argoproj.io/v1alpha1', kind, plural: `${kind.toLowerCase()}s`, namespaced: true };
}

export const APPLICATIONS = resource<Application>('Application');
export const APPLICATION_SETS = resource<ApplicationSet>('ApplicationSet');
export const PROJECTS = resource<AppProject>('AppProject');

/** Undefined on a cluster without Argo CD, and without the right. */
export function listApplications(api: Api, scope: Scope = {}): Promise<Application[] | undefined> {
  return api.list(APPLICATIONS, scope).catch(tolerate(403, 404));
}

/** For a watch on this object alone. */
export function watchOn<T extends ArgoObject>(target: Resource<T>, { namespace, name }: ObjectRef): InformerSpec<T> {
  const scope = { namespace, fieldSelector: `metadata.name=${name}` };
  return { name: 'argocd', resource: target, ...scope, transform: (raw) => raw as T };
}

/** A hard refresh also drops the manifests, or the error, that Argo CD has cached. */
export async function requestRefresh(api: Api, { metadata }: Application, isHard: boolean): Promise<void> {
  const annotations = { 'argocd.argoproj.io/refresh': isHard ? 'hard' : 'normal' };
  await api.patch(APPLICATIONS, metadata, { metadata: { annotations } }).catch(tolerate(404));
}

export async function requestSetRefresh(api: Api, { metadata }: ApplicationSet): Promise<void> {
  const annotations = { 'argocd.argoproj.io/application-set-refresh': 'true' };
  await api.patch(APPLICATION_SETS, metadata, { metadata: { annotations } }).catch(tolerate(404));
}

/**
 * Starts an operation, unless the Application has changed since it was read. As in Argo CD's own API, the last
 * operation's state goes in the same write, or the controller would take it for this one's.
 */
export async function startOperation(
  api: Api,
  { metadata }: Application,
  operation: Operation,
  annotations: Record<string, string>,
): Promise<void> {
  const { resourceVersion } = metadata;
  const patch = { metadata: { resourceVersion, annotations }, operation, status: { operationState: null } };
  await api.patch(APPLICATIONS, metadata, patch).catch(tolerate(409));
}
