import type { ClusterFacts } from '../activities/control-plane/preflight.js';
import { requireJobNamespaces } from '../activities/jobs.js';
import { busyProvider } from '../activities/provider-steps/precheck.js';
import { subjectOf } from '../activities/provider-steps/upgrade.js';
import { providerOf } from '../activities/providers/index.js';
import type { Provider } from '../activities/providers/provider.js';
import type { Action, Plan } from '../plan/model.js';
import { formatDuration } from '../protocol/duration.js';
import type { OneUnitStep } from '../protocol/steps/one-unit.js';
import {
  karpenterSelectorsAfter,
  namesTemplate,
  ONLY_START_IS_GATED,
  type ProviderStep,
  upgradeIn,
} from '../protocol/steps/provider.js';
import { plural } from '../protocol/text.js';
import { controlPlaneProof } from '../rules/control-plane/proof.js';
import { clusterTroubles, ofWholeCluster } from '../rules/health/cluster.js';
import type { NodeFacts } from '../rules/health/facts.js';
import { nodesOfPool } from '../rules/node-pool/proof.js';
import { isControlPlane } from '../rules/nodes/order.js';
import { describeVersions } from '../rules/nodes/result.js';
import { hasReached, lowestOf } from '../rules/nodes/version.js';
import type { OneUnitPreview } from './report.js';
import type { SimulatedCluster } from './simulated-cluster.js';

export async function previewOneUnit(
  simulated: SimulatedCluster,
  plan: Plan,
  step: OneUnitStep,
): Promise<OneUnitPreview> {
  const { name, kind } = step;
  const preview: OneUnitPreview = { name, kind, summary: kind, isDue: true, notes: [] };
  await simulated.attempt(name, () => requireJobNamespaces(simulated.cluster, step));
  if (step.kind === 'run') preview.summary = `runs ${describeAction(step.run)}`;
  if (step.kind === 'wait') preview.summary = `waits for ${formatDuration(step.wait.durationMs)} of good health`;
  await simulated.attempt(name, async () => {
    if (step.kind === 'controlPlane' || step.kind === 'nodePool') await previewProvider(simulated, plan, step, preview);
    const health = step.kind === 'wait' ? ofWholeCluster(step.health) : step.health;
    if (!preview.isDue || health.strategy !== 'cluster') return;
    simulated.wait(name, await (await simulated.snapshot()).evaluate((view) => clusterTroubles(view, health)));
  });
  return preview;
}

async function previewProvider(
  simulated: SimulatedCluster,
  plan: Plan,
  step: ProviderStep,
  preview: OneUnitPreview,
): Promise<void> {
  const { version, provider: target } = upgradeIn(step);
  const [snapshot, facts, subject] = [await simulated.snapshot(), await factsFor(simulated, step), subjectOf(step)];
  const { what, from, isDue, pending } = standingOf(facts, step);
  const provider = providerOf(simulated.deps, { ref: simulated.ref, step });
  const by = provider?.title ?? describeAction(target as Action).replaceAll('{{version}}', version);
  const summary = isDue ? `${what}, ${from} → ${version}, by ${by}` : `${what}, already at ${from}`;
  Object.assign(preview, { summary, isDue, from, version, nodes: pending?.map(({ name }) => name) });
  if (provider) await simulated.attempt(step.name, () => askProvider(simulated, step, provider));
  if (!isDue) return;

  simulated.record(step.name, await subject.hazards(facts, karpenterSelectorsAfter(step, plan.steps)));
  simulated.wait(step.name, await snapshot.evaluate((view) => subject.obstacles(view)));
  if (pending) preview.notes.push(ONLY_START_IS_GATED);
  else simulated.kubernetes = lowestOf(version);
  // Cluster API replaces the control plane's machines, and with them their kubelets.
  const moved = pending ?? facts.nodes.filter((node) => target.kind === 'clusterApi' && isControlPlane(node));
  snapshot.suppose({ nodes: moved.map((node) => ({ ...node, kubeletVersion: lowestOf(version) })), deleted: [] });
}

/** A control plane is as old as its oldest API server, as in the run. */
async function factsFor(simulated: SimulatedCluster, step: ProviderStep): Promise<ClusterFacts> {
  const facts = await simulated.facts();
  if (step.kind === 'nodePool' || simulated.forecast.kubernetes !== undefined) return facts;
  const { versions } = await (
    await simulated.snapshot()
  ).evaluate((view) => controlPlaneProof(view, step, { version: facts.apiServer }));
  return { ...facts, apiServer: versions ?? facts.apiServer };
}

function standingOf(
  { apiServer, nodes }: ClusterFacts,
  step: ProviderStep,
): { what: string; from: string; isDue: boolean; pending?: NodeFacts[] } {
  const { version } = upgradeIn(step);
  if (step.kind === 'controlPlane')
    return { what: 'the control plane', from: apiServer, isDue: !hasReached(apiServer, version) };
  const pool = nodesOfPool(nodes, step);
  const pending = pool.filter((node) => !hasReached(node.kubeletVersion, version));
  const what = `a pool of ${plural(pool.length, 'node')}`;
  return {
    what,
    from: describeVersions(pool) ?? 'none',
    isDue: pool.length === 0 || pending.length > 0 || namesTemplate(step),
    pending,
  };
}

/** The provider's state is of use only while no earlier step would change it. */
async function askProvider(simulated: SimulatedCluster, { name }: ProviderStep, provider: Provider): Promise<void> {
  await provider.check();
  const state = simulated.forecast.kubernetes === undefined ? await provider.observe() : undefined;
  if (state?.state === 'busy') simulated.wait(name, [busyProvider('lock:provider', state.message)]);
}

function describeAction(action: Action): string {
  return action.kind === 'command' ? action.argv.join(' ') : `a Job of ${action.job.image}`;
}
