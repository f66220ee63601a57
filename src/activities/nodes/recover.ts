import type { Cluster } from '../../adapters/kubernetes/clusters.js';
import { type NodeFacts, partsOf } from '../../rules/health-facts.js';
import { unrecovered } from '../../rules/health-recovery.js';
import type { Hosted } from '../../rules/health-workloads.js';
import { finishing, progressOf } from '../../rules/node-progress.js';
import { awaitRecovery } from '../health.js';
import type { Visit } from './visit.js';

const ASK_OWNERS_EVERY_MS = 5000;

export async function recover(visit: Visit): Promise<void> {
  const { deps, unit, cluster } = visit;
  const observed = await visit.observe();
  if (isFinished(visit, observed)) return;
  const foreign = visit.claimOn(observed).hosted.filter((each) => each.foreignApi);
  let counts = new Map<string, number>();
  let askedAt = Date.now();
  await awaitRecovery(deps, unit, async (sight) => {
    if (Date.now() - askedAt >= ASK_OWNERS_EVERY_MS) {
      counts = await wantedByOwners(cluster, foreign);
      askedAt = Date.now();
    }
    return sight.look((view) => {
      const node = view.node(observed.name);
      // A node that has vanished is done, but what it hosted must still come back.
      const latest = node?.uid === observed.uid ? node : { ...observed, deleting: true };
      return unrecovered(view, unit.step.health, { ...latest, claim: observed.claim }, counts);
    });
  });
}

/** Lifts the claim, after which the node is done. */
export async function finish(visit: Visit): Promise<void> {
  if (isFinished(visit, await visit.observe())) return;
  await visit.change((node) => finishing(visit.rollout, visit.claimOn(node)));
  visit.announce('UpgradeDone', 'upgraded, and what it hosted has recovered');
}

function isFinished(visit: Visit, node: NodeFacts): boolean {
  return !visit.holds(node) && progressOf(visit.rollout, node) === 'done';
}

/** Other controllers' objects, where we may read them, tell whether their workloads were scaled down or deleted. */
async function wantedByOwners(cluster: Cluster, hosted: Hosted[]): Promise<Map<string, number>> {
  const counts = new Map<string, number>();
  for (const { key, foreignApi = '' } of hosted) {
    const { kind, ...address } = partsOf(key);
    const wanted = await cluster.get({ apiVersion: foreignApi, kind }, address).then(
      (owner) => (owner ? (owner.spec as { replicas?: unknown } | undefined)?.replicas : 0),
      () => undefined,
    );
    if (typeof wanted === 'number') counts.set(key, wanted);
  }
  return counts;
}
