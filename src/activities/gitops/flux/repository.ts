import type { FluxObject } from '../../../adapters/flux/objects.js';
import { type Branch, type Head, withBranch } from '../../../adapters/git/branch.js';
import type { GitTarget } from '../../../plan/model.js';
import { isExact } from '../../../plan/version-range.js';
import { TidegateError } from '../../../protocol/errors.js';
import { shorten } from '../../../protocol/text.js';
import { isSplit, judgeDeclared, titleOf } from '../../../rules/flux/helm-release.js';
import { findVersion, type VersionSpot } from '../../../rules/git/version-edit.js';
import type { LiveRelease } from '../../release/live-release.js';
import { type Chain, chainOf } from './chain.js';

/** A release with what `via` adds to it. */
export interface FluxRelease {
  release: LiveRelease;
  git: GitTarget;
  chain: Chain;
}

export async function throughFlux(release: LiveRelease): Promise<FluxRelease> {
  const { owner, spec, cluster } = release;
  if (!owner || !spec.via) throw new TidegateError(`${release.title} has no \`via\`; add it`);
  return { release, git: spec.via.git, chain: await chainOf(cluster, owner) };
}

export async function onBranch<T>({ release, git }: FluxRelease, work: (branch: Branch) => Promise<T>): Promise<T> {
  const { credentials } = git;
  if (!credentials) return withBranch(git, release.deps, work);
  const title = `Secret ${credentials.namespace}/${credentials.name} in via.git.credentials`;
  const data = await release.cluster.readSecret(credentials);
  if (!data) throw new TidegateError(`${title} does not exist; create it, or correct the name`);
  return withBranch(git, { env: release.deps.env, login: { title, data } }, work);
}

export function versionIn({ git, chain }: FluxRelease, { content }: Head): VersionSpot {
  return findVersion(content, { file: git.file, field: git.field, holder: chain.versionOwner });
}

/** Throws unless the version in Git is exact, or a range that ends before the hop. */
export function requirePinned({ git }: FluxRelease, spot: VersionSpot, hop: { from: string; to: string }): void {
  const verdict = judgeDeclared(spot.value, hop);
  const pin = `commit the deployed version, ${hop.from}, there`;
  // The value is not quoted, since `field` may point at a secret.
  if (verdict === 'unreadable') {
    throw new TidegateError(`${spot.field} in ${git.file} is not a version; ${pin}, or correct via.git.field`);
  }
  if (verdict !== 'open') return;
  const range = `${spot.field} in ${git.file} is the range ${shorten(spot.value, 80)}`;
  throw new TidegateError(`${range}, which Flux follows by itself, past any gate; ${pin}`);
}

/** What can be known to be wrong with a `via` step before the run changes anything. */
export async function checkVia(
  release: LiveRelease,
  { from, to = from }: { from?: string; to?: string },
): Promise<void> {
  const flux = await throughFlux(release);
  if (release.spec.test) requireTestable(flux.chain.helmRelease);
  await onBranch(flux, async (branch) => {
    const head = await branch.head();
    const spot = versionIn(flux, head);
    if (from && to && !isExact(spot.value)) requirePinned(flux, spot, { from, to });
    await branch.requireWritable(head);
  });
}

/** Throws for a release with a separate storage namespace, in which `helm test` would start its pods. */
function requireTestable(helmRelease: FluxObject): void {
  if (!isSplit(helmRelease) || helmRelease.tests === 'required') return;
  throw new TidegateError(
    `helm cannot test the release of ${titleOf(helmRelease)}, whose storageNamespace is not its targetNamespace; ` +
      'set spec.test.enable there, so that Flux does, or remove `test`',
  );
}
