import type { NodeStep } from '../plan/model.js';
import { actionsOf } from '../plan/steps/index.js';
import { forecastDrains } from '../rules/drain/forecast.js';
import type { ClusterView, NodeFacts } from '../rules/health/facts.js';
import { simulateBatches, unclaimed } from '../rules/nodes/batches.js';
import { type Hosts, isControlPlane, zoneOf } from '../rules/nodes/order.js';
import { progressOf, type Rollout } from '../rules/nodes/progress.js';
import { compareToTarget, hasReached } from '../rules/nodes/version.js';
import { describeRemovals, isGoneIn, type Removal, removedBy } from '../rules/release/removed-apis.js';
import { requireNamespace } from '../activities/jobs.js';
import { workerHost } from '../activities/nodes/own-hosts.js';
import { draftPin, refusalOf } from '../activities/nodes/pin.js';
import type { SimulatedCluster } from './simulated-cluster.js';
import type { Batch, NodesPreview } from './report.js';

/** Fills in `preview` as far as it gets. */
export async function previewNodes(simulated: SimulatedCluster, step: NodeStep, preview: NodesPreview): Promise<void> {
  const { deps, ref, cluster } = simulated;
  for (const action of actionsOf(step)) {
    if (action.kind === 'job') await simulated.attempt(step.name, () => requireNamespace(cluster, action.job));
  }
  const snapshot = await simulated.snapshot();
  const all = await snapshot.evaluate((view) => view.nodes());
  const { pin, rollout, selected, pending, notes } = await draftPin(deps, { ref, step }, all);
  const refusal = refusalOf(rollout, { pending, all }, simulated.kubernetes);
  if (refusal) simulated.block({ step: step.name, kind: 'step', message: refusal });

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

  const target = step.nodes.verify === 'kubelet-version' ? pin.version : undefined;
  const removed = removedBy(rollout, pending, simulated.kubernetes);
  snapshot.suppose({
    nodes: pending.map((node) => upgraded(node, target)),
    deleted: leaving.filter((pod) => !pod.owner),
  });
  if (target === undefined) return;
  simulated.kubernetes = await snapshot.evaluate((view) => apiServerIn(view, simulated.kubernetes));
  await findRemovedApis(simulated, rollout, removed);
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

/** What this step would break is a blocker. What is broken already is old trouble, and blocks nothing. */
async function findRemovedApis(
  simulated: SimulatedCluster,
  { step, version = '' }: Rollout,
  removed: Removal[],
): Promise<void> {
  const { uses, failures } = await simulated.scan();
  const place = { step: step.name, kind: 'removed-api' } as const;
  for (const cause of failures) {
    simulated.warn({ ...place, message: `Not every release was checked for removed APIs: ${cause}` });
  }
  for (const [release, used] of uses) {
    const gone = used.filter((removal) => isGoneIn(version, removal));
    if (gone.length === 0) continue;
    const found = `The stored manifest of release ${release} uses ${describeRemovals(gone)}`;
    if (gone.some((removal) => removed.includes(removal))) {
      simulated.block({
        ...place,
        message: `${found}, so Helm could not upgrade it afterwards. Upgrade its chart first.`,
      });
    } else if (!simulated.blockers.some(({ message }) => message.startsWith(found))) {
      simulated.warn({
        ...place,
        message: `${found}, so Helm cannot upgrade it. The helm-mapkubeapis plugin fixes that.`,
      });
    }
  }
}
