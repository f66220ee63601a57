export const API_VERSIONS = {
  HelmRelease: 'helm.toolkit.fluxcd.io/v2',
  Kustomization: 'kustomize.toolkit.fluxcd.io/v1',
  GitRepository: 'source.toolkit.fluxcd.io/v1',
  HelmRepository: 'source.toolkit.fluxcd.io/v1',
  HelmChart: 'source.toolkit.fluxcd.io/v1',
  OCIRepository: 'source.toolkit.fluxcd.io/v1',
  ExternalArtifact: 'source.toolkit.fluxcd.io/v1',
  ArtifactGenerator: 'source.extensions.fluxcd.io/v1beta1',
};
export const FILE = 'apps/release.yaml';
export const REQUESTED = 'reconcile.fluxcd.io/requestedAt';
/** A label that hides an object from the controllers, as one of another shard is. */
export const ASLEEP = 'test.tidegate.io/asleep';

/** With the fields that Flux's schemas require. No test lasts an interval, so Flux acts only on a change or a request. */
export function fluxObject(kind: string, namespace: string, name: string, spec = {}) {
  const required = {
    ...(!['ExternalArtifact', 'ArtifactGenerator'].includes(kind) && { interval: '1h' }),
    ...(kind === 'Kustomization' && { prune: false }),
  };
  return { apiVersion: API_VERSIONS[kind], kind, metadata: { name, namespace }, spec: { ...required, ...spec } };
}

export function conditionOf(object, type: string) {
  return object?.status?.conditions?.find((it) => it.type === type);
}

export function holds(object, type: string) {
  return conditionOf(object, type)?.status === 'True';
}
