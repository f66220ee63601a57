import { compareVersions, namesOtherBuild, parseVersion } from '../../plan/version-range.js';
import { TidegateError } from '../../protocol/errors.js';
import { dueKey } from '../../protocol/follow.js';
import type { Hop, PinReleaseRequest, ReleasePin } from '../../protocol/steps/release.js';
import { changesValues } from '../../rules/values/merge.js';
import { checksumOf } from './checksum.js';
import { LIST_MAX_AGE_MS } from './hops.js';
import type { LiveRelease, ReleaseState } from './live-release.js';
import { resolveValues } from './values.js';

interface SameVersionRequest extends PinReleaseRequest {
  /** For a preview, which needs no checksum: the first one creates a Secret. */
  onlyReads?: boolean;
}

export interface Pinned {
  pin: ReleasePin;
  /** Those of its hops that will deploy a chart. */
  toRender: Hop[];
}

/** A step's units: its hops, or the one at the deployed version that is asked for, found due, or left by a failure. */
export async function withSameVersionUnit(
  release: LiveRelease,
  state: ReleaseState,
  { unfinished, following, onlyReads }: SameVersionRequest,
  pinHops: () => Promise<ReleasePin>,
): Promise<Pinned> {
  const { deployed } = state;
  const work = following?.work ?? 'version';
  release.requireFit(state);
  const walk = work === 'version' ? await pinHops() : atRest(state);
  const pin = { ...walk, keys: following && walk.hops.slice(-1).map(({ version }) => dueKey('version', version)) };
  const plain = { pin, toRender: pin.hops };
  if (!deployed) return plain;

  const isUnfinished = unfinished !== undefined && standsFor(unfinished, deployed.version);
  // Through Git the values are the deployer's, so there is nothing to apply.
  if (release.spec.via)
    return { pin: isUnfinished ? { ...pin, hops: [{ version: unfinished }, ...pin.hops] } : pin, toRender: pin.hops };
  if (isUnfinished) return withValues(release, state, pin, { isUnfinished, isFollowed: following !== undefined });
  if (work === 'drift' || work === 'test')
    return { pin: { ...pin, hops: [{ version: deployed.version, purpose: work }] }, toRender: [] };
  const isFollowed = following !== undefined && !onlyReads;
  return wantsValues(release, pin, following) ? withValues(release, state, pin, { isUnfinished, isFollowed }) : plain;
}

/** A step that the release is beyond was written for an older chart, and so were its values. */
function wantsValues({ spec }: LiveRelease, pin: ReleasePin, following: PinReleaseRequest['following']): boolean {
  const isAsked = following ? following.work !== 'none' : spec.applyValues === true && !pin.isBeyond;
  return isAsked && pin.hops.length === 0;
}

function atRest({ deployed, current }: ReleaseState): ReleasePin {
  return { kind: 'release', from: deployed?.version, fromRevision: current?.number, hops: [], notes: [] };
}

/** An unfinished hop is taken up even if no value has changed: its recovery and its tests are still to be judged. */
async function withValues(
  release: LiveRelease,
  { deployed, newest, current }: ReleaseState,
  pin: ReleasePin,
  { isUnfinished, isFollowed }: { isUnfinished: boolean; isFollowed: boolean },
): Promise<Pinned> {
  const declared = await resolveValues(release);
  const differs = deployed !== undefined && changesValues(declared, deployed);
  if (!deployed || !(differs || isUnfinished)) return { pin, toRender: pin.hops };
  const runsHelm = differs || newest !== current;
  const chart = runsHelm ? await deployedHop(release, deployed.version) : { version: deployed.version };
  const hops: Hop[] = [{ ...chart, purpose: 'values' }, ...pin.hops];
  const keys = isFollowed ? [dueKey('values', await checksumOf(release, declared, deployed.version))] : [];
  // What pinHops has to say of values that are not applied no longer holds.
  const notes = pin.hops.length > 0 ? pin.notes : [];
  return { pin: { ...pin, hops, notes, keys: [...keys, ...(pin.keys ?? [])] }, toRender: runsHelm ? hops : pin.hops };
}

/** Whether a repository's version is the deployed one, to which Flux may have added build metadata. */
function standsFor(listed: string, deployed: string): boolean {
  return !!parseVersion(listed) && compareVersions(listed, deployed) === 0 && !namesOtherBuild(listed, deployed);
}

/** The deployed version as a hop, with the digest that the plan pins it to, or else the repository's. */
export async function deployedHop(release: LiveRelease, version: string): Promise<Hop> {
  const [{ charts }, source] = [release.deps, await release.chartSource()];
  const listed = await charts.versions(source, { maxAgeMs: LIST_MAX_AGE_MS });
  const same = listed.find((hop) => hop.version === version) ?? listed.find((hop) => standsFor(hop.version, version));
  const { route, version: target } = release.spec;
  const fixed = [...(route.pinned ?? []), { version: target, digest: release.spec.digest }];
  const digest = fixed.find((hop) => hop.version === same?.version && hop.digest)?.digest ?? same?.digest;
  const [pinned] = await charts.pin(source, same ? [{ ...same, digest }] : []);
  if (pinned) return pinned;
  throw new TidegateError(
    `${release.title} cannot take new values: its repository does not list ${version}; restore that, or widen \`version\``,
  );
}
