import { type FluxObject, getFlux, listFlux, watchOn } from '../../adapters/flux/objects.js';
import type { Api } from '../../adapters/kubernetes/api.js';
import type { Lookout } from '../../adapters/kubernetes/watch-session.js';
import { VERSION_FIELDS } from '../../plan/flux-names.js';
import { Problem } from '../../protocol/errors.js';
import { repositoryKey, titleOf } from '../../rules/flux/helm-release.js';

/** The objects through which a commit reaches a release. */
export interface Chain {
  helmRelease: FluxObject;
  /** The one whose spec has the version: the HelmRelease, or what its `chartRef` names. */
  holder: FluxObject;
  /** The Git source, the Kustomization and the chart's source, as far as they are known. */
  feeders: FluxObject[];
}

export async function chainOf(cluster: Api, helmRelease: FluxObject): Promise<Chain> {
  const { source } = helmRelease;
  const chartSource = await getFlux(cluster, source);
  const holder = source && VERSION_FIELDS[source.kind] ? chartSource : helmRelease;
  if (!holder) throw new Problem(`${titleOf(helmRelease)} names a chartRef that does not exist; create it`);
  const kustomization = await getFlux(cluster, holder.appliedBy);
  const feeders = [await getFlux(cluster, kustomization?.source), kustomization, chartSource];
  return { helmRelease, holder, feeders: feeders.flatMap((it) => it ?? []) };
}

export function linksOf({ feeders, helmRelease }: Chain): FluxObject[] {
  return [...feeders, helmRelease];
}

/** The chain as it is now. The lookout is woken when it changes. */
export async function watched(lookout: Lookout, chain: Chain): Promise<Chain> {
  async function current(object: FluxObject): Promise<FluxObject | undefined> {
    return (await lookout.open(watchOn(object))).get(`${object.namespace}/${object.name}`);
  }
  const [helmRelease, holder, ...feeders] = await Promise.all(
    [chain.helmRelease, chain.holder, ...chain.feeders].map(current),
  );
  if (helmRelease && holder) return { helmRelease, holder, feeders: feeders.flatMap((it) => it ?? []) };
  throw new Problem(`${titleOf(helmRelease ? chain.holder : chain.helmRelease)} has been deleted; restore it`);
}

/** Where no label names the Kustomization: the GitRepositories of this address, and all that apply them. */
export async function readersOf(cluster: Api, url: string): Promise<FluxObject[]> {
  const sources = (await listFlux(cluster, 'GitRepository')).filter(
    (it) => repositoryKey(it.url ?? '') === repositoryKey(url),
  );
  if (sources.length === 0) return [];
  const titles = sources.map(titleOf);
  const kustomizations = await listFlux(cluster, 'Kustomization');
  return [...sources, ...kustomizations.filter(({ source }) => source && titles.includes(titleOf(source)))];
}
