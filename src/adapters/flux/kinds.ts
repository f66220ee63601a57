import { tolerate } from '../kubernetes/api-errors.js';
import type { Api } from '../kubernetes/api.js';
import type { Resource } from '../kubernetes/resources.js';

const SOURCES = 'source.toolkit.fluxcd.io';

/** With the other names that people know them by. */
const KINDS: Record<string, { group: string; aliases: string[] } | undefined> = {
  HelmRelease: { group: 'helm.toolkit.fluxcd.io', aliases: ['hr'] },
  Kustomization: { group: 'kustomize.toolkit.fluxcd.io', aliases: ['ks'] },
  GitRepository: { group: SOURCES, aliases: ['gitrepo', 'git', 'source'] },
  OCIRepository: { group: SOURCES, aliases: ['ocirepo', 'oci', 'source'] },
  HelmRepository: { group: SOURCES, aliases: ['helmrepo', 'source'] },
  HelmChart: { group: SOURCES, aliases: ['hc', 'chart', 'source'] },
  Bucket: { group: SOURCES, aliases: ['source'] },
  ArtifactGenerator: { group: 'source.extensions.fluxcd.io', aliases: ['ag'] },
  ExternalArtifact: { group: SOURCES, aliases: [] },
};

/** An ExternalArtifact has no controller of its own, so it can be neither suspended nor asked to reconcile. */
export function isReconciled(kind: string): boolean {
  return kind !== 'ExternalArtifact';
}

/** What can be suspended. */
export const FLUX_KINDS = Object.keys(KINDS).filter(isReconciled);

/** In any letter case, singular or plural, with or without the API group. `source` means several. */
export function kindsCalled(word: string): string[] {
  const [name = '', ...rest] = word.toLowerCase().split('.');
  const singular = name.replace(/ies$/, 'y').replace(/s$/, '');
  return FLUX_KINDS.filter((kind) => {
    const { group = '', aliases = [] } = KINDS[kind] ?? {};
    return (
      group.startsWith(rest.join('.')) && [kind.toLowerCase(), ...aliases].some((it) => it === name || it === singular)
    );
  });
}

/** The kind in the version that the cluster prefers. Without Flux, this is one request, and undefined. */
export async function fluxResource(api: Api, kind: string): Promise<Resource | undefined> {
  const group = KINDS[kind]?.group;
  if (group === undefined) return undefined;
  const served = await api.transport
    .json<{ versions: { groupVersion: string }[] }>({ action: `discover ${group}`, path: `/apis/${group}` })
    .catch(tolerate(404));
  for (const { groupVersion } of served?.versions ?? []) {
    const resource = await api.discover({ apiVersion: groupVersion, kind });
    if (resource) return resource;
  }
  return undefined;
}
