import type { SemVer } from 'semver';
import {
  boundsOf,
  compareBuilds,
  inRange,
  namesOtherBuild,
  parseRange,
  parseVersion,
  type Range,
  reachesBeyond,
  requireVersion,
} from '../../plan/version-range.js';
import { TidegateError } from '../../protocol/errors.js';
import type { Hop } from '../../protocol/steps/release.js';
import { requireNoGaps } from './gaps.js';
import { pinnedHops } from './pinned.js';
import { type HopRequest, isAhead, isSatisfied } from './request.js';

interface Candidate {
  hop: Hop;
  version: SemVer;
}

interface Walk {
  request: HopRequest;
  from: SemVer;
  target: Candidate;
  /** Everything listed, oldest first. */
  listed: Candidate[];
  /** The same, less what is excluded. */
  allowed: Candidate[];
}

/** The versions to deploy, in order, without `from`. None when the release is at the target or beyond it. */
export function planHops(request: HopRequest): Hop[] {
  const { route } = request;
  if (route.pinned) return pinnedHops(request, route.pinned);
  const range = parseRange(request.range);
  const from = request.from === undefined ? undefined : requireVersion(request.from);
  const exclusions = route.exclude.map(parseRange);
  const isExcluded = (version: SemVer): boolean => exclusions.some((exclusion) => covers(exclusion, version));
  const listed = candidatesOf(request);
  const allowed = listed.filter(({ version }) => !isExcluded(version));

  const target = allowed.findLast(({ version }) => inRange(range, version));
  if (!target && isSatisfied(request)) return [];
  if (!target) throw nothingMatches(range, listed);
  if (!from) return [target.hop];
  if (target.version.compare(from) <= 0) return isAhead(request, target.hop.version) ? [target.hop] : [];

  const ahead = allowed.filter(({ version }) => version.compare(from) > 0 && version.compare(target.version) <= 0);
  const isWanted = ({ version }: Candidate): boolean => version.prerelease.length === 0 || inRange(range, version);
  const between = ahead.filter(isWanted);
  // A minor whose listed releases are all excluded is jumped on purpose.
  const excludedMinors = new Set(
    listed.filter(({ version }) => isExcluded(version)).map(({ version }) => minorOf(version)),
  );
  const excludesAllOf = (minor: string): boolean =>
    excludedMinors.has(minor) ||
    exclusions.some((exclusion) => inRange(exclusion, `${minor}.0`) && inRange(exclusion, `${minor}.99999`));
  requireNoGaps({ from, present: between.map(({ version }) => version), route, excludesAllOf });

  const landings = new Set([...landingsOf({ request, from, target, listed, allowed }, between), target]);
  const lastPatch = between.findLast(({ version }) => minorOf(version) === minorOf(from));
  if (route.finishMinor && lastPatch) landings.add(lastPatch);
  return ahead.filter((candidate) => landings.has(candidate)).map(({ hop }) => hop);
}

/**
 * One candidate for each version. Of two spellings or builds, the one that the range spells wins, then the later build.
 */
function candidatesOf({ available, range }: HopRequest): Candidate[] {
  const byVersion = new Map<string, Candidate>();
  for (const hop of available) {
    const version = parseVersion(hop.version);
    if (!version || (version.build.length > 0 && namesOtherBuild(range, hop.version))) continue;
    const rival = byVersion.get(version.version);
    if (rival?.hop.version === range) continue;
    if (
      !rival ||
      hop.version === range ||
      (compareBuilds(hop.version, rival.hop.version) || version.compareBuild(rival.version)) > 0
    ) {
      byVersion.set(version.version, { hop, version });
    }
  }
  return [...byVersion.values()].sort((a, b) => a.version.compare(b.version));
}

function landingsOf(walk: Walk, between: Candidate[]): Candidate[] {
  const { path } = walk.request.route;
  if (Array.isArray(path)) return path.flatMap((stop) => landingFor(parseRange(stop), walk) ?? []);
  if (path === 'direct') return [];
  if (path === 'every-version') return between;
  const seriesOf = path === 'every-minor' ? minorOf : ({ major }: SemVer): string => `${major}`;
  const newest = new Map(between.map((candidate) => [seriesOf(candidate.version), candidate]));
  newest.delete(seriesOf(walk.from));
  return [...newest.values()];
}

/** A stop's newest match up to the target. One that nothing matches may be a typo, so it must be behind us. */
function landingFor(stop: Range, walk: Walk): Candidate | undefined {
  const byApp = walk.request.route.stopsBy === 'app';
  const isMatch = (version: SemVer | undefined): boolean =>
    version !== undefined && (byApp ? covers(stop, version) : inRange(stop, version));
  const matches = walk.allowed.filter((candidate) => isMatch(byApp ? appVersionOf(candidate) : candidate.version));
  if (matches.length > 0) return matches.findLast(({ version }) => version.compare(walk.target.version) <= 0);

  const current = byApp ? deployedAppVersion(walk) : walk.from;
  if (current && (isMatch(current) || !reachesBeyond(stop, current))) return undefined;
  throw new TidegateError(
    `the stop "${stop.text}" is still ahead, but matches no ${byApp ? 'app' : 'chart'} version that is listed and ` +
      'not excluded; correct or remove the stop, or use a repository that has it',
  );
}

/** Failing better knowledge, that of the nearest older chart: at worst a stop behind us is taken to be ahead. */
function deployedAppVersion({ request, listed, from }: Walk): SemVer | undefined {
  const nearest = listed.findLast(({ version }) => version.compare(from) <= 0);
  return parseVersion(request.fromAppVersion ?? '') ?? (nearest && appVersionOf(nearest));
}

function appVersionOf({ hop }: Candidate): SemVer | undefined {
  return parseVersion(hop.appVersion ?? '');
}

/** Like `inRange`, but `1.8.*` also covers `1.8.0-rc.1` and `1.8.2-ee`. */
function covers(range: Range, version: SemVer): boolean {
  return inRange(range, version) || inRange(range, `${minorOf(version)}.${version.patch}`);
}

function minorOf({ major, minor }: SemVer): string {
  return `${major}.${minor}`;
}

function nothingMatches(range: Range, listed: Candidate[]): TidegateError {
  const text = JSON.stringify(range.text);
  if (listed.some(({ version }) => inRange(range, version))) {
    return new TidegateError(`every version that matches ${text} is excluded; widen the range, or exclude less`);
  }
  const prerelease = listed.findLast(({ version }) => covers(range, version));
  if (prerelease) {
    return new TidegateError(
      `no version matches ${text} but prereleases; to take one, name it: "${prerelease.hop.version}"`,
    );
  }
  const releases = listed.filter(({ version }) => version.prerelease.length === 0);
  const candidates = releases.length > 0 ? releases : listed;
  const [bound] = boundsOf(range);
  const older = candidates.filter(({ version }) => bound && version.compare(bound) < 0).length;
  const nearest = candidates.slice(Math.max(0, older - 2), older + 2).map(({ hop }) => hop.version);
  const hint = nearest.length > 0 ? `the nearest: ${nearest.join(', ')}` : 'none is listed';
  return new TidegateError(`no version matches ${text} (${hint}); correct the range`);
}
