import type { ChartRepositories, Freshness } from '../../adapters/charts/repositories.js';
import { type ChartSource, describeSource } from '../../adapters/charts/source.js';
import { parseRange, parseVersion, requireVersion } from '../../plan/version-range.js';
import { TidegateError, UsageError } from '../../protocol/errors.js';
import type { Hop } from '../../protocol/steps/release.js';
import { planHops } from '../../rules/hops/path.js';
import type { HopRequest } from '../../rules/hops/request.js';

/** How old an index may be once a step's hops are resolved: the reconcile cycle or the pin has just fetched it. */
export const LIST_MAX_AGE_MS = 300_000;

export type HopQuery = Omit<HopRequest, 'available'> & Freshness;

/** The hops from the deployed version to the range's newest match, without the requests that pinning may take. */
export function listHops(charts: ChartRepositories, source: ChartSource, query: HopQuery): Promise<Hop[]> {
  return walkBy(charts, source, query, planHops);
}

/** Has `rule` choose among the versions that the repository lists. */
export async function walkBy<T>(
  charts: ChartRepositories,
  source: ChartSource,
  query: HopQuery,
  rule: (request: HopRequest) => T,
): Promise<T> {
  const { from, range, route } = query;
  // Bad input is refused before anything is fetched.
  for (const text of [range, ...route.exclude, ...(Array.isArray(route.path) ? route.path : [])]) parseRange(text);
  if (from !== undefined) requireVersion(from);

  const listed = await charts.versions(source, query);
  const needsAppVersions =
    !route.pinned && route.stopsBy === 'app' && Array.isArray(route.path) && /^\s*oci:/i.test(source.repository);
  const available =
    needsAppVersions && from !== undefined ? await withAppVersions(charts, source, listed, from) : listed;
  try {
    return rule({ ...query, available });
  } catch (error) {
    if (!(error instanceof TidegateError) || error instanceof UsageError) throw error;
    throw new TidegateError(`${describeSource(source)}: ${error.message}`);
  }
}

/** A registry tells app versions one request at a time, so those before the deployed chart are not asked for. */
async function withAppVersions(
  charts: ChartRepositories,
  source: ChartSource,
  listed: Hop[],
  from: string,
): Promise<Hop[]> {
  const isBehind = ({ version }: Hop): boolean => (parseVersion(version)?.compare(requireVersion(from)) ?? -1) < 0;
  return [
    ...listed.filter(isBehind),
    ...(await charts.pin(
      source,
      listed.filter((hop) => !isBehind(hop)),
    )),
  ];
}
