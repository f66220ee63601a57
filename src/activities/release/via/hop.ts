import { Context } from '@temporalio/activity';
import { Redactor } from '../../../adapters/redaction.js';
import { TidegateError } from '../../../protocol/errors.js';
import type { HopUnit } from '../../../protocol/steps/release.js';
import { isSameVersion } from '../../../rules/flux/helm-release.js';
import { describeObstacles, unwaived } from '../../../rules/health/obstacles.js';
import type { Dependencies } from '../../dependencies.js';
import type { ReconcileBaseline } from '../../gitops/deployer.js';
import { changedByOthers, stalePin } from '../../gitops/publisher.js';
import { requirePermit } from '../../hooks.js';
import { neverStarted, requeue } from '../../unit-ending.js';
import { attemptKey } from '../attempts.js';
import type { LiveRelease } from '../live-release.js';
import type { Deployed } from '../position.js';
import { requireStillHealthy } from '../precheck.js';
import { preflightCommit } from '../preflight/in-run.js';
import { hasRecovered } from '../recover.js';
import { secretsOf } from '../values.js';
import { requireOwnReach } from './checks.js';
import { hopOf, type Member, openVia, type ViaStep } from './open.js';

// The activities of a `via` step's hop.

/** The baseline of the step's own release, and those of its siblings in their order. */
export type Baselines = ReconcileBaseline & { siblings?: ReconcileBaseline[] };

/** Observes ahead of a `before` hook, which is not worth running for a hop that cannot or need not be taken. */
export async function preparePublication(deps: Dependencies, unit: HopUnit): Promise<{ isDeployed: boolean }> {
  const { members, publisher } = await openVia(deps, unit);
  const { failure, obstacles, published } = await publisher.observe(unit);
  if (failure !== undefined) throw stalePin(failure);
  if (obstacles.length > 0) requeue(describeObstacles(obstacles));
  // Once it is published, a failed attempt may have left a release uninstalled.
  const versionOf = async (member: Member): Promise<string | undefined> =>
    published === undefined || (await member.read()).deployed ? requireOnPath(member, unit) : undefined;
  const versions = await Promise.all(members.map(versionOf));
  return { isDeployed: versions.every((version) => isSameVersion(version, unit.hop.version)) };
}

/** Publishes the hop's version, unless that is done already, and asks the controller to take it up. */
export async function publishHop(deps: Dependencies, unit: HopUnit): Promise<Baselines> {
  deps.reports.report(unit, 'upgrade');
  const via = await openVia(deps, unit);
  const { release, members, publisher, file } = via;
  // Read now, so that each baseline is from before the commit.
  await Promise.all(members.map(({ deployer }) => deployer.versionOwner()));
  const permit = (): Promise<void> => requireOpenGate(via, unit);
  const publishedBy = await publisher.publish(unit, {
    key: attemptKey(unit, 'commit'),
    async preflight() {
      await requireOwnReach(via).catch((error: unknown) => {
        throw error instanceof TidegateError && neverStarted(error) ? stalePin(error.message) : error;
      });
      for (const member of members) {
        await requireOnPath(member, unit);
        await preflightCommit(member, { ...unit, hop: hopOf(member, release, unit.hop) });
      }
    },
    permit,
  });
  const request = { version: unit.hop.version, url: file.git.url, publishedBy, beforeRetry: permit };
  const baseline = await release.deployer.requestReconcile(request);
  const siblings = [];
  for (const { deployer } of members.slice(1)) siblings.push(await deployer.requestReconcile(request));
  return siblings.length > 0 ? { ...baseline, siblings } : baseline;
}

/** Waits until the controller has each release of the step deployed and ready at the hop's version. */
export async function awaitDeployment(deps: Dependencies, unit: HopUnit, baselines: Baselines): Promise<Deployed> {
  deps.reports.report(unit, 'upgrade');
  const { release, members } = await openVia(deps, unit);
  const deployed = await awaitMember(release, unit, baselines);
  for (const [index, sibling] of members.slice(1).entries()) {
    const { hasRecovered } = await awaitMember(sibling, unit, baselines.siblings?.[index] ?? { isReset: false });
    deployed.hasRecovered &&= hasRecovered;
  }
  return deployed;
}

async function awaitMember(release: Member, unit: HopUnit, baseline: ReconcileBaseline): Promise<Deployed> {
  const { deployer, deps } = release;
  const record = await release.cluster.watching(Context.current().cancellationSignal, (watchSession) =>
    deployer.awaitReady(watchSession, {
      unit,
      baseline,
      permit: async () => void (await deps.permits.require(unit, 'continue')),
      report: (obstacles) => deps.reports.report(unit, 'upgrade', obstacles),
      async proof() {
        const { deployed, current, newest } = await release.read();
        const isSettled = current?.status === 'deployed' && current === newest;
        return isSettled && isSameVersion(deployed?.version, unit.hop.version) ? deployed : undefined;
      },
      async redact(text) {
        const { current, newest, revisions } = await release.read();
        return new Redactor(await secretsOf(release, [current, newest, revisions.at(-2)])).redact(text);
      },
    }),
  );
  const hasTests = !deployer.runsTests && record.hooks.some(({ events }) => events.includes('test'));
  return { hasRecovered: await hasRecovered(release, unit, record), hasTests };
}

/** The deployed version. From any other than the hop's two, publishing would be a jump or a downgrade. */
async function requireOnPath(release: LiveRelease, unit: HopUnit): Promise<string | undefined> {
  const state = await release.read();
  release.requireFit(state);
  const version = state.deployed?.version;
  if (isSameVersion(version, unit.from) || isSameVersion(version, unit.hop.version)) return version;
  throw changedByOthers(`${release.title} is ${version === undefined ? 'not installed' : `at ${version}`}`, unit);
}

async function requireOpenGate({ release: { deps }, members }: ViaStep, unit: HopUnit): Promise<void> {
  await requireStillHealthy(deps, unit);
  const found = await Promise.all(members.map(({ deployer }) => deployer.suspensions()));
  const suspensions = unwaived(found.flat(), unit.waived);
  if (suspensions.length > 0) requeue(describeObstacles(suspensions));
  await requirePermit(deps, unit);
}
