import { compareVersions, inRange, parseRange, reachesBeyond, requireVersion } from '../../plan/version-range.js';
import { TidegateError } from '../../protocol/errors.js';
import type { Hop } from '../../protocol/steps/release.js';
import { type HopRequest, isAhead } from './request.js';

const PIN_AGAIN = 'remove `pinned`, and run `tidegate pin` again';

/** Those of a plan's pinned hops that are still to be taken. Nothing else that the repository lists counts. */
export function pinnedHops(request: HopRequest, pinned: readonly Hop[]): Hop[] {
  const { from, range, available } = request;
  const upToTarget = pinned.slice(0, pinned.findLastIndex(({ version }) => inRange(range, version)) + 1);
  const ahead = from === undefined ? upToTarget.slice(-1) : upToTarget.filter((it) => isAhead(request, it.version));
  if (ahead.length === 0 && isShort(request))
    throw new TidegateError(`no pinned hop leads from ${from ?? 'nothing'} to "${range}"; ${PIN_AGAIN}`);
  if (ahead.length > 0) requireOnTheWay(request, ahead);
  return ahead.map(({ version, digest }) => {
    const listed = available.find((hop) => hop.version === version);
    if (!listed) throw new TidegateError(`the pinned version ${version} is not listed; restore it, or ${PIN_AGAIN}`);
    return { ...listed, digest: digest ?? listed.digest };
  });
}

/** From before the hops' start, the first of them would be a jump. Without `pinnedFrom` they are for an install. */
function requireOnTheWay({ from, route: { pinned = [], pinnedFrom } }: HopRequest, ahead: readonly Hop[]): void {
  if (from === undefined) return;
  if (pinnedFrom === undefined ? ahead.length < pinned.length : compareVersions(from, pinnedFrom) >= 0) return;
  const start = pinnedFrom === undefined ? 'for an install, with no `pinnedFrom`' : `from ${pinnedFrom}`;
  throw new TidegateError(`its hops were pinned ${start}, but the release is at ${from}; ${PIN_AGAIN}`);
}

function isShort({ from, range }: HopRequest): boolean {
  return from === undefined || (!inRange(range, from) && reachesBeyond(parseRange(range), requireVersion(from)));
}
