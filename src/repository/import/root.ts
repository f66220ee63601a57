import { existsSync, readFileSync } from 'node:fs';
import { dirname, join, posix, relative } from 'node:path';
import { folderFiles } from '../../adapters/files/folder.js';
import { branchAt, type Checkout, checkoutRootOf } from '../../plan/import/checkout.js';
import { textAt } from '../../plan/import/manifests.js';
import { isFluxKustomization, objectsOf } from '../objects.js';
import { folderAt, isKustomizationFile, loadTree, type Tree } from '../tree.js';

const MAX_LEVELS = 8;

/**
 * The root of a repository that is no Git checkout, such as an unpacked archive: the nearest folder, from this one up,
 * that holds the bases and the paths that its files name.
 */
export async function guessRoot(folder: string): Promise<string> {
  let root = folder;
  for (let round = 0; round < MAX_LEVELS; round += 1) {
    const above = ancestorsOf(root);
    const higher = above[levelsNeeded(await loadTree(folderFiles(root)), root, above) - 1];
    if (higher === undefined) break;
    root = higher;
  }
  return root;
}

/**
 * What all files under a root have in common. Outside a checkout, paths in Git are taken from the working directory,
 * unless Flux's own paths show that this is the root.
 */
export function checkoutAt(root: string, tree: Tree): Omit<Checkout, 'file'> & { prefix: string } {
  if (checkoutRootOf(root) === root) return { prefix: '', branch: branchAt(root), isCertain: true };
  const below = relative('.', root);
  const isRoot = [...tree.files.values()].some(({ text }) => text.includes('kustomize.toolkit.fluxcd.io/'));
  return { prefix: isRoot || below.startsWith('..') ? '' : below, isCertain: false };
}

/** The URL of a checkout's `origin`. */
export function originOf(root: string): string | undefined {
  const file = join(root, '.git', 'config');
  return existsSync(file)
    ? /\[remote "origin"\][^[]*?\burl *= *(\S+)/.exec(readFileSync(file, 'utf8'))?.[1]
    : undefined;
}

function ancestorsOf(folder: string): string[] {
  const above: string[] = [];
  for (let it = dirname(folder); it !== dirname(it) && above.length < MAX_LEVELS; it = dirname(it)) above.push(it);
  return above;
}

function levelsNeeded(tree: Tree, root: string, above: string[]): number {
  const levels = [...tree.files.values()].flatMap((file) => {
    if (isKustomizationFile(file.path)) {
      const places = (file.text.match(/(\.\.\/)+[\w./-]*/g) ?? []).map((it) => posix.join(file.path, '..', it));
      return places.filter((it) => existsSync(join(root, it))).map((it) => it.split('../').length - 1);
    }
    if (!/(kustomize\.toolkit|source\.extensions)\.fluxcd\.io/.test(file.text)) return [];
    const applied = objectsOf(file)
      .filter(isFluxKustomization)
      .map(({ body }) => textAt(body, 'spec', 'path') ?? '');
    const copied = [...file.text.matchAll(/from: *["']?@[\w-]+\/([\w./-]+)\//g)].map(([, path = '']) => path);
    const missing = [...applied, ...copied].map(folderAt).filter((it) => !tree.hasFolder(it));
    return missing.map((it) => above.findIndex((folder) => existsSync(join(folder, it))) + 1);
  });
  return levels.reduce((most, it) => Math.max(most, it), 0);
}
