import type { Route } from '../../plan/model.js';
import { buildOf, compareBuilds, compareVersions, inRange, namesOtherBuild } from '../../plan/version-range.js';
import type { Hop } from '../../protocol/steps/release.js';

export interface HopRequest {
  /** What the repository lists, in any order. */
  available: readonly Hop[];
  /** The deployed chart version. Without one the release is installed, straight at the target. */
  from?: string;
  /** The deployed app version, for stops by app version when the repository no longer lists `from`. */
  fromAppVersion?: string;
  /** Its newest match is the target. */
  range: string;
  route: Route;
  /** The release is of the chart's earlier name, whose versions may be numbered otherwise. */
  isRenamed?: boolean;
}

/** Whether the deployed version is one that the range asks for. */
export function isSatisfied({ from, range, isRenamed }: Pick<HopRequest, 'from' | 'range' | 'isRenamed'>): boolean {
  return from !== undefined && !isRenamed && inRange(range, from) && !namesOtherBuild(range, from);
}

/**
 * Whether going to a version is an upgrade. Another build of the deployed version is one if it is the later, or if the
 * two have no order and the range names it.
 */
export function isAhead({ from, range, isRenamed }: HopRequest, version: string): boolean {
  if (from === undefined || isRenamed) return true;
  const order = compareVersions(version, from) || compareBuilds(version, from);
  return order === 0 ? namesOtherBuild(range, from) && buildOf(version) === buildOf(range) : order > 0;
}
