import { posix } from 'node:path';
import { isHelmRelease, namesNoChart } from '../../plan/import/flux-release.js';
import { isSucPlan } from '../../plan/import/suc-plan.js';
import { valueAt } from '../../plan/json.js';
import { printable, quote } from '../../plan/validation.js';
import { UsageError } from '../../protocol/errors.js';
import { few } from '../../protocol/text.js';
import { asWritten, type Builder, type BuiltObject } from '../builder.js';
import { renderCluster } from '../cluster.js';
import { type Entry, looseFiles } from '../entries.js';
import type { Repository } from '../sources.js';
import { isWithin, type Tree } from '../tree.js';
import { isImportable, type Selection } from './selection.js';

const MAX_LISTED = 30;

/** An entry, or the files of one folder that nothing includes. */
interface Part {
  name: string;
  roots: Entry['roots'];
  objects: BuiltObject[];
  inputs: ReadonlySet<string>;
}

export interface Scope {
  builder: Builder;
  repository: Repository;
  selection: Selection;
  entries: Entry[];
}

/** The one cluster to import, and the entries that are no part of it; or else the rivals, of which there may be none. */
export type Choice = { own: Entry; others: Entry[] } | { rivals: string[] };

export async function chooseEntry(scope: Scope, wanted: string | undefined): Promise<Choice> {
  const { builder, repository, selection, entries } = scope;
  const all = entries.filter(({ cluster }) => selection.importables(cluster.objects).length > 0);
  const loose = loosePartsOf(repository.tree, looseFiles(builder, repository.tree, entries));
  const selected = loose.filter(({ objects }) => objects.some((it) => isImportable(it) && selection.hasFile(it.file)));
  const [fitting, fittingLoose] = [narrowed(all, wanted), narrowed(selected, wanted)];
  if (wanted !== undefined && fitting.length + fittingLoose.length === 0) {
    const names = listed([...all, ...selected].map(({ name }) => name)) || 'none';
    throw new UsageError(
      printable(`--entry: ${quote(wanted)} applies nothing of the input. The entries that do are: ${names}.`),
    );
  }

  const clusters = fitting.filter(({ isCluster }) => isCluster);
  const named = clusters.filter(({ name }) => name !== '.' && selection.paths.includes(name));
  const [own, rival] = named.length === selection.paths.length ? named : clusters;
  if (own)
    return rival ? { rivals: clusters.map(({ name }) => name) } : { own, others: entries.filter((it) => it !== own) };

  const candidates = [...fitting.map(partOf), ...fittingLoose];
  const parts = candidates.filter((part) => !candidates.some((other) => other !== part && omits(other, part)));
  const rivals = conflicting(parts, (it) => isImportable(it) && !selection.excludes(it.file));
  if (rivals.length > 0 || parts.length === 0) return { rivals: rivals.map(({ name }) => name) };

  // Nothing says what else is in the cluster, so sources and variables are taken from wherever they are unambiguous.
  const bare = entries.filter((it) => !it.isCluster && !it.cluster.objects.some(isImportable)).map(partOf);
  const extras = [...bare, ...loose.filter((it) => !candidates.includes(it))];
  const ambiguous = conflicting([...parts, ...extras], () => true);
  const isNamed = ({ inputs }: Part): boolean =>
    wanted === undefined && [...inputs].every((it) => selection.hasFile(it));
  const used = [...parts, ...extras.filter((it) => isNamed(it) || !ambiguous.includes(it))];
  const roots = {
    folders: used.flatMap((it) => it.roots.folders ?? []),
    files: used.flatMap((it) => it.roots.files ?? []),
  };
  const name = few(
    parts.map((it) => it.name),
    ', ',
  );
  return {
    own: { name, isCluster: false, roots, cluster: await renderCluster(builder, repository, roots) },
    others: entries.filter((entry) => !used.some((it) => it.roots === entry.roots)),
  };
}

export function listed(names: readonly string[]): string {
  const sorted = [...new Set(names)].sort();
  const more = sorted.length > MAX_LISTED ? [`and ${sorted.length - MAX_LISTED} more`] : [];
  return [...sorted.slice(0, MAX_LISTED), ...more].join(', ');
}

function narrowed<T extends { name: string }>(parts: T[], wanted: string | undefined): T[] {
  const exact = parts.filter(({ name }) => name === wanted);
  return exact.length > 0 ? exact : parts.filter(({ name }) => isWithin(wanted ?? '.', name));
}

function partOf({ name, roots, cluster }: Entry): Part {
  return { name, roots, objects: cluster.objects, inputs: cluster.inputs };
}

function loosePartsOf(tree: Tree, paths: string[]): Part[] {
  const folders = new Map<string, BuiltObject[]>();
  for (const file of paths.flatMap((path) => tree.files.get(path) ?? [])) {
    const [folder, objects] = [posix.dirname(file.path), asWritten({ file, through: [] })];
    if (objects.length > 0) folders.set(folder, [...(folders.get(folder) ?? []), ...objects]);
  }
  return [...folders].map(([name, objects]) => {
    const inputs = new Set(objects.map(({ file }) => file));
    return { name, roots: { files: [...inputs] }, objects, inputs };
  });
}

/** A part below a kustomization that does not list it has been switched off. */
function omits({ objects }: Part, { name }: Part): boolean {
  const folders = new Set(objects.flatMap(({ through }) => through).map((path) => posix.dirname(path)));
  return [...folders].some((folder) => folder !== '.' && isWithin(folder, name));
}

/** The parts that have an object in common with another, by its name or by the manifest that it comes from. */
function conflicting(parts: Part[], counts: (object: BuiltObject) => boolean): Part[] {
  const owners = new Map<string, Set<Part>>();
  for (const part of parts) {
    for (const key of part.objects.filter(counts).flatMap(keysOf))
      owners.set(key, (owners.get(key) ?? new Set()).add(part));
  }
  return [...new Set([...owners.values()].filter(({ size }) => size > 1).flatMap((it) => [...it]))];
}

/** Plans of one name are usual, for two versions. A patch has the name of what it patches. */
function keysOf(object: BuiltObject): string[] {
  const { kind, namespace, name, file, body } = object;
  const manifest = JSON.stringify([kind, file]);
  if (isSucPlan(object) || (isHelmRelease(object) && namesNoChart(object))) return [manifest];
  return [manifest, JSON.stringify([kind, namespace, name, valueAt(body, ['spec', 'destination'])])];
}
