import type { NodeStep } from '../plan/model.js';
import { actionsOf } from '../plan/steps/index.js';
import { forecastDrains } from '../rules/drain/forecast.js';
import type { ClusterView, NodeFacts } from '../rules/health/facts.js';
import { simulateBatches, unclaimed } from '../rules/nodes/batches.js';
import { type Hosts, isControlPlane, zoneOf } from '../rules/nodes/order.js';
import { progressOf } from '../rules/nodes/progress.js';
import { compareToTarget, hasReached, lowestOf } from '../rules/nodes/version.js';
import { moveHazards } from '../activities/control-plane/preflight.js';
import { requireNamespace } from '../activities/jobs.js';
import { workerHost } from '../activities/nodes/own-hosts.js';
import { draftPin } from '../activities/nodes/pin.js';
import { movedFrom, nodeHazards } from '../activities/nodes/preflight.js';
import type { SimulatedCluster } from './simulated-cluster.js';
import type { Batch, NodesPreview } from './report.js';

/** Fills in `preview` as far as it gets. */
export async function previewNodes(
  simulated: SimulatedCluster,
  step: NodeStep,
  preview: NodesPreview,
  karpenter: string[],
): Promise<void> {
  const { deps, ref, cluster } = simulated;
  for (const action of actionsOf(step)) {
    if (action.kind === 'job') await simulated.attempt(step.name, () => requireNamespace(cluster, action.job));
  }
  const snapshot = await simulated.snapshot();
  const facts = await simulated.facts();
  const { pin, rollout, selected, pending, notes } = await draftPin(deps, { ref, step }, facts.nodes);
  await simulated.attempt(step.name, async () =>
    simulated.record(step.name, await nodeHazards(facts, rollout, pending, karpenter)),
  );

  const now = Date.now();
  const hosts = [...(pin.hosts ?? []), workerHost(deps.env)];
  const { batches, obstacles } = await snapshot.evaluate((view) =>
    simulateBatches(view, rollout, { pending, hosts, now }),
  );
  const named = (progress: string): string[] =>
    selected.filter((node) => progressOf(rollout, node) === progress).map(({ name }) => name);
  Object.assign(preview, {
    version: pin.version,
    nodes: batches.flat().map(({ name }) => name),
    batches: batches.map((batch) => describeBatch(batch, hosts)),
    done: named('done'),
    ignored: named('ignored'),
    notes: step.nodes.when
      ? [...notes, 'a preview runs nothing, so it shows every node that nodes.when may find due']
      : notes,
  } satisfies Partial<NodesPreview>);
  simulated.wait(step.name, obstacles);

  const { refusals, warnings, leaving } = await snapshot.evaluate((view) =>
    forecastDrains(view, step, batches.flat(), now),
  );
  for (const message of refusals) simulated.block({ step: step.name, kind: 'drain', message });
  for (const message of warnings) simulated.warn({ step: step.name, kind: 'drain', message });

  const target =
    step.nodes.verify === 'kubelet-version' && pin.version !== undefined ? lowestOf(pin.version) : undefined;
  snapshot.suppose({
    nodes: pending.map((node) => upgraded(node, target)),
    deleted: leaving.filter((pod) => !pod.owner),
  });
  if (target === undefined) return;
  simulated.kubernetes = await snapshot.evaluate((view) => apiServerIn(view, simulated.kubernetes));
  // A step that leaves the control plane where it is still shows the releases that are broken already.
  if (movedFrom(rollout, pending, facts.apiServer) === undefined)
    simulated.record(step.name, await moveHazards(facts, { from: facts.apiServer, to: facts.apiServer }));
}

function describeBatch(nodes: NodeFacts[], hosts: Hosts): Batch {
  return {
    nodes: nodes.map(({ name }) => name),
    zone: nodes.map(zoneOf)[0] || undefined,
    controlPlane: nodes.some(isControlPlane),
    hostsTidegate: nodes.some(({ name }) => hosts.includes(name)),
  };
}

function upgraded(node: NodeFacts, target?: string): NodeFacts {
  const isMoved = target !== undefined && !hasReached(node.kubeletVersion, target);
  return { ...unclaimed(node), kubeletVersion: isMoved ? target : node.kubeletVersion };
}

/** The control plane is as old as its oldest node. */
function apiServerIn(view: ClusterView, before: string): string {
  const versions = view.nodes().flatMap((node) => (isControlPlane(node) && !node.deleting ? node.kubeletVersion : []));
  const [oldest] = versions.sort(compareToTarget);
  return oldest !== undefined && compareToTarget(oldest, before) > 0 ? oldest : before;
}
