import { Context } from '@temporalio/activity';
import { Redactor } from '../../adapters/redaction.js';
import { TidegateError } from '../../protocol/errors.js';
import type { HopUnit } from '../../protocol/steps/release.js';
import { isSameVersion } from '../../rules/flux/helm-release.js';
import { describeObstacles, unwaived } from '../../rules/health/obstacles.js';
import type { Dependencies } from '../dependencies.js';
import type { Deployer, ReconcileBaseline } from '../gitops/deployer.js';
import { publisherFor } from '../gitops/index.js';
import { changedByOthers, type Publisher } from '../gitops/publisher.js';
import { requirePermit } from '../hooks.js';
import { requeue } from '../unit-ending.js';
import { attemptKey } from './attempts.js';
import { LiveRelease } from './live-release.js';
import type { Deployed } from './position.js';
import { requireStillHealthy } from './precheck.js';
import { preflightCommit } from './preflight/in-run.js';
import { hasRecovered } from './recover.js';
import { secretsOf } from './values.js';

// A hop of a `via` step: its publisher makes the version known, and its deployer deploys it.

interface Via {
  release: LiveRelease;
  publisher: Publisher;
  deployer: Deployer;
  url: string;
}

async function viaOf(release: LiveRelease): Promise<Via> {
  const { deployer, spec, cluster, deps } = release;
  if (!deployer || !spec.via) throw new TidegateError(`${release.title} has no \`via\`; add it`);
  const publisher = await publisherFor({ cluster, env: deps.env }, spec.via, deployer);
  return { release, publisher, deployer, url: spec.via.git.url };
}

/** Finds what is wrong with a `via` step before the run changes anything. */
export async function checkVia(release: LiveRelease, hop: { from?: string; to?: string }): Promise<void> {
  const { publisher, deployer } = await viaOf(release);
  if (release.spec.test) deployer.requireTestable();
  await publisher.check(hop);
}

/** Observes ahead of a `before` hook, which is not worth running for a hop that cannot or need not be taken. */
export async function preparePublication(deps: Dependencies, unit: HopUnit): Promise<{ isDeployed: boolean }> {
  const { release, publisher } = await viaOf(await LiveRelease.open(deps, unit.ref, unit.step.release));
  await publisher.isPublished(unit);
  return { isDeployed: isSameVersion(await requireOnPath(release, unit), unit.hop.version) };
}

/** Publishes the hop's version, unless that is done already, and asks the deployer to take it up. */
export async function publishHop(deps: Dependencies, unit: HopUnit): Promise<ReconcileBaseline> {
  deps.reports.report(unit, 'upgrade');
  const via = await viaOf(await LiveRelease.open(deps, unit.ref, unit.step.release));
  const { release, publisher, deployer, url } = via;
  const publishedBy = await publisher.publish(unit, {
    key: attemptKey(unit, 'commit'),
    async beforePublish() {
      await requireOnPath(release, unit);
      await preflightCommit(release, unit);
      await requireOpenGate(via, unit);
    },
  });
  const beforeRetry = (): Promise<void> => requireOpenGate(via, unit);
  return deployer.requestReconcile({ version: unit.hop.version, url, publishedBy, beforeRetry });
}

/** Waits until the deployer has the release deployed and ready at the hop's version. */
export async function awaitDeployment(
  deps: Dependencies,
  unit: HopUnit,
  baseline: ReconcileBaseline,
): Promise<Deployed> {
  deps.reports.report(unit, 'upgrade');
  const { release, deployer } = await viaOf(await LiveRelease.open(deps, unit.ref, unit.step.release));
  const record = await release.cluster.watching(Context.current().cancellationSignal, (watchSession) =>
    deployer.awaitReady(watchSession, {
      unit,
      baseline,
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

async function requireOpenGate({ release: { deps }, deployer }: Via, unit: HopUnit): Promise<void> {
  await requireStillHealthy(deps, unit);
  const suspensions = unwaived(await deployer.suspensions(), unit.waived);
  if (suspensions.length > 0) requeue(describeObstacles(suspensions));
  await requirePermit(deps, unit);
}
