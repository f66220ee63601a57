import { releaseNamesOf, type ReleaseNames } from '../flux-names.js';
import { valueAt } from '../json.js';
import { formatPath, type Path } from '../validation.js';
import type { FluxOptions } from './flux-options.js';
import { type Manifest, textAt } from './manifests.js';
import type { Origin } from './rendering.js';
import type { Note } from './warnings.js';

const PATCH_KEYS = ['patches', 'patchesStrategicMerge', 'patchesJson6902', 'components', 'replacements'];

/** Names something that is not carried over as it is, by its place in an object. */
export type Warn = (path: Path, message: string, where?: Manifest, topic?: string) => void;

export interface HelmRelease extends ReleaseNames {
  manifest: Manifest;
  /** Its own, or the one that it is taken to be in. */
  namespace: string;
  /** Absent if it is taken as it is written. */
  origin?: Origin;
  /** Why it may differ from what is in the cluster. */
  doubts: string[];
  warn: Warn;
}

export function isHelmRelease({ group, kind }: Manifest): boolean {
  return group === 'helm.toolkit.fluxcd.io' && kind === 'HelmRelease';
}

export function isFluxSource({ group }: Manifest): boolean {
  return group === 'source.toolkit.fluxcd.io';
}

export function fileOf(manifest: Manifest): string {
  return manifest.locate({ path: [], message: '' }).file ?? '';
}

/** The object's own namespace, or that of the nearest kustomization.yaml in or above its folder that sets one. */
export function namespaceOf(manifest: Manifest, all: readonly Manifest[]): string | undefined {
  if (manifest.namespace !== undefined) return manifest.namespace;
  const folderOf = (other: Manifest): string => fileOf(other).replace(/[^/]*$/, '');
  const above = all
    .filter((other) => textAt(other.body, 'namespace') && /(^|\/)kustomization\.ya?ml$/.test(fileOf(other)))
    .filter((other) => fileOf(manifest).startsWith(folderOf(other)));
  const [nearest] = above.sort((a, b) => folderOf(b).length - folderOf(a).length);
  return nearest && textAt(nearest.body, 'namespace');
}

/** As a patch of a HelmRelease does not. */
export function namesNoChart({ body }: Manifest): boolean {
  return !valueAt(body, ['spec', 'chartRef']) && !valueAt(body, ['spec', 'chart', 'spec', 'sourceRef']);
}

export function warnerFor(manifest: Manifest, notes: Note[]): Warn {
  return (path, message, where = manifest, topic = undefined) => {
    const words = [`${where.kind} ${where.name}`, formatPath(path), message].filter(Boolean).join(': ');
    notes.push({ ...where.locate({ path, message: words }), path: [], topic });
  };
}

export function readHelmRelease(
  manifest: Manifest,
  all: readonly Manifest[],
  options: FluxOptions,
  notes: Note[],
): HelmRelease {
  const warn = warnerFor(manifest, notes);
  const known = namespaceOf(manifest, all) ?? options.namespace;
  const namespace = known ?? 'default';
  if (known === undefined) {
    warn(['metadata'], 'it names no namespace, so "default" is assumed. Give the right one with --namespace.');
  }
  const [releaseName, targetNamespace, storageNamespace] = ['releaseName', 'targetNamespace', 'storageNamespace'].map(
    (key) => textAt(manifest.body, 'spec', key),
  );
  const names = releaseNamesOf({ name: manifest.name, namespace }, { releaseName, targetNamespace, storageNamespace });
  const origin = options.origins?.get(manifest.body);
  const doubt = origin ? undefined : options.doubts?.get(fileOf(manifest));
  const doubts = [...(origin?.doubts ?? []), ...(doubt ? [doubt] : []), ...unappliedPatches(manifest, all)];
  return { manifest, namespace, origin, doubts, warn, ...names };
}

function unappliedPatches(release: Manifest, all: readonly Manifest[]): string[] {
  const isPatch = (it: Manifest): boolean =>
    it !== release && isHelmRelease(it) && it.name === release.name && namesNoChart(it);
  const listsPatches = (it: Manifest): boolean =>
    ['', 'Kustomization', 'Component'].includes(it.kind) &&
    [it.body, it.body.spec].some((part) => PATCH_KEYS.some((key) => Array.isArray(valueAt(part, [key]))));
  return all.filter((it) => isPatch(it) || listsPatches(it)).map((it) => `a patch in ${fileOf(it)} is not applied`);
}
