import { TidegateError } from '../../../protocol/errors.js';
import type { Hop } from '../../../protocol/steps/release.js';
import { few } from '../../../protocol/text.js';
import { isSameVersion } from '../../../rules/flux/helm-release.js';
import { reachRefusal, unfedReleases } from '../../../rules/git/reach.js';
import type { Move } from '../../gitops/publisher.js';
import type { LiveRelease } from '../live-release.js';
import { preflightStep } from '../preflight/in-run.js';
import { hopOf, viaOf, type ViaStep } from './open.js';

// What stops a `via` step before its first commit. `preview` and the run both ask this.

/** For the check of the whole plan. Returns what could not be checked. */
export async function checkVia(release: LiveRelease, hop: { from?: string; to?: string }): Promise<string[]> {
  const { publisher } = await viaOf(release);
  if (release.spec.test) release.deployer?.requireTestable();
  return publisher.check(hop);
}

/** Throws unless a commit would change the step's releases, and nothing that the plan does not name. Returns warnings. */
export async function requireOwnReach({ release, file }: ViaStep): Promise<string[]> {
  const { via } = release.spec;
  const [inGit, inCluster] = await Promise.all([file.reach(), release.deployer.sharers()]);
  // One that only a build shows to take the version, as through a patch, has no deployer to await it.
  const unawaited = inGit.applications?.filter((name) => !inCluster.applications?.includes(name)) ?? [];
  const reach = {
    ...inGit,
    releases: [...inGit.releases, ...inCluster.releases],
    elsewhere: [...inGit.elsewhere, ...inCluster.elsewhere, ...unawaited],
  };
  const refusal = via && reachRefusal(release.title, inGit.place, reach, via);
  if (refusal !== undefined) throw new TidegateError(refusal);
  const unfed = via ? unfedReleases({ ...reach, releases: [...reach.releases, release.spec] }, via) : [];
  const awaited = `${inGit.place} was not seen to set the version of ${few(unfed, ', ')}, which each hop will await`;
  return [
    ...reach.unchecked.map((it) => `${it}.`),
    ...(unfed.length > 0 ? [`${awaited}; check via.alsoUpgrades.`] : []),
  ];
}

/** Throws unless Git and every release of the step are at an end of its next hop. */
export async function requireInStep({ release, members, publisher }: ViaStep, next: Move): Promise<void> {
  const { failure } = await publisher.observe(next);
  if (failure !== undefined) throw new TidegateError(failure);
  // That hop is being taken up again, and its commit has been made.
  if (isSameVersion(next.from, next.hop.version)) return;
  for (const sibling of members.slice(1)) {
    const version = (await sibling.read()).deployed?.version;
    if (isSameVersion(version, next.from) || isSameVersion(version, next.hop.version)) continue;
    throw new TidegateError(
      `${sibling.title} in via.alsoUpgrades is ${version === undefined ? 'not installed' : `at ${version}`}, but ` +
        `${release.title} is at ${next.from}; have ${sibling.deployer.name} bring it there first`,
    );
  }
}

/** All of that, and the preflight of the other releases, when the step begins. Returns warnings. */
export async function inspectVia(
  release: LiveRelease,
  { from, hops, toRender }: { from?: string; hops: Hop[]; toRender: Hop[] },
  signal?: AbortSignal,
): Promise<string[]> {
  const [hop] = hops;
  if (!hop) return [];
  const via = await viaOf(release);
  const warnings = await requireOwnReach(via);
  await requireInStep(via, { from, hop });
  for (const sibling of via.members.slice(1)) {
    const own = toRender.map((it) => hopOf(sibling, release, it));
    warnings.push(...(await preflightStep(sibling, await sibling.read(), own, { signal })).notes);
  }
  return [...new Set(warnings)];
}
