import type { Builder } from './builder.js';
import { type Cluster, renderCluster } from './cluster.js';
import { type Entry, looseFiles } from './entries.js';
import type { Repository } from './sources.js';
import { folderAt, isWithin } from './tree.js';

export interface Clues {
  /** The `spec.path` of the live Kustomizations above an object: its own first, and the cluster's root last. */
  appliedFrom: string[];
  /** A file that the cluster is said to read. */
  file: string;
  holdsRelease(cluster: Cluster): boolean;
}

/** The entry that a live cluster stands for, and the others. Several may fit, and then none is its own. */
export async function ownEntry(
  builder: Builder,
  repository: Repository,
  entries: Entry[],
  clues: Clues,
): Promise<{ own?: Entry; others: Entry[] }> {
  const folders = clues.appliedFrom.map(folderAt);
  const own =
    (await byFolders(builder, repository, entries, folders)) ?? (await byContents(builder, repository, entries, clues));
  // An overlay that a live Kustomization applies has no manifest to say so, and is a part of this cluster.
  const isPart = ({ name, isCluster, cluster }: Entry): boolean =>
    name === own?.name ||
    folders.includes(name) ||
    (!isCluster &&
      folders.some((it) => isWithin(it, name)) &&
      [...cluster.inputs].every((it) => own?.cluster.inputs.has(it)));
  return { own, others: entries.filter((entry) => !isPart(entry)) };
}

async function byFolders(
  builder: Builder,
  repository: Repository,
  entries: Entry[],
  folders: string[],
): Promise<Entry | undefined> {
  const applies = ({ layers }: Cluster, folder: string): boolean => layers.some((it) => it.folder === folder);
  const present = folders.filter(
    (it) => repository.tree.hasFolder(it) || entries.some(({ cluster }) => applies(cluster, it)),
  );
  const root = present.at(-1);
  if (root === undefined) return undefined;
  const named = entries.find(({ name }) => name === root);
  const remote = entries.filter((it) => it.roots.remote && applies(it.cluster, folders[0] ?? ''));
  const [fitting, rival] = entries.filter(({ cluster }) => present.every((it) => applies(cluster, it)));
  const known = (rival ? undefined : fitting) ?? (remote.length === 1 ? remote[0] : named);

  let entry = known ?? {
    name: root,
    isCluster: true,
    roots: {},
    cluster: { layers: [], objects: [], inputs: new Set() },
  };
  for (const folder of entry.roots.remote ? [] : present.toReversed()) {
    if (applies(entry.cluster, folder) || !repository.tree.hasFolder(folder)) continue;
    const roots = { ...entry.roots, folders: [...(entry.roots.folders ?? []), folder] };
    entry = { ...entry, roots, cluster: await renderCluster(builder, repository, roots) };
  }
  return entry;
}

async function byContents(
  builder: Builder,
  repository: Repository,
  entries: Entry[],
  clues: Clues,
): Promise<Entry | undefined> {
  const reading = entries.filter(({ cluster }) => cluster.inputs.has(clues.file));
  if (reading.length > 0) {
    const fitting = reading.length === 1 ? reading : reading.filter(({ cluster }) => clues.holdsRelease(cluster));
    return fitting.length === 1 ? fitting[0] : undefined;
  }
  const roots = { files: looseFiles(builder, repository.tree, entries) };
  return { name: '.', isCluster: false, roots, cluster: await renderCluster(builder, repository, roots) };
}
