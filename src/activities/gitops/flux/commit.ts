import { Context } from '@temporalio/activity';
import { getFlux, requestReconcile } from '../../../adapters/flux/objects.js';
import type { Branch, Head } from '../../../adapters/git/branch.js';
import { TransientError } from '../../../protocol/errors.js';
import type { HopUnit } from '../../../protocol/units.js';
import {
  failureOf,
  hasAttempted,
  isSameVersion,
  judgeDeclared,
  suspensionsOf,
} from '../../../rules/flux/helm-release.js';
import { describeObstacles, unwaived } from '../../../rules/health/obstacles.js';
import type { VersionSpot } from '../../../rules/git/version-edit.js';
import { report, requirePermit } from '../../plan-link.js';
import { attemptKey } from '../../release/attempts.js';
import { requireNoLossThroughGit } from '../../release/keep-data.js';
import { LiveRelease, type ReleaseDependencies } from '../../release/live-release.js';
import { requireStillHealthy } from '../../release/precheck.js';
import { unitEnds } from '../../unit-ending.js';
import { linksOf, readersOf } from './chain.js';
import { type FluxRelease, onBranch, requirePinned, throughFlux, versionIn } from './repository.js';

const MAX_PUSHES = 10;
/** Refused pushes on a branch that has not moved. These are not conflicts, so few are retried. */
const MAX_REFUSALS = 3;
const PAUSE_MS = 500;

/** Flux's state before the reconcile request, so that the wait does not take an old failure for the result. */
export interface ReconcileBaseline {
  declared?: string;
  failureId?: string;
  /** That failure was of this very version, and Flux has been asked to try again. */
  isReset: boolean;
}

/** Observes ahead of a `before` hook, which is not worth running for a hop that cannot or need not be taken. */
export async function prepareCommit(deps: ReleaseDependencies, unit: HopUnit): Promise<{ isDeployed: boolean }> {
  const flux = await throughFlux(await LiveRelease.open(deps, unit.ref, unit.step.release));
  await onBranch(flux, async (branch) => isCommitted(flux, unit, versionIn(flux, await branch.head())));
  return { isDeployed: isSameVersion(await requireOnPath(flux, unit), unit.hop.version) };
}

/** Puts the hop's version in Git, unless it is there already, and asks Flux to look. */
export async function commitHop(deps: ReleaseDependencies, unit: HopUnit): Promise<ReconcileBaseline> {
  report(unit, 'upgrade');
  const flux = await throughFlux(await LiveRelease.open(deps, unit.ref, unit.step.release));
  const { release, git, chain } = flux;
  const author = await onBranch(flux, (branch) => land(flux, unit, branch));

  const failure = failureOf(chain.helmRelease);
  const isOfThisVersion = failure !== undefined && author !== 'us' && hasAttempted(unit.hop.version, chain.helmRelease);
  // Only a person's `retry` resets Flux's failure count, not a retried activity.
  const isReset = isOfThisVersion && author === 'others';
  const readers = chain.versionOwner.appliedBy ? [] : await readersOf(release.cluster, git.url);
  for (const object of [...readers, ...chain.upstream]) await requestReconcile(release.cluster, object);
  if (isReset) await requireOpenGate(flux, unit);
  await requestReconcile(release.cluster, chain.helmRelease, { reset: isReset });
  const isAnswer = isOfThisVersion && !isReset;
  return { declared: chain.versionOwner.declared, failureId: isAnswer ? undefined : failure?.id, isReset };
}

/** Returns who committed the version: this try of the activity, an earlier one, or another admission or person. */
async function land(flux: FluxRelease, unit: HopUnit, branch: Branch): Promise<'us' | 'earlier-try' | 'others'> {
  const trailer = `Tidegate-Attempt: ${attemptKey(unit, 'commit')}`;
  const isRetried = Context.current().info.attempt > 1;
  const refused: Head[] = [];
  while (refused.length < MAX_PUSHES) {
    const head = await branch.head();
    const spot = versionIn(flux, head);
    // A push whose answer was lost may have landed, and may even have been reverted since.
    const hasLanded = (isRetried || refused.length > 0) && (await branch.mentions(trailer));
    if (isCommitted(flux, unit, spot)) {
      if (!hasLanded) return 'others';
      return refused.length > 0 ? 'us' : 'earlier-try';
    }
    if (hasLanded) throw changed(`${spot.field} in ${flux.git.file} is back at ${spot.value}`, unit);

    const commit = await branch.commit(head, spot.replacedBy(unit.hop.version), messageOf(unit, trailer));
    await requireOnPath(flux, unit);
    await requireNoLossThroughGit(flux.release, unit);
    await requireOpenGate(flux, unit);
    const failure = await branch.push(head, commit);
    if (!failure) return 'us';
    refused.push(head);
    if (refused.filter((it) => it.commit === head.commit).length >= MAX_REFUSALS) throw failure;
    await Context.current().sleep(PAUSE_MS * (1 + Math.random()));
  }
  throw new TransientError(`${branch.title} has moved before each of ${MAX_PUSHES} pushes`);
}

function isCommitted(flux: FluxRelease, unit: HopUnit, spot: VersionSpot): boolean {
  const hop = { from: unit.from ?? '', to: unit.hop.version };
  requirePinned(flux, spot, hop);
  const verdict = judgeDeclared(spot.value, hop);
  if (verdict === 'changed') throw changed(`${spot.field} in ${flux.git.file} is ${spot.value}`, unit);
  return verdict === 'there';
}

/** The deployed version. From any other than the hop's two, the commit would be a jump or a downgrade. */
async function requireOnPath({ release }: FluxRelease, unit: HopUnit): Promise<string | undefined> {
  const state = await release.read();
  release.requireFit(state);
  const version = state.deployed?.version;
  if (isSameVersion(version, unit.from) || isSameVersion(version, unit.hop.version)) return version;
  throw changed(`${release.title} is ${version === undefined ? 'not installed' : `at ${version}`}`, unit);
}

async function requireOpenGate({ release, chain }: FluxRelease, unit: HopUnit): Promise<void> {
  await requireStillHealthy(release.deps, unit);
  const links = await Promise.all(linksOf(chain).map((link) => getFlux(release.cluster, link)));
  const suspensions = unwaived(suspensionsOf(links.flatMap((it) => it ?? [])), unit.waived);
  if (suspensions.length > 0) throw unitEnds({ result: 'gave-back', message: describeObstacles(suspensions) });
  // `minRemaining` applies only to the start of a unit, and a `before` hook was that start.
  await requirePermit(unit, unit.step.before ? 'continue' : 'start');
}

export function changed(finding: string, { from, hop }: HopUnit): Error {
  const message =
    `${finding}, but the hop is from ${from} to ${hop.version}: someone has changed it; ` +
    'once Git and the release agree, retry to plan the hops anew';
  return unitEnds({ result: 'failed', message, stalePin: true });
}

function messageOf({ ref, step, from, hop }: HopUnit, trailer: string): string {
  const { namespace, name } = step.release;
  const subject = `Upgrade ${namespace}/${name} from ${from} to ${hop.version}`;
  return `${subject}\n\nTidegate-Plan: ${ref.plan}\nTidegate-Step: ${step.name}\n${trailer}\n`;
}
