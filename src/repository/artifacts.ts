import { posix } from 'node:path';
import { matchesGlob } from '../plan/glob.js';
import { textAt } from '../plan/import/manifests.js';
import { entriesOf, valueAt } from '../plan/json.js';
import { folderAt, isWithin, type SourceFile, Tree } from './tree.js';

const generated = new WeakMap<Tree, Map<string, Tree>>();

/** The files of an ArtifactGenerator's artifact. `copies` are those of its operations that copy from this repository. */
export function artifactTree(tree: Tree, copies: unknown[]): Tree {
  const known = generated.get(tree) ?? new Map<string, Tree>();
  const key = JSON.stringify(copies);
  const artifact = known.get(key) ?? new Tree(new Map(copies.flatMap((copy) => copied(tree, copy))));
  generated.set(tree, known.set(key, artifact));
  return artifact;
}

/** As `cp -r` would: a folder is copied as a folder, and a pattern's matches without the folders before it. */
function copied(tree: Tree, copy: unknown): [string, SourceFile][] {
  const [from = '', to = ''] = ['from', 'to'].map((key) => textAt(copy, key)?.replace(/^@[^/]*\/?/, ''));
  const source = folderAt(from);
  const single = tree.files.get(source);
  if (single)
    return [[folderAt(/(^|\/)$/.test(to) ? posix.join(to, posix.basename(source)) : to), single]].filter(isFile);

  const firstWildcard = source.search(/[*?[{]/);
  const base = firstWildcard === -1 ? source : posix.dirname(`${source.slice(0, firstWildcard)}x`);
  const into = firstWildcard === -1 ? posix.join(to, posix.basename(source)) : to;
  const exclusions = entriesOf(valueAt(copy, ['exclude'])).map(String);
  return [...tree.files].flatMap(([place, file]): [string, SourceFile][] => {
    if (!isWithin(base, place) || (firstWildcard !== -1 && !matchesGlob(source, place))) return [];
    const rest = base === '.' ? place : place.slice(base.length + 1);
    const names = [place, rest, posix.basename(place)];
    if (exclusions.some((pattern) => names.some((name) => matchesGlob(pattern, name)))) return [];
    return [[folderAt(posix.join(into, rest)), file]];
  });
}

function isFile(entry: (string | SourceFile)[]): entry is [string, SourceFile] {
  return entry[0] !== '.';
}
