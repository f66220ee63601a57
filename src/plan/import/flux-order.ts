import { entriesOf, valueAt } from '../json.js';
import { InvalidDocument } from '../validation.js';
import type { HelmRelease } from './flux-release.js';
import { textAt } from './manifests.js';

type Graph<T> = Map<T, Set<T>>;

/**
 * Groups of releases, each after those that a member depends on, and otherwise as they came. A HelmRelease's own
 * `dependsOn` beats that of its Kustomizations.
 */
export function inDependencyOrder(groups: readonly HelmRelease[][]): HelmRelease[][] {
  const releases = groups.flat();
  const own: Graph<HelmRelease> = new Map(releases.map((it) => [it, new Set(dependenciesOf(it, releases))]));
  const byManifest = new Map(releases.map((it) => [it.manifest, it]));
  const inherited: Graph<HelmRelease> = new Map(
    releases.map((it) => [it, new Set(it.origin?.after.flatMap((other) => byManifest.get(other) ?? []))]),
  );
  const rank = new Map(sorted(releases, own).map((it, index) => [it, index]));

  const groupOf = new Map(groups.flatMap((group) => group.map((it) => [it, group] as const)));
  const graph: Graph<HelmRelease[]> = new Map(groups.map((group) => [group, new Set()]));
  for (const [release, needs] of [...own, ...inherited]) {
    for (const needed of needs) {
      const [from, to] = [groupOf.get(release) ?? [], groupOf.get(needed) ?? []];
      if (from === to || graph.get(from)?.has(to)) continue;
      if (leadsTo(graph, to, from)) warnOfCircle(release, needed, from.length + to.length > 2);
      else graph.get(from)?.add(to);
    }
  }
  return sorted(groups, graph).map((group) => group.toSorted((a, b) => (rank.get(a) ?? 0) - (rank.get(b) ?? 0)));
}

function warnOfCircle(release: HelmRelease, needed: HelmRelease, isShared: boolean): void {
  const cause = isShared ? 'releases that share a version are one step' : 'their Kustomizations wait for one another';
  const message = `it depends on ${needed.manifest.name}, but its step comes first, since ${cause}. Check the order.`;
  release.warn([], message, release.manifest, 'order');
}

function leadsTo<T>(graph: Graph<T>, from: T, to: T): boolean {
  const reached = new Set([from]);
  for (const node of reached) for (const next of graph.get(node) ?? []) reached.add(next);
  return reached.has(to);
}

/** Only single releases can be in a circle, since no edge that closes one is added between groups. */
function sorted<T extends HelmRelease | HelmRelease[]>(nodes: readonly T[], graph: Graph<T>): T[] {
  const ordered = new Set<T>();
  function place(node: T, waiting: T[]): void {
    if (ordered.has(node)) return;
    if (waiting.includes(node)) throw circleOf([...waiting.slice(waiting.indexOf(node)), node].flat());
    for (const needed of graph.get(node) ?? []) place(needed, [...waiting, node]);
    ordered.add(node);
  }
  for (const node of nodes) place(node, []);
  return [...ordered];
}

function circleOf(circle: HelmRelease[]): InvalidDocument {
  const names = circle.map(({ manifest }) => manifest.name).join(' -> ');
  const message = `these HelmReleases wait for one another: ${names}. Remove one dependency.`;
  return new InvalidDocument(
    circle.slice(0, 1).map((it) => it.manifest.locate({ path: ['spec', 'dependsOn'], message })),
  );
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
