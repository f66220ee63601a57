import type { Obstacle } from '../../protocol/reasons.js';
import type { NodeUnit } from '../../protocol/steps/nodes.js';
import type { ClusterView, NodeFacts } from '../../rules/health/facts.js';
import { notReady } from '../../rules/health/cluster.js';
import { possiblyHosted, strandedOn, unrecovered } from '../../rules/health/recovery.js';
import { absentNode } from '../../rules/nodes/absence.js';
import { type NodeChange, unclaiming } from '../../rules/nodes/claim.js';
import { finishing, progressOf } from '../../rules/nodes/progress.js';
import { awaitRecovery } from '../health/verdicts.js';
import { patchNode, readNode } from './node-writer.js';
import type { NodeContext } from './context.js';

export async function recover(context: NodeContext): Promise<string | undefined> {
  const { deps, unit } = context;
  const observed = await context.getLive();
  if (isFinished(context, observed)) return undefined;
  return awaitRecovery(deps, unit, async (cache) => {
    const obstacles = await cache.evaluate((view) => {
      const node = view.node(observed.name);
      const isAtTarget = node?.uid === observed.uid && !node.deleting;
      const { replaces = observed.name } = unit.node;
      const stranded = replaces === observed.name ? [] : strandedOn(view, unit.step.health, replaces);
      return isAtTarget && [...stranded, ...unrecovered(view, unit.step.health, { ...node, claim: observed.claim })];
    });
    // Reading a Node that has been deleted ends the activity.
    return obstacles || [notReady(await context.getLive())];
  });
}

/** For a Node that something else deleted before its upgrade: what it hosted must still come back. */
export async function recoverWithoutNode({ deps, unit, cluster }: NodeContext): Promise<string | undefined> {
  const relapses = await awaitRecovery(deps, unit, (cache) => cache.evaluate((view) => unrecoveredWithout(view, unit)));
  // A Node with finalizers still exists. It stays cordoned, but our scale-down annotations must not delay its removal.
  const lingering = await readNode(cluster, unit.node);
  const release = ({ claim }: NodeFacts): NodeChange | undefined =>
    claim?.plan === unit.ref.plan ? unclaiming({ ...claim, cordoned: false }) : undefined;
  if (lingering) await patchNode(cluster, lingering, release);
  return relapses;
}

export function unrecoveredWithout(view: ClusterView, { ref, step, node }: NodeUnit): Obstacle[] {
  const { name, uid, deleted: { hosted = possiblyHosted(view), labels = {} } = {} } = node;
  const gone = { ...absentNode({ name, uid, labels, hosted, plan: ref.plan, step: step.name }, ''), deleting: true };
  const hasNamesake = (view.node(name)?.uid ?? uid) !== uid;
  return [...(hasNamesake ? [] : strandedOn(view, step.health, name)), ...unrecovered(view, step.health, gone)];
}

/** Lifts the claim, after which the node is done. */
export async function finish(context: NodeContext): Promise<void> {
  if (isFinished(context, await context.getLive())) return;
  // After a Reset or a lost heartbeat, an earlier try of this activity may still run, and get there first.
  await context.patch((node) =>
    isFinished(context, node) ? undefined : finishing(context.rollout, context.claimOn(node), Date.now()),
  );
  context.recordEvent('UpgradeDone', 'upgraded, and what it hosted has recovered');
}

function isFinished(context: NodeContext, node: NodeFacts): boolean {
  return !context.holds(node) && progressOf(context.rollout, node) === 'done';
}
