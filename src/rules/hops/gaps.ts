import type { SemVer } from 'semver';
import type { Route } from '../../plan/model.js';
import { parseVersion } from '../../plan/version-range.js';
import { TidegateError } from '../../protocol/errors.js';

interface GapQuery {
  from: SemVer;
  /** The versions after `from` that a walk could land on, oldest first, ending with the target. */
  present: SemVer[];
  route: Route;
  /** Whether the plan itself leaves out a minor, such as `1.12`. */
  excludesAllOf: (minor: string) => boolean;
}

const MAX_NAMED = 8;
/** Numbering by date leaves gaps of millions, which are not worth counting through. */
const MAX_EXCUSED = 1000;

/**
 * Refuses a walk that would silently jump what its path promises to visit, as after an index has been pruned.
 * `direct` and stops promise nothing of the kind, and `every-major` only majors.
 */
export function requireNoGaps({ from, present, route, excludesAllOf }: GapQuery): void {
  const { path, acceptMissingMinors: accepted } = route;
  if (accepted === true || path === 'direct' || Array.isArray(path)) return;
  const acceptedMinors = new Set((accepted || []).map((minor) => parseVersion(minor)?.version));
  const isExcused = (minor: string): boolean => acceptedMinors.has(`${minor}.0`) || excludesAllOf(minor);
  const missing: string[] = [];
  let excused = 0;
  for (const minor of gapsIn([from, ...present], path === 'every-major')) {
    if (!isExcused(minor) || ++excused > MAX_EXCUSED) missing.push(minor);
    if (missing.length > MAX_NAMED) break;
  }
  if (missing.length === 0) return;

  const named = missing.slice(0, MAX_NAMED).join(', ');
  const isCut = missing.length > MAX_NAMED;
  throw new TidegateError(
    `the repository has no release of ${named}${isCut ? ' and more' : ''}, which the way from ${from.version} to ` +
      `${present.at(-1)?.version} would jump; use a repository that is not pruned, or accept the gap with ` +
      `acceptMissingMinors: ${isCut ? 'true' : JSON.stringify(missing)}`,
  );
}

/** Nothing tells which minor was a major's last, but each major begins at `.0`, which also names one that is missing. */
function* gapsIn(versions: SemVer[], onlyMajors: boolean): Generator<string> {
  for (const [index, next] of versions.entries()) {
    const previous = versions[index - 1];
    if (!previous) continue;
    for (let major = previous.major + 1; major < next.major; major++) yield `${major}.0`;
    if (onlyMajors) continue;
    const first = next.major === previous.major ? previous.minor + 1 : 0;
    for (let minor = first; minor < next.minor; minor++) yield `${next.major}.${minor}`;
  }
}
