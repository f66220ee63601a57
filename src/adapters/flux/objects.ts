import { type ReleaseNames, releaseNamesOf, VERSION_FIELDS } from '../../plan/flux-names.js';
import { valueAt } from '../../plan/json.js';
import type { ObjectRef, ValuesSource } from '../../plan/model.js';
import { tolerate } from '../kubernetes/api-errors.js';
import type { Api } from '../kubernetes/api.js';
import type { InformerSpec } from '../kubernetes/informer.js';
import type { KubeObject, Resource } from '../kubernetes/resources.js';
import { fluxResource, isReconciled } from './kinds.js';
import { type SuspensionNote, suspensionOf } from './suspension.js';

const REQUESTED_AT = 'reconcile.fluxcd.io/requestedAt';

export interface FluxRef extends ObjectRef {
  kind: string;
}

export interface FluxCondition {
  type: string;
  status: string;
  reason?: string;
  message?: string;
}

/** A Helm revision, as a HelmRelease's status has it. */
export interface Snapshot {
  version: number;
  status: string;
  chartVersion: string;
  lastDeployed?: string;
}

export interface FluxStatus {
  observedGeneration?: number;
  conditions?: FluxCondition[];
  lastHandledReconcileAt?: string;
  history?: Snapshot[];
  lastAttemptedRevision?: string;
  lastAttemptedReleaseAction?: 'install' | 'upgrade';
  installFailures?: number;
  upgradeFailures?: number;
  /** These two are from before Flux 2.2, which kept no history. */
  lastAppliedRevision?: string;
  lastReleaseRevision?: number;
}

/** An ArtifactGenerator's copy operation. Its paths are from the roots of the source and of the artifact. */
export interface ArtifactCopy {
  artifact: string;
  source: FluxRef;
  from: string;
  to: string;
}

/** What Tidegate needs of one of Flux's objects. A HelmRelease's values are not in it. */
export interface FluxObject extends FluxRef {
  resource: Resource;
  generation: number;
  labels: Record<string, string | undefined>;
  /** The token of the last reconcile request. */
  requestedAt?: string;
  isSuspended: boolean;
  note?: SuspensionNote;
  /** The Kustomization that applies it. */
  appliedBy?: FluxRef;
  /** Where it gets its chart or its manifests; of an ExternalArtifact, what makes it. */
  source?: FluxRef;
  /** The HelmChart that Flux has made for a HelmRelease without a `chartRef`. */
  helmChart?: FluxRef;
  /** Of an ArtifactGenerator. */
  copies?: ArtifactCopy[];
  url?: string;
  /** Of a source: its credentials, and whether it speaks plain HTTP to a registry. */
  secret?: ObjectRef;
  isInsecure?: boolean;
  /** Of a GitRepository. */
  branch?: string;
  /** Of a Kustomization: its folder in the source. */
  path?: string;
  /** Kustomize's note of the file that it came from, which a Kustomization's `buildMetadata` asks for. */
  origin?: string;
  /** The name of the chart that a HelmRelease or HelmChart asks for. */
  chart?: string;
  /** The chart version, range or tag that it asks for. */
  declared?: string;
  /** For a HelmRelease whose release is in this cluster. */
  release?: ReleaseNames;
  valuesFrom: ValuesSource[];
  tests: 'off' | 'required' | 'ignored';
  /** How often a HelmRelease's failed action is tried again. A negative number means for ever. */
  retries: Record<'install' | 'upgrade', number>;
  status: FluxStatus;
}

type SourceRef = Omit<FluxRef, 'namespace'> & { namespace?: string };

interface Spec extends Partial<ReleaseNames> {
  suspend?: boolean;
  url?: string;
  secretRef?: { name: string };
  insecure?: boolean;
  ref?: { branch?: string };
  path?: string;
  kubeConfig?: object;
  sourceRef?: SourceRef;
  chartRef?: SourceRef;
  chart?: string | { spec?: { chart?: string; sourceRef?: SourceRef } };
  valuesFrom?: (Pick<ValuesSource, 'kind' | 'name'> & Partial<ValuesSource>)[];
  test?: { enable?: boolean; ignoreFailures?: boolean };
  install?: { remediation?: { retries?: number } };
  upgrade?: { remediation?: { retries?: number } };
  sources?: (SourceRef & { alias: string })[];
  artifacts?: { name: string; copy?: { from: string; to: string }[] }[];
}

type Raw = KubeObject & { spec?: Spec; status?: FluxStatus & { helmChart?: string } };

/** None on a cluster without Flux. */
export async function listFlux(api: Api, kind: string, namespace?: string): Promise<FluxObject[]> {
  const resource = await fluxResource(api, kind);
  if (!resource) return [];
  const found = await api.list(resource, { namespace }).catch(tolerate(404));
  return (found ?? []).map((raw) => project(resource, raw));
}

export async function getFlux(api: Api, ref: FluxRef | undefined): Promise<FluxObject | undefined> {
  const resource = ref && (await fluxResource(api, ref.kind));
  const raw = resource && (await api.get(resource, ref));
  return raw && project(resource, raw);
}

export async function reread(api: Api, object: FluxObject): Promise<FluxObject | undefined> {
  const raw = await api.get(object.resource, object);
  return raw && project(object.resource, raw);
}

/** For a watch on this object alone. */
export function watchOn({ resource, namespace, name }: FluxObject): InformerSpec<FluxObject> {
  const scope = { namespace, fieldSelector: `metadata.name=${name}` };
  return { name: 'flux', resource, ...scope, transform: (raw) => project(resource, raw) };
}

/** With `reset`, a HelmRelease also forgets its failures, and so tries once more. */
export async function requestReconcile(api: Api, object: FluxObject, { reset = false } = {}): Promise<void> {
  if (!isReconciled(object.kind)) return;
  const now = new Date().toISOString();
  const annotations = { [REQUESTED_AT]: now, ...(reset && { 'reconcile.fluxcd.io/resetAt': now }) };
  await api.patch(object.resource, object, { metadata: { annotations } }).catch(tolerate(404));
}

function project(resource: Resource, raw: Raw): FluxObject {
  const { kind } = resource;
  const { name = '', namespace = '', generation = 0, labels = {}, annotations } = raw.metadata ?? {};
  const { spec = {}, status = {} } = raw;
  const declared = VERSION_FIELDS[kind]?.map((field) => valueAt(raw, field.split('.'))).find(Boolean);
  return {
    resource,
    kind,
    namespace,
    name,
    generation,
    labels,
    requestedAt: annotations?.[REQUESTED_AT],
    ...suspensionOf(kind, raw),
    appliedBy: kustomizationIn(labels),
    source: sourceIn(spec, namespace),
    helmChart: helmChartIn(spec, status.helmChart),
    copies: copiesIn(spec, namespace),
    ...locationIn(spec, namespace),
    origin: annotations?.['config.kubernetes.io/origin'],
    declared: typeof declared === 'string' ? declared : undefined,
    release: kind === 'HelmRelease' && !spec.kubeConfig ? releaseNamesOf({ name, namespace }, spec) : undefined,
    valuesFrom: (spec.valuesFrom ?? []).map((it) => ({ valuesKey: 'values.yaml', optional: false, ...it, namespace })),
    tests: testsIn(spec),
    retries: retriesIn(spec),
    status: statusIn(status),
  };
}

/** Without the inventory, which may be large. */
function statusIn(status: FluxStatus): FluxStatus {
  const { observedGeneration, conditions, lastHandledReconcileAt, history, installFailures, upgradeFailures } = status;
  const { lastAttemptedRevision, lastAttemptedReleaseAction, lastAppliedRevision, lastReleaseRevision } = status;
  const attempt = { lastAttemptedRevision, lastAttemptedReleaseAction, installFailures, upgradeFailures };
  const outcome = { history, lastAppliedRevision, lastReleaseRevision };
  return { observedGeneration, conditions, lastHandledReconcileAt, ...attempt, ...outcome };
}

function retriesIn({ install, upgrade }: Spec): FluxObject['retries'] {
  return { install: install?.remediation?.retries ?? 0, upgrade: upgrade?.remediation?.retries ?? 0 };
}

function helmChartIn({ chartRef }: Spec, key = ''): FluxRef | undefined {
  const [namespace, name] = key.split('/');
  return namespace && name && !chartRef ? { kind: 'HelmChart', namespace, name } : undefined;
}

function copiesIn({ sources = [], artifacts }: Spec, namespace: string): ArtifactCopy[] | undefined {
  const pathIn = (place: string): string => place.replace(/^@[^/]*\/?/, '');
  return artifacts?.flatMap(({ name, copy = [] }) =>
    copy.flatMap(({ from, to }) => {
      const source = sources.find(({ alias }) => from.split('/')[0] === `@${alias}`);
      return source
        ? [{ artifact: name, source: resolved(source, namespace), from: pathIn(from), to: pathIn(to) }]
        : [];
    }),
  );
}

function locationIn(spec: Spec, namespace: string): Partial<FluxObject> {
  const { url, secretRef, insecure, ref, path, chart } = spec;
  return {
    url,
    secret: secretRef && { namespace, name: secretRef.name },
    isInsecure: insecure,
    branch: ref?.branch,
    path,
    chart: typeof chart === 'string' ? chart : chart?.spec?.chart,
  };
}

function kustomizationIn(labels: Record<string, string>): FluxRef | undefined {
  const [name, namespace] = ['name', 'namespace'].map((key) => labels[`kustomize.toolkit.fluxcd.io/${key}`]);
  return name && namespace ? { kind: 'Kustomization', name, namespace } : undefined;
}

function sourceIn({ chartRef, chart, sourceRef }: Spec, namespace: string): FluxRef | undefined {
  const ref = chartRef ?? (typeof chart === 'object' ? chart.spec?.sourceRef : sourceRef);
  return ref && resolved(ref, namespace);
}

function resolved(ref: SourceRef, namespace: string): FluxRef {
  return { kind: ref.kind, name: ref.name, namespace: ref.namespace || namespace };
}

function testsIn({ test }: Spec): FluxObject['tests'] {
  if (!test?.enable) return 'off';
  return test.ignoreFailures ? 'ignored' : 'required';
}
