import type { FileEdit } from '../adapters/git/branch.js';
import { isArgoObject } from '../plan/import/argocd-applications.js';
import { digestOf, mapStrings } from '../plan/json.js';
import type { ObjectRef } from '../plan/model.js';
import { parseVersion } from '../plan/version-range.js';
import { objectsIn } from '../plan/yaml/fields.js';
import type { Reach } from '../rules/git/reach.js';
import type { VersionHolder } from '../rules/git/version-edit.js';
import type { Builder } from './builder.js';
import { type AppliedObject, type Cluster, type Layer, renderCluster } from './cluster.js';
import { type Entry, findEntries } from './entries.js';
import { MarkedTree } from './markers.js';
import { ownEntry } from './own-cluster.js';
import type { Repository } from './sources.js';
import { SourceFile } from './tree.js';
import { type ChartVersion, chartVersionsOf, isSameVersion } from './versions.js';

export interface EditQuery {
  /** `via.git.file`, with `version` written in. */
  edit: FileEdit;
  version: string;
  holder: VersionHolder;
  release: ObjectRef;
  /** The `spec.path` of the live Kustomizations that apply the holder: its own first, and the cluster's root last. */
  appliedFrom: string[];
}

/** What an edit of one file does to each entry of a repository. */
export async function effectOf(builder: Builder, repository: Repository, query: EditQuery): Promise<Reach> {
  const { file, content } = query.edit;
  const edited = { ...repository, tree: repository.tree.with([new SourceFile(file, content)]) };
  const entries = await findEntries(builder, repository, (inputs) => inputs.has(file));
  const holdsRelease = (cluster: Cluster): boolean => versionsIn(cluster, query).length > 0;
  const { own, others } = await ownEntry(builder, repository, entries, { ...query, file, holdsRelease });
  const reading = others.filter(({ cluster }) => cluster.inputs.has(file));
  const reach: Reach = {
    releases: [],
    elsewhere: [],
    unchecked: gapsFor(builder, repository, [...(own ? [own] : []), ...reading], file),
  };

  for (const { name, roots, cluster } of reading) {
    if (outputOf(await renderCluster(builder, edited, roots)) !== outputOf(cluster)) reach.elsewhere.push(name);
  }
  reach.elsewhere.sort();
  if (!own) {
    reach.unchecked.push(`which of ${reading.map(({ name }) => name).join(', ')} this cluster applies is not known`);
    return reach;
  }
  const effect = await effectOn(own, builder, edited, asWritten(query, own.cluster));
  return {
    ...reach,
    ...effect,
    elsewhere: [...reach.elsewhere, ...effect.elsewhere],
    unchecked: [...reach.unchecked, ...effect.unchecked],
  };
}

async function effectOn(own: Entry, builder: Builder, edited: Repository, query: EditQuery): Promise<Reach> {
  const after = await renderCluster(builder, edited, own.roots);
  const reach: Reach = { ...changedReleases(own.cluster, after, query), unchecked: [] };
  const applications = isArgo(query) ? changedApplications(own.cluster, after, query) : [];
  if (applications.length > 0) reach.applications = applications;
  const versions = versionsIn(after, query);
  if (versions.length === 0 && !isArgo(query) && !after.inputs.has(query.edit.file))
    reach.unchecked.push(`the build of ${own.name} neither reads ${query.edit.file} nor has the release`);
  if (versions.length === 0 || versions.some((it) => isSameVersion(it, query.version))) return reach;
  if (versions.some((it) => /\$\{|^ENC\[/.test(it))) {
    reach.unchecked.push(
      `the version of ${query.holder.kind} ${query.holder.name} is a variable that is secret, or is not set in the repository`,
    );
    return reach;
  }
  const marked = new MarkedTree(edited.tree, after.inputs, versions);
  const rendered = versionsIn(await renderCluster(builder, { ...edited, tree: marked.tree }, own.roots), query);
  const spot = rendered.map((it) => marked.spotOf(it)).find(Boolean);
  return { ...reach, overriddenAt: spot ? { file: spot.file, field: marked.fieldOf(spot, query.holder) } : {} };
}

/** A live Kustomization that the repository has no manifest for may put the release into another namespace. */
function asWritten(query: EditQuery, cluster: Cluster): EditQuery {
  const [only, rival] = chartVersionsOf(cluster).filter((it) => it.name === query.release.name && !it.isRemote);
  const mayBeMoved = only?.namespace !== undefined && !rival && !only.object.by;
  return mayBeMoved ? { ...query, release: { name: only.name, namespace: only.namespace ?? '' } } : query;
}

function outputOf({ objects }: Cluster): string {
  return digestOf(objects.map(({ body }) => body));
}

function isArgo({ holder }: EditQuery): boolean {
  return holder.kind === 'Application' || holder.kind === 'ApplicationSet';
}

/** What a cluster's build asks for the release. Files that nothing ties together may hold it more than once. */
function versionsIn(cluster: Cluster, query: EditQuery): string[] {
  const { holder, edit } = query;
  if (!isArgo(query)) return chartVersionsOf(cluster).flatMap((it) => (isOurs(it, query) ? (it.version ?? []) : []));
  // An umbrella chart's dependency is in no Application.
  if (/(^|\/)(Chart|requirements)\.yaml$/.test(edit.file)) return [];
  return cluster.objects
    .filter(
      ({ kind, name, namespace = holder.namespace }) =>
        kind === holder.kind && name === holder.name && namespace === holder.namespace,
    )
    .flatMap((object) => revisionsOf(object, holder.field));
}

function revisionsOf({ body, file }: AppliedObject, field: string | undefined): string[] {
  const named = field && objectsIn(file, JSON.stringify(body))[0]?.(field)?.value;
  const revisions = named ? [named] : [];
  mapStrings(named ? {} : body, (text, path) => {
    if (path.at(-1) === 'targetRevision') revisions.push(text);
    return text;
  });
  // A generator fills a template in, which kustomize does not show.
  return revisions.some((it) => it.includes('{{')) ? [] : revisions.filter((it) => named || parseVersion(it));
}

function isOurs({ name, namespace, isRemote }: ChartVersion, { release }: EditQuery): boolean {
  return !isRemote && name === release.name && (namespace ?? release.namespace) === release.namespace;
}

/** A release cannot be awaited if it is in another cluster, or takes the version only into its values. */
function changedReleases(before: Cluster, after: Cluster, query: EditQuery): Pick<Reach, 'releases' | 'elsewhere'> {
  const keyOf = ({ object, version }: ChartVersion): string =>
    JSON.stringify([object.file, object.namespace, object.name, version]);
  const [versions, bodies] = [new Set(chartVersionsOf(before).map(keyOf)), bodiesOf(before)];
  const releases = new Map<string, ObjectRef>();
  const elsewhere = new Set<string>();
  for (const other of chartVersionsOf(after).filter((it) => !isOurs(it, query))) {
    // Without a namespace in the repository, it gets the one that ours got.
    const { name, namespace = query.release.namespace, object } = other;
    const isUpgraded = !versions.has(keyOf(other));
    if (isUpgraded && !other.isRemote) releases.set(`${namespace}/${name}`, { namespace, name });
    else if (isUpgraded || !bodies.has(digestOf(object.body)))
      elsewhere.add(`${object.namespace ?? namespace}/${object.name}`);
  }
  return {
    releases: [...releases].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, release]) => release),
    elsewhere: [...elsewhere].sort(),
  };
}

/** If the build does not have the holder by its name, it is taken to be the only one that changes. */
function changedApplications(before: Cluster, after: Cluster, { holder }: EditQuery): string[] {
  const bodies = bodiesOf(before);
  const isHolder = ({ kind, name }: AppliedObject): boolean => kind === holder.kind && name === holder.name;
  const others = after.objects.filter((it) => isArgoObject(it) && !isHolder(it) && !bodies.has(digestOf(it.body)));
  return others.length === 1 && !after.objects.some(isHolder) ? [] : others.map(({ name }) => name).sort();
}

function bodiesOf({ objects }: Cluster): Set<string> {
  return new Set(objects.map(({ body }) => digestOf(body)));
}

/** The gaps of the builds that read the file, and the failed builds that hide a HelmRelease or a Kustomization. */
function gapsFor(builder: Builder, { tree }: Repository, entries: Entry[], file: string): string[] {
  const layers = entries.flatMap(({ cluster }) => cluster.layers);
  const hasFailed = ({ gaps }: Layer): boolean => gaps.some(({ cause }) => cause === 'failed');
  const hidesReleases = ({ inputs }: Layer): boolean =>
    [...inputs].some((path) => /(helm|kustomize)\.toolkit\.fluxcd\.io\//.test(tree.files.get(path)?.text ?? ''));
  if (builder.lack && layers.some((it) => it.inputs.has(file) && hasFailed(it)))
    return [`what else ${file} feeds was not checked: ${builder.lack.message.replace(/\.$/, '')}`];
  const relevant = layers.filter((it) => it.inputs.has(file) || (hasFailed(it) && hidesReleases(it)));
  const gaps = relevant.flatMap((it) => it.gaps).filter(({ cause }) => cause !== 'encrypted');
  return [...new Set(gaps.map(({ message }) => message))];
}
