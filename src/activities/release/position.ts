import type { RevisionRecord } from '../../adapters/helm/revision.js';
import { compareVersions } from '../../plan/version-range.js';
import type { HopUnit } from '../../protocol/steps/release.js';
import { type Position, positionOf } from '../../rules/release/state.js';
import { unitEnds } from '../unit-ending.js';
import type { LiveRelease, ReleaseState } from './live-release.js';

/**
 * Whether the release is at the hop's version, rather than at its start. From anywhere else the hop would be a jump
 * or a downgrade, so the unit ends here.
 */
export function isAtTarget(
  release: LiveRelease,
  { from, hop }: Pick<HopUnit, 'from' | 'hop'>,
  state: ReleaseState,
): boolean {
  release.requireFit(state);
  const version = state.deployed?.version;
  const position = positionIn(release, { from, hop }, state.deployed);
  if (position === 'beyond') throw unitEnds({ result: 'done', message: `${release.title} is already at ${version}` });
  if (position === 'elsewhere') throw changed(release, version, from);
  return position === 'there';
}

/** Where a revision is, seen from a hop. One of the chart's earlier name is never at its end, whatever its version. */
export function positionIn(
  release: LiveRelease,
  { from, hop }: Pick<HopUnit, 'from' | 'hop'>,
  record: RevisionRecord | undefined,
): Position {
  if (!record || hop.purpose || !release.isRenamedSince(record))
    return positionOf(record?.version, { from, to: hop.version });
  return from !== undefined && compareVersions(record.version, from) === 0 ? 'start' : 'elsewhere';
}

/** The deployed revision, once the hop has been taken. */
export function requireAtTarget(release: LiveRelease, unit: HopUnit, state: ReleaseState): RevisionRecord {
  if (isAtTarget(release, unit, state) && state.deployed) return state.deployed;
  throw changed(release, state.deployed?.version, unit.hop.version);
}

function changed({ title }: LiveRelease, ...versions: [found?: string, expected?: string]): Error {
  const [found, expected] = versions.map((version) => (version === undefined ? 'not installed' : `at ${version}`));
  const message = `${title} is ${found}, but was ${expected}: someone has changed it; retry to plan the hops anew`;
  return unitEnds({ result: 'failed', message, stalePin: true });
}

/** What a hop still has to do once its version is deployed. */
export interface Deployed {
  hasRecovered: boolean;
  hasTests: boolean;
}
