import { compareVersions, inRange, parseVersion } from '../../plan/version-range.js';
import { TidegateError } from '../../protocol/errors.js';
import type { Hop } from '../../protocol/steps/release.js';
import { planHops } from './path.js';
import type { HopRequest } from './request.js';

/** Keeps a plan's state small. A version past it counts as unseen until there is room. */
const MAX_FIRST_SEEN = 200;

export interface Ages {
  minimumAgeMs?: number;
  /** By version. An index's own dates are not used: repositories rewrite them. */
  firstSeen?: Record<string, string>;
  now: number;
}

export interface AgedHops {
  hops: Hop[];
  firstSeen?: Record<string, string>;
  /** What is held back, and until when. */
  held?: string;
}

/** The longest path whose versions all have `minimumAge`. A hop that is too new is waited for, never skipped. */
export function planAgedHops(request: HopRequest, { minimumAgeMs, firstSeen: known = {}, now }: Ages): AgedHops {
  const whole = planHops(request);
  const { from } = request;
  const target = whole.at(-1);
  if (!minimumAgeMs || from === undefined || !target) return { hops: whole };

  const ahead = versionsBetween(request.available, from, target.version);
  const wanted = [...ahead.filter((version) => version in known), ...whole.map(({ version }) => version), ...ahead];
  const remembered = [...new Set(wanted)].slice(0, MAX_FIRST_SEEN);
  const firstSeen = Object.fromEntries(remembered.map((it) => [it, known[it] ?? new Date(now).toISOString()]));
  const oldEnoughAt = (version: string): number => Date.parse(firstSeen[version] ?? '') + minimumAgeMs;
  const isOldEnough = (version: string): boolean => oldEnoughAt(version) <= now;

  const young = whole.find(({ version }) => !isOldEnough(version));
  if (!young) return { hops: whole, firstSeen };
  const begun = whole.slice(0, whole.indexOf(young));
  const reached = begun.at(-1)?.version ?? from;
  // Were only the newest version considered, a chart that is released often would never be taken.
  const nearer = ahead.filter(
    (it) => isOldEnough(it) && inRange(request.range, it) && compareVersions(it, reached) > 0,
  );
  const hops = firstWalk(request, nearer, (walk) => walk.every(({ version }) => isOldEnough(version))) ?? begun;
  const until = young.version in firstSeen ? ` until ${new Date(oldEnoughAt(young.version)).toISOString()}` : '';
  return { hops, firstSeen, held: `${young.version} is held back by minimumAge${until}` };
}

/** Newest first. */
function versionsBetween(available: readonly Hop[], from: string, to: string): string[] {
  return available
    .map(({ version }) => version)
    .filter((it) => parseVersion(it) && compareVersions(it, from) > 0 && compareVersions(it, to) <= 0)
    .sort((a, b) => compareVersions(b, a));
}

function firstWalk(request: HopRequest, targets: string[], isGood: (walk: Hop[]) => boolean): Hop[] | undefined {
  for (const range of targets) {
    try {
      const walk = planHops({ ...request, range });
      if (isGood(walk)) return walk;
    } catch (error) {
      // That version is excluded, or has no path of its own.
      if (!(error instanceof TidegateError)) throw error;
    }
  }
  return undefined;
}
