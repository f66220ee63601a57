import { posix } from 'node:path';
import type { ArtifactCopy, FluxObject, FluxRef } from '../adapters/flux/objects.js';
import type { ObjectRef } from '../plan/model.js';
import { copiesInto, originOf } from '../rules/flux/artifacts.js';
import { titleOf, versionOwnerOf } from '../rules/flux/helm-release.js';

/** A chart repository, and how to get in. */
export interface Location {
  /** As it was found, so it may hold a password. */
  url: string;
  /** The one chart that it is known to have, under the name that it has there. */
  chart?: string;
  secret?: ObjectRef;
  plainHttp?: boolean;
}

/** What Flux's objects say of one release. */
export interface FluxOrigin {
  /** Where its objects go, which is the namespace that a step names. */
  namespace: string;
  /** Absent when its source is missing, or is a GitRepository or Bucket. */
  location?: Location;
  /** The version, range or tag in Git. */
  declared?: string;
  git?: { url: string; branch?: string; folder: string; file?: string };
}

/** `release` is named by where Helm stores it. */
export function fluxOriginOf(release: ObjectRef, objects: readonly FluxObject[]): FluxOrigin | undefined {
  const owner = objects.find(
    ({ release: names }) => names?.releaseName === release.name && names.storageNamespace === release.namespace,
  );
  if (!owner?.release) return undefined;
  const holder = versionOwnerOf(owner, chartSourcesOf(owner, objects)) ?? owner;
  return {
    namespace: owner.release.targetNamespace,
    location: locationOf(holder.kind === 'OCIRepository' ? holder : find(holder.source, objects), holder.chart),
    declared: holder.declared,
    git: gitOf(holder, objects),
  };
}

/** Where to look for any chart. A registry has no index, so it counts only for the chart that an object names. */
export function fluxRepositories(objects: readonly FluxObject[]): Location[] {
  return objects
    .flatMap((object) => locationOf(object, undefined) ?? [])
    .filter(({ url, chart }) => chart !== undefined || !url.startsWith('oci:'));
}

function find(ref: FluxRef | undefined, objects: readonly FluxObject[]): FluxObject | undefined {
  return ref && objects.find((object) => titleOf(object) === titleOf(ref));
}

/** With an ExternalArtifact, also what that is made of. */
function chartSourcesOf({ source }: FluxObject, objects: readonly FluxObject[]): FluxObject[] {
  const refs = [source, ...copiesOf(source, objects).map((copy) => copy.source)];
  return refs.flatMap((ref) => find(ref, objects) ?? []);
}

function copiesOf(ref: FluxRef | undefined, objects: readonly FluxObject[]): ArtifactCopy[] {
  const artifact = find(ref, objects);
  const generator = find(artifact?.source, objects);
  return artifact && generator ? copiesInto(artifact, generator) : [];
}

function locationOf(source: FluxObject | undefined, chart: string | undefined): Location | undefined {
  if (!source?.url || !['HelmRepository', 'OCIRepository'].includes(source.kind)) return undefined;
  const access = { secret: source.secret, plainHttp: source.isInsecure };
  if (source.kind === 'HelmRepository' && !chart?.includes('/')) return { url: source.url, chart, ...access };
  // In a registry, the chart's name is the last part of the whole path.
  const parts = [source.url.replace(/\/+$/, ''), chart ?? []].flat().join('/').split('/');
  return { url: parts.slice(0, -1).join('/'), chart: parts.at(-1), ...access };
}

function gitOf(holder: FluxObject, objects: readonly FluxObject[]): FluxOrigin['git'] {
  const kustomization = find(holder.appliedBy, objects);
  if (!kustomization?.source) return undefined;
  const { source, path: applied = '' } = kustomization;
  const copies = copiesOf(source, objects);
  function inSource(...parts: string[]): { source: FluxRef; path: string } | undefined {
    const path = posix.join('.', ...parts);
    return source.kind === 'ExternalArtifact' ? originOf(path, copies) : { source, path };
  }
  const path = originFileOf(holder);
  const [folder, file] = [inSource(applied), path ? inSource(applied, path) : undefined];
  const repository = find((file ?? folder)?.source, objects);
  if (repository?.kind !== 'GitRepository' || !repository.url) return undefined;
  return { url: repository.url, branch: repository.branch, folder: folder?.path ?? '.', file: file?.path };
}

/** From the Kustomization's folder. An origin with a `repo` is a remote base, whose file is in another repository. */
function originFileOf({ origin = '' }: FluxObject): string | undefined {
  return /^repo:/m.test(origin) ? undefined : /^path: (\S+)$/m.exec(origin)?.[1];
}
