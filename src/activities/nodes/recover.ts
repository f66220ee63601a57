import type { NodeFacts } from '../../rules/health/facts.js';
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
      return isAtTarget && unrecovered(view, unit.step.health, { ...node, claim: observed.claim });
    });
    // Reading a Node that has been deleted ends the activity.
    return obstacles || [notReady(await context.getLive())];
  });
}

/** For a Node that something else deleted before its upgrade: what it hosted must still come back. */
export async function recoverWithoutNode({ deps, unit, cluster }: NodeContext): Promise<string | undefined> {
  const { name, uid, deleted: { hosted, labels = {} } = {} } = unit.node;
  const { health } = unit.step;
  const gone = { ...absentNode({ name, uid, labels, plan: unit.ref.plan, step: unit.step.name }, ''), deleting: true };
  const relapses = await awaitRecovery(deps, unit, async (cache) => {
    return cache.evaluate((view) => {
      const claim = gone.claim && { ...gone.claim, hosted: hosted ?? possiblyHosted(view) };
      const isReplaced = (view.node(name)?.uid ?? uid) !== uid;
      return [...(isReplaced ? [] : strandedOn(view, health, name)), ...unrecovered(view, health, { ...gone, claim })];
    });
  });
  // A Node with finalizers still exists. It stays cordoned, but our scale-down annotations must not delay its removal.
  const lingering = await readNode(cluster, unit.node);
  const release = ({ claim }: NodeFacts): NodeChange | undefined =>
    claim?.plan === unit.ref.plan ? unclaiming({ ...claim, cordoned: false }) : undefined;
  if (lingering) await patchNode(cluster, lingering, release);
  return relapses;
}

/** Lifts the claim, after which the node is done. */
export async function finish(context: NodeContext): Promise<void> {
  if (isFinished(context, await context.getLive())) return;
  await context.patch((node) => finishing(context.rollout, context.claimOn(node), Date.now()));
  context.recordEvent('UpgradeDone', 'upgraded, and what it hosted has recovered');
}

function isFinished(context: NodeContext, node: NodeFacts): boolean {
  return !context.holds(node) && progressOf(context.rollout, node) === 'done';
}
