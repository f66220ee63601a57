import { posix } from 'node:path';
import { repositoryKey } from '../plan/git-remote.js';
import { type Manifest, textAt } from '../plan/import/manifests.js';
import { entriesOf, valueAt } from '../plan/json.js';
import { artifactTree } from './artifacts.js';
import type { BuiltObject } from './builder.js';
import { folderAt, type Tree } from './tree.js';

/** What Flux's bootstrap and its operator call the source of the cluster's own repository. */
export const USUAL_SOURCE = 'flux-system';

export interface Repository {
  tree: Tree;
  /** Its address, which tells its sources from those of other repositories. */
  url?: string;
}

export interface SourceFiles {
  tree: Tree;
  /** It also takes files from elsewhere, or merges some. */
  isPartial: boolean;
}

/** The files that a Flux Kustomization is built from. Undefined if they are not this repository's. */
export function sourceFilesOf(
  kustomization: BuiltObject,
  objects: readonly BuiltObject[],
  repository: Repository,
): SourceFiles | undefined {
  const ref = valueAt(kustomization.body, ['spec', 'sourceRef']);
  const { tree } = repository;
  if (textAt(ref, 'kind') !== 'ExternalArtifact') {
    const folder = folderAt(textAt(kustomization.body, 'spec', 'path') ?? '');
    return isOurs({ ref, from: kustomization, folder }, objects, repository) ? { tree, isPartial: false } : undefined;
  }
  for (const generator of objects.filter((it) => it.kind === 'ArtifactGenerator' && isBeside(it, ref, kustomization))) {
    const { spec } = generator.body;
    const artifact = entriesOf(valueAt(spec, ['artifacts'])).find((it) => textAt(it, 'name') === textAt(ref, 'name'));
    const all = entriesOf(valueAt(artifact, ['copy']));
    const copies = all.filter((copy) => {
      const [, alias, folder = ''] = /^@([^/]*)\/?([^/*?[{]*(?=\/))?/.exec(textAt(copy, 'from') ?? '') ?? [];
      const source = entriesOf(valueAt(spec, ['sources'])).find((it) => textAt(it, 'alias') === alias);
      const isCopied = (textAt(copy, 'strategy') ?? 'Overwrite') === 'Overwrite';
      return isCopied && isOurs({ ref: source, from: generator, folder: folderAt(folder) }, objects, repository);
    });
    if (copies.length > 0) return { tree: artifactTree(tree, copies), isPartial: copies.length < all.length };
  }
  return undefined;
}

/** By the source's URL. A mirror or a fork has another, so if no source has ours, the folder's presence decides. */
function isOurs(
  { ref, from, folder }: { ref: unknown; from: BuiltObject; folder: string },
  objects: readonly BuiltObject[],
  { tree, url }: Repository,
): boolean {
  const [kind, name] = [textAt(ref, 'kind') ?? 'GitRepository', textAt(ref, 'name')];
  const source = objects.find((it) => it.kind === kind && it.name === name && isBeside(it, ref, from));
  if (!source || name === USUAL_SOURCE) return true;
  const repositories = objects.filter((it) => it.kind === 'GitRepository');
  const hasOurUrl = (it: Manifest): boolean =>
    url !== undefined && repositoryKey(textAt(it.body, 'spec', 'url') ?? '') === repositoryKey(url);
  if (repositories.some(hasOurUrl) && !hasOurUrl(source)) return false;
  // Every repository and every branch has a root, so that alone shows nothing.
  if (folder === '.') return kind === 'GitRepository' && mayBeAtRoot(from.file) && !objects.some(usesUsualSource);
  return tree.hasFolder(folder);
}

function usesUsualSource({ body }: Manifest): boolean {
  return textAt(body, 'spec', 'sourceRef', 'name') === USUAL_SOURCE;
}

/** Whether a file is where the Kustomization that applies a whole repository is kept. */
export function mayBeAtRoot(file: string): boolean {
  return ['.', USUAL_SOURCE].includes(posix.dirname(file));
}

/** Whether an object is in the namespace that a reference means. One without a namespace may be in any. */
export function isBeside(object: Manifest, ref: unknown, from: Manifest): boolean {
  const wanted = textAt(ref, 'namespace') ?? from.namespace;
  return wanted === undefined || object.namespace === undefined || object.namespace === wanted;
}
