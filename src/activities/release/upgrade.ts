import { ChartChanged } from '../../adapters/charts/source.js';
import { installCommand, upgradeCommand } from '../../adapters/helm/commands.js';
import { markLabels } from '../../adapters/helm/revision.js';
import { tolerate } from '../../adapters/kubernetes/api-errors.js';
import { NAMESPACES } from '../../adapters/kubernetes/resources.js';
import { TidegateError, TransientError } from '../../protocol/errors.js';
import type { HopUnit } from '../../protocol/steps/release.js';
import { applyOptionsOf } from '../../rules/release/apply-options.js';
import { historyLimit } from '../../rules/release/state.js';
import type { Dependencies } from '../dependencies.js';
import { unitEnds } from '../unit-ending.js';
import { assertNoDeployer } from '../gitops/index.js';
import { requirePermit } from '../hooks.js';
import { hasBegunHere, type Prepared, runHelmOperation } from './attempts.js';
import { applyCrds, keepMovedCrds } from './crds.js';
import { explainFailure } from './diagnosis.js';
import { LiveRelease, type ReleaseState } from './live-release.js';
import { lockOn } from './pending-revision.js';
import { type Deployed, requireAtTarget } from './position.js';
import { requireStillHealthy } from './precheck.js';
import { preflightHop, requireRendered } from './preflight/in-run.js';
import { hasRecovered } from './recover.js';
import { deleteForRecreation } from './recreate.js';
import { correctDrift, isApplied, isNeeded, needsTests } from './same-version.js';
import { resolveValues } from './values.js';

/** Observes and pulls ahead of a `before` hook, which is not worth running for a hop that cannot or need not be taken. */
export async function prepareHop(deps: Dependencies, unit: HopUnit): Promise<{ isDeployed: boolean }> {
  const release = await LiveRelease.open(deps, unit.ref, unit.step.release);
  await assertNoDeployer(release.cluster, release.spec);
  const state = await release.read();
  const lock = lockOn(release, state);
  if (lock) throw unitEnds({ result: 'gave-back', message: lock.message });
  if (!(await isNeeded(release, unit, state))) return { isDeployed: true };
  if (unit.hop.purpose === undefined || unit.hop.purpose === 'values')
    await Promise.all([pull(release, unit), resolveValues(release)]);
  return { isDeployed: false };
}

/** Takes the release to the hop's version, unless it is there already. */
export async function deployHop(deps: Dependencies, unit: HopUnit): Promise<Deployed> {
  deps.reports.report(unit, 'upgrade');
  try {
    return await deploy(deps, unit);
  } catch (error) {
    // This activity cannot be cancelled, so it asks for a permit on each retry, or an outage would outlast `abort` and
    // `suspend`.
    if (error instanceof TransientError && !hasBegunHere(deps, unit, 'upgrade'))
      await deps.permits.require(unit, 'continue');
    throw error;
  }
}

async function deploy(deps: Dependencies, unit: HopUnit): Promise<Deployed> {
  const release = await LiveRelease.open(deps, unit.ref, unit.step.release);
  if (unit.hop.purpose === 'drift') return correctDrift(release, unit);
  const { state, failure } = await runHelmOperation(release, unit, {
    name: 'upgrade',
    isDone: (seen) => isApplied(release, unit, seen),
    prepare: (seen) => prepareUpgrade(release, unit, seen),
  });
  if (failure !== undefined) {
    const move = unit.from === undefined ? 'install' : `upgrade from ${unit.from} to`;
    const act = unit.hop.purpose ? 'take its new values at' : move;
    throw new TidegateError(
      `${release.title} failed to ${act} ${unit.hop.version}: ${await explainFailure(release, state, failure)}`,
    );
  }
  const record = requireAtTarget(release, unit, state);
  const onlyTests = unit.hop.purpose === 'test' && !unit.isRetry;
  return { hasRecovered: onlyTests || (await hasRecovered(release, unit, record)), hasTests: needsTests(state) };
}

async function prepareUpgrade(release: LiveRelease, unit: HopUnit, state: ReleaseState): Promise<Prepared> {
  const { spec, deps } = release;
  const archive = await pull(release, unit);
  const createNamespace = !state.current && (await lacksNamespace(release));
  const historyMax = historyLimit(state.revisions, unit.keepRevision, deps.env.HELM_MAX_HISTORY);
  async function permit(): Promise<void> {
    await assertNoDeployer(release.cluster, spec);
    await requirePermit(deps, unit);
  }

  let checked = await preflightHop(release, state, unit, archive);
  await requireStillHealthy(deps, unit);
  if (spec.crds === 'apply' && checked.crds.length > 0) {
    await permit();
    await applyCrds(release, checked);
    // Only now can the API server judge the chart's custom resources.
    if (checked.crdChanges.length > 0) checked = await preflightHop(release, state, unit, archive);
  }
  requireRendered(release, state, unit, checked);
  await keepMovedCrds(release, checked);
  const { request, objects = [], recreated, isServerSide } = checked;
  return {
    secrets: [...request.secrets],
    beforeStart: permit,
    atStart: () => deleteForRecreation(release, recreated),
    command(mark, revision) {
      const options = applyOptionsOf(unit.step, objects, isServerSide);
      const deployment = { ...options, archive, values: request.values, labels: markLabels(mark, revision) };
      return state.current
        ? upgradeCommand(spec, deployment, historyMax)
        : installCommand(spec, deployment, createNamespace);
    },
  };
}

async function pull(release: LiveRelease, { hop }: HopUnit): Promise<string> {
  return release.deps.charts.download(await release.chartSource(), hop).catch((error: unknown) => {
    throw error instanceof ChartChanged
      ? unitEnds({ result: 'failed', message: error.message, stalePin: true })
      : error;
  });
}

/** --create-namespace needs the right to create one even where it exists, which a namespace's own account lacks. */
async function lacksNamespace({ cluster, spec }: LiveRelease): Promise<boolean> {
  const isMissing = cluster.get(NAMESPACES, { name: spec.namespace }).then((found) => found === undefined);
  return (await isMissing.catch(tolerate(403))) ?? false;
}
