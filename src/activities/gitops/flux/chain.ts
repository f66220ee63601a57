import { type FluxObject, getFlux, listFlux, watchOn } from '../../../adapters/flux/objects.js';
import type { Api } from '../../../adapters/kubernetes/api.js';
import type { WatchSession } from '../../../adapters/kubernetes/watch-session.js';
import { VERSION_FIELDS } from '../../../plan/flux-names.js';
import { repositoryKey } from '../../../plan/git-remote.js';
import { TidegateError } from '../../../protocol/errors.js';
import { titleOf } from '../../../rules/flux/helm-release.js';

/** The objects through which a commit reaches a release. */
export interface Chain {
  helmRelease: FluxObject;
  /** The object whose spec has the version: the HelmRelease, or what its `chartRef` names. */
  versionOwner: FluxObject;
  /** The Git source, the Kustomization and the chart's source, as far as they are known. */
  upstream: FluxObject[];
}

export async function chainOf(cluster: Api, helmRelease: FluxObject): Promise<Chain> {
  const { source } = helmRelease;
  const chartSource = await getFlux(cluster, source);
  const holder = source && VERSION_FIELDS[source.kind] ? chartSource : helmRelease;
  if (!holder) throw new TidegateError(`${titleOf(helmRelease)} names a chartRef that does not exist; create it`);
  const kustomization = await getFlux(cluster, holder.appliedBy);
  const upstream = [await getFlux(cluster, kustomization?.source), kustomization, chartSource];
  return { helmRelease, versionOwner: holder, upstream: upstream.flatMap((it) => it ?? []) };
}

export function linksOf({ upstream, helmRelease }: Chain): FluxObject[] {
  return [...upstream, helmRelease];
}

/** The chain's objects from their informers. The watch session is woken when one changes. */
export async function watched(watchSession: WatchSession, chain: Chain): Promise<Chain> {
  async function current(object: FluxObject): Promise<FluxObject | undefined> {
    return (await watchSession.open(watchOn(object))).get(`${object.namespace}/${object.name}`);
  }
  const [helmRelease, holder, ...upstream] = await Promise.all(
    [chain.helmRelease, chain.versionOwner, ...chain.upstream].map(current),
  );
  if (helmRelease && holder) return { helmRelease, versionOwner: holder, upstream: upstream.flatMap((it) => it ?? []) };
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
