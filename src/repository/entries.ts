import { posix } from 'node:path';
import { textAt } from '../plan/import/manifests.js';
import type { Builder } from './builder.js';
import { type Cluster, idOf, isRemote, renderCluster, type Roots } from './cluster.js';
import { documentsOf, isFluxKustomization, objectsOf } from './objects.js';
import { mayBeAtRoot, type Repository } from './sources.js';
import { folderAt, isKustomizationFile, isWithin, type SourceFile, type Tree } from './tree.js';

/** Where the Flux Operator is told the cluster's folder: in a FluxInstance, or in the values of its chart. */
const SYNC_PATHS = [
  ['spec', 'sync', 'path'],
  ['instance', 'sync', 'path'],
  ['spec', 'values', 'instance', 'sync', 'path'],
];

/** A folder that nothing else in the repository includes: a cluster's root, or an overlay. */
export interface Entry {
  /** Its folder. For a cluster that another one's Kustomization reaches by `kubeConfig`, it is `FOLDER@NAME`. */
  name: string;
  /** It is known to be a whole cluster. Any other may be a part of one, or unused. */
  isCluster: boolean;
  roots: Roots;
  cluster: Cluster;
}

interface Candidate extends Omit<Entry, 'cluster'> {
  /** Another entry that reads all of these files includes it. A declared root has none. */
  marks: string[];
}

/** Finds and renders the entries. Of those that hold no Flux Kustomization, only the ones whose inputs are wanted. */
export async function findEntries(
  builder: Builder,
  repository: Repository,
  isWanted: (inputs: ReadonlySet<string>) => boolean,
): Promise<Entry[]> {
  const { tree } = repository;
  const overlays = overlaysOf(builder, tree);
  const candidates = [
    ...fluxCandidates(builder, tree, overlays),
    ...overlays.filter((folder) => isWanted(builder.stage(tree, folder).inputs)).map((it) => overlayAt(tree, it)),
  ];
  let entries: (Entry & Candidate)[] = [];
  const includes = ({ cluster }: Entry, { marks }: Candidate): boolean => marks.every((it) => cluster.inputs.has(it));
  for (const candidate of candidates) {
    if (entries.some((it) => it.name === candidate.name || (!candidate.isCluster && includes(it, candidate)))) continue;
    const entry = { ...candidate, cluster: await renderCluster(builder, repository, candidate.roots) };
    const found = [entry];
    for (const remote of entry.cluster.objects.filter(isRemote)) {
      const roots = { ...entry.roots, remote: idOf(remote) };
      const name = `${folderAt(textAt(remote.body, 'spec', 'path') ?? '')}@${remote.name}`;
      found.push({ name, isCluster: true, roots, marks: [], cluster: await renderCluster(builder, repository, roots) });
    }
    entries = [...entries.filter((it) => it.isCluster || !found.some((other) => includes(other, it))), ...found];
  }
  return entries.filter((entry) => !entries.some((other) => other !== entry && isAppliedBy(entry, other)));
}

/** A folder such as `clusters/base` has the look of a cluster, but real ones include it. */
function isAppliedBy(entry: Entry & Candidate, other: Entry & Candidate): boolean {
  const includes = (a: Entry, { marks }: Candidate): boolean =>
    marks.length > 0 && marks.every((it) => a.cluster.inputs.has(it));
  return includes(other, entry) && !includes(entry, other);
}

/** The YAML files that no entry and no kustomization reads. What a broken kustomization would read is not known. */
export function looseFiles(builder: Builder, tree: Tree, entries: readonly Entry[]): string[] {
  const staged = kustomizationFolders(tree).map((folder) => builder.stage(tree, folder));
  const read = new Set([...entries.map(({ cluster }) => cluster), ...staged].flatMap(({ inputs }) => [...inputs]));
  const broken = [...tree.files.values()].filter(isBrokenKustomization).map(({ path }) => posix.dirname(path));
  const isLoose = (path: string): boolean => !read.has(path) && !broken.some((folder) => isWithin(folder, path));
  return [...tree.files.keys()].filter((path) => /\.ya?ml$/i.test(path) && !isHidden(path) && isLoose(path));
}

export function isBrokenKustomization(file: SourceFile): boolean {
  return isKustomizationFile(file.path) && documentsOf(file) === undefined;
}

function isHidden(path: string): boolean {
  return /(^|\/)\./.test(path);
}

function kustomizationFolders(tree: Tree): string[] {
  return [...tree.files.keys()]
    .filter((path) => isKustomizationFile(path) && !isHidden(path))
    .map((path) => posix.dirname(path));
}

/** The kustomizations that are no component, and no base of another. */
function overlaysOf(builder: Builder, tree: Tree): string[] {
  const folders = kustomizationFolders(tree);
  const included = new Set(
    folders.flatMap((folder) => [...builder.stage(tree, folder).inputs].filter((it) => posix.dirname(it) !== folder)),
  );
  return folders.filter((folder) => {
    const file = tree.kustomizationIn(folder);
    return file && !included.has(file.path) && textAt(documentsOf(file)?.[0], 'kind') !== 'Component';
  });
}

function overlayAt(tree: Tree, folder: string): Candidate {
  const marks = [tree.kustomizationIn(folder)?.path ?? folder];
  return { name: folder, isCluster: false, roots: { folders: [folder] }, marks };
}

/** The folders that Flux Kustomizations are written in, with those first that are most likely to include the others. */
function fluxCandidates(builder: Builder, tree: Tree, overlays: string[]): Candidate[] {
  const files = [...tree.files.values()].filter(({ path }) => !isHidden(path));
  const written = files.filter((it) => it.text.includes('kustomize.toolkit.fluxcd.io/') && pathsIn(it).length > 0);
  const marksUnder = (folder: string): string[] => written.map(({ path }) => path).filter((it) => isWithin(folder, it));
  const declared = declaredRoots(builder, tree, files, written);
  const clusters = [...declared, ...conventionalRoots(written, declared)].map((folder): Candidate => ({
    name: folder,
    isCluster: true,
    roots: { folders: [folder] },
    marks: declared.includes(folder) ? [] : marksUnder(folder),
  }));
  const others = written.flatMap(({ path }): Candidate[] => {
    const including = overlays.filter((folder) => builder.stage(tree, folder).inputs.has(path));
    if (including.length > 0) return including.map((folder) => overlayAt(tree, folder));
    const folder = posix.dirname(path);
    const siblings = tree.list(folder).filter((it) => tree.files.has(it) && /\.ya?ml$/i.test(it));
    const roots = { files: tree.kustomizationIn(folder) ? [path] : siblings };
    return [
      { name: folder, isCluster: false, roots, marks: marksUnder(folder).filter((it) => roots.files.includes(it)) },
    ];
  });
  const applied = [...new Set(written.flatMap(pathsIn))];
  const isApplied = ({ name }: Candidate): number => Number(applied.some((folder) => isWithin(folder, name)));
  return [...clusters, ...others.sort((a, b) => isApplied(a) - isApplied(b))];
}

/** The folders that a file's Flux Kustomizations apply. A patch of one has no source, and does not count. */
function pathsIn(file: SourceFile): string[] {
  return objectsOf(file)
    .filter((it) => isFluxKustomization(it) && it.body.spec && textAt(it.body, 'spec', 'sourceRef', 'name'))
    .map(({ body }) => folderAt(textAt(body, 'spec', 'path') ?? ''));
}

/** What `flux bootstrap` or the Flux Operator was pointed at. The former leaves a Kustomization that applies itself. */
function declaredRoots(builder: Builder, tree: Tree, files: SourceFile[], written: SourceFile[]): string[] {
  const bootstrapped = written.flatMap((file) =>
    pathsIn(file).filter((folder) => {
      if (!isWithin(folder, file.path) || !builder.stage(tree, folder).inputs.has(file.path)) return false;
      // The root of some other repository is `./` too.
      return folder !== '.' || mayBeAtRoot(file.path);
    }),
  );
  const synced = files
    .filter(({ text }) => /\bsync:/.test(text) && /FluxInstance|\binstance:/.test(text))
    .flatMap((file) => documentsOf(file) ?? [])
    .flatMap((document) => SYNC_PATHS.flatMap((path) => textAt(document, ...path) ?? []));
  return [...new Set([...bootstrapped, ...synced.map(folderAt)])].filter((folder) => tree.hasFolder(folder));
}

/** Flux's guides keep each cluster in `clusters/NAME`. One in which a Kustomization is written twice holds several. */
function conventionalRoots(written: SourceFile[], declared: string[]): string[] {
  const folders = new Set(written.flatMap(({ path }) => /^(?:.*\/)?clusters\/[^/]+(?=\/)/.exec(path) ?? []));
  return [...folders].filter((folder) => {
    if (declared.some((root) => isWithin(folder, root) || isWithin(root, folder))) return false;
    const objects = written.filter(({ path }) => isWithin(folder, path)).flatMap(objectsOf);
    const ids = objects.filter(isFluxKustomization).map(({ namespace, name }) => `${namespace}/${name}`);
    return new Set(ids).size === ids.length;
  });
}
