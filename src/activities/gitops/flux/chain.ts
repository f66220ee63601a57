import { type FluxObject, type FluxRef, getFlux, listFlux, watchOn } from '../../../adapters/flux/objects.js';
import { tolerate } from '../../../adapters/kubernetes/api-errors.js';
import type { Api } from '../../../adapters/kubernetes/api.js';
import type { WatchSession } from '../../../adapters/kubernetes/watch-session.js';
import { repositoryKey } from '../../../plan/git-remote.js';
import { TidegateError } from '../../../protocol/errors.js';
import { copiesInto } from '../../../rules/flux/artifacts.js';
import { titleOf, versionOwnerOf } from '../../../rules/flux/helm-release.js';

/** The objects through which a commit reaches a release. In a list, each comes after those that it reads. */
export interface Chain {
  helmRelease: FluxObject;
  /** The object whose spec has the version: the HelmRelease, or a source behind its `chartRef`. */
  versionOwner: FluxObject;
  /** The Kustomization that applies the version, and its sources, as far as they are known. */
  appliers: FluxObject[];
  chartSources: FluxObject[];
}

export async function chainOf(cluster: Api, helmRelease: FluxObject): Promise<Chain> {
  const { source, helmChart } = helmRelease;
  const chartSources = await withSources(cluster, [source, await ifReadable(cluster, helmChart)]);
  const versionOwner = versionOwnerOf(helmRelease, chartSources);
  if (!versionOwner) throw new TidegateError(`${titleOf(helmRelease)} names a chartRef that does not exist; create it`);
  return { helmRelease, versionOwner, appliers: await withSources(cluster, [versionOwner.appliedBy]), chartSources };
}

/** These objects, and all that they read. Of an ArtifactGenerator's sources, only those that the artifact is made of. */
export async function withSources(cluster: Api, refs: (FluxRef | undefined)[]): Promise<FluxObject[]> {
  const found = new Map<string, FluxObject>();
  const seen = new Set<string>();
  async function visit(ref: FluxRef | undefined, reader?: FluxObject): Promise<void> {
    if (!ref) return;
    // One generator may make several of the artifacts, each from other sources.
    const visitId = [ref, ...(reader && ref.kind === 'ArtifactGenerator' ? [reader] : [])].map(titleOf).join();
    if (seen.has(visitId)) return;
    seen.add(visitId);
    const isOptional = reader?.kind === 'Kustomization' && ref.kind === 'ExternalArtifact';
    const object = await (isOptional ? ifReadable : getFlux)(cluster, ref);
    if (!object) return;
    const copied = reader ? copiesInto(reader, object).map(({ source }) => source) : [];
    for (const source of [object.source, ...copied]) await visit(source, object);
    found.set(titleOf(object), object);
  }
  for (const ref of refs) await visit(ref);
  return [...found.values()];
}

/** For an object that a hop can do without, so that the right to read it is optional. */
export function ifReadable(cluster: Api, ref: FluxRef | undefined): Promise<FluxObject | undefined> {
  return getFlux(cluster, ref).catch(tolerate(403));
}

export function upstreamOf({ appliers, chartSources }: Chain): FluxObject[] {
  return [...new Map([...appliers, ...chartSources].map((it) => [titleOf(it), it])).values()];
}

export function linksOf(chain: Chain): FluxObject[] {
  return [...upstreamOf(chain), chain.helmRelease];
}

/** The chain's objects from their informers. The watch session is woken when one changes. */
export async function watched(watchSession: WatchSession, chain: Chain): Promise<Chain> {
  async function current(objects: FluxObject[]): Promise<FluxObject[]> {
    const found = objects.map(async (it) => (await watchSession.open(watchOn(it))).get(`${it.namespace}/${it.name}`));
    return (await Promise.all(found)).flatMap((it) => it ?? []);
  }
  const [[helmRelease], [versionOwner], appliers, chartSources] = await Promise.all([
    current([chain.helmRelease]),
    current([chain.versionOwner]),
    current(chain.appliers),
    current(chain.chartSources),
  ]);
  if (helmRelease && versionOwner) return { helmRelease, versionOwner, appliers, chartSources };
  throw new TidegateError(
    `${titleOf(helmRelease ? chain.versionOwner : chain.helmRelease)} has been deleted; restore it`,
  );
}

/** The GitRepositories of this URL and the Kustomizations that apply them, for objects whose labels name none. */
export async function readersOf(cluster: Api, url: string): Promise<FluxObject[]> {
  const sources = (await listFlux(cluster, 'GitRepository')).filter(
    (it) => repositoryKey(it.url ?? '') === repositoryKey(url),
  );
  if (sources.length === 0) return [];
  const titles = sources.map(titleOf);
  const kustomizations = await listFlux(cluster, 'Kustomization');
  return [...sources, ...kustomizations.filter(({ source }) => source && titles.includes(titleOf(source)))];
}
