import { releaseNamesOf, type ReleaseNames } from '../flux-names.js';
import { entriesOf, valueAt } from '../json.js';
import { InvalidDocument, type Path } from '../validation.js';
import { type Manifest, textAt } from './manifests.js';

/** Names something that is not carried over as it is, by its place in an object. */
export type Warn = (path: Path, message: string, where?: Manifest) => void;

export interface HelmRelease extends ReleaseNames {
  manifest: Manifest;
  /** Its own, or the one that it is taken to be in. */
  namespace: string;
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

export function readHelmRelease(manifest: Manifest, known: string | undefined, warn: Warn): HelmRelease {
  const namespace = known ?? 'default';
  if (known === undefined) {
    warn(['metadata'], 'it names no namespace, so "default" is assumed. Give the right one with --namespace.');
  }
  const [releaseName, targetNamespace, storageNamespace] = ['releaseName', 'targetNamespace', 'storageNamespace'].map(
    (key) => textAt(manifest.body, 'spec', key),
  );
  const names = releaseNamesOf({ name: manifest.name, namespace }, { releaseName, targetNamespace, storageNamespace });
  return { manifest, namespace, warn, ...names };
}

/** Each after those that it depends on, and otherwise as they came. */
export function inDependencyOrder(releases: readonly HelmRelease[]): HelmRelease[] {
  const ordered = new Set<HelmRelease>();
  function place(release: HelmRelease, waiting: HelmRelease[]): void {
    if (ordered.has(release)) return;
    if (waiting.includes(release)) {
      const circle = [...waiting.slice(waiting.indexOf(release)), release].map(({ manifest }) => manifest.name);
      const message = `these HelmReleases wait for one another: ${circle.join(' -> ')}. Remove one dependency.`;
      throw new InvalidDocument([release.manifest.locate({ path: ['spec', 'dependsOn'], message })]);
    }
    for (const needed of dependenciesOf(release, releases)) place(needed, [...waiting, release]);
    ordered.add(release);
  }
  for (const release of releases) place(release, []);
  return [...ordered];
}

function dependenciesOf({ manifest, namespace, warn }: HelmRelease, all: readonly HelmRelease[]): HelmRelease[] {
  return entriesOf(valueAt(manifest.body, ['spec', 'dependsOn'])).flatMap((entry, index) => {
    const path = ['spec', 'dependsOn', index];
    const wanted = { name: textAt(entry, 'name'), namespace: textAt(entry, 'namespace') ?? namespace };
    if (textAt(entry, 'readyExpr')) warn([...path, 'readyExpr'], 'only the order is carried over. Add a health check.');
    const named = all.filter((other) => other.manifest !== manifest && other.manifest.name === wanted.name);
    const exact = named.filter((other) => other.namespace === wanted.namespace);
    const found = exact.length > 0 ? exact : named.filter((other) => other.manifest.namespace === undefined);
    if (found.length === 0) {
      warn(path, `HelmRelease ${wanted.namespace}/${wanted.name} is not imported, so no step comes first for it.`);
    }
    return found;
  });
}
