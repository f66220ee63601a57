import { Context } from '@temporalio/activity';
import type { Replacement } from '../../../plan/model.js';
import { formatDuration } from '../../../protocol/duration.js';
import { TidegateError } from '../../../protocol/errors.js';
import type { Output } from '../../../protocol/units.js';
import type { NodeFacts } from '../../../rules/health/facts.js';
import { unhealthy } from '../../../rules/health/obstacles.js';
import { allowingScaleDown, recording } from '../../../rules/nodes/claim.js';
import { isProven, upgradeOf } from '../../../rules/nodes/progress.js';
import { successorAmong } from '../../../rules/nodes/succession.js';
import { POLL_MS } from '../../health/verdicts.js';
import { requestBy } from '../../hooks.js';
import { nodeClaimOf, noNodeClaim } from '../../karpenter/node-claims.js';
import { NODE_CLAIMS } from '../../karpenter/resources.js';
import { neverStarted, requeue } from '../../unit-ending.js';
import { clearAbsence, recordAbsence } from '../absence.js';
import { executionId, lastSeenBy, type NodeContext } from '../context.js';
import { begin, requireStillFit, retract } from '../upgrade.js';

export interface Removal {
  /** The node needs no removal: it is itself a successor, or has been upgraded in place meanwhile. */
  stays?: boolean;
  output?: Output;
}

/** Asks for the machine's removal. Only an attempt that has drained the node does; another follows an earlier request. */
export async function removeMachine(context: NodeContext, replacement: Replacement): Promise<Removal> {
  const { deps, unit, rollout } = context;
  const { remove } = replacement;
  const node = await context.getLive();
  if (upgradeOf(rollout, node)?.verified || isProven(rollout, node)) return { stays: true };
  const { turn, execution, upgrade } = context.claimOn(node);
  // A Reset keeps the attempt id, but loses the lock on its command.
  const isFromBeforeReset = upgrade?.ticket === unit.ticket && execution !== executionId();
  if (turn === undefined || isFromBeforeReset) return {};
  deps.reports.report(unit, 'remove');
  const beforeStart = (): Promise<void> => beginRemoval(context, replacement);
  const request =
    remove.kind === 'karpenter'
      ? deleteNodeClaim(context, node, beforeStart)
      : requestBy(deps, unit, { purpose: 'remove', beforeStart }, remove);
  const { output, failure } = await request.catch(async (error: unknown) => {
    if (neverStarted(error)) await takeBack(context);
    throw error;
  });
  if (!failure) return { output };
  // If the Node has gone all the same, this ends the activity, and the unit goes on.
  await context.getLive();
  await markFailed(context);
  throw failure;
}

/** The point of no return. The claim is copied to another Node first, since it would go with this one. */
async function beginRemoval(context: NodeContext, { add }: Replacement): Promise<void> {
  const { unit, rollout, cluster } = context;
  const node = await context.getCached();
  const { succession } = context.claimOn(node);
  const hasSurge = await context.evaluate((view) => succession && successorAmong(view.nodes(), node.uid, succession));
  if (add && !hasSurge) requeue('the machine that was added for it is no longer Ready');
  await recordAbsence(cluster, { ...unit, node: { ...unit.node, deleted: await lastSeenBy(unit) } });
  await (upgradeOf(rollout, node)?.ticket === unit.ticket ? requireStillFit(context) : begin(context));
  // Whatever removes the machine may honour these annotations, which were meant for autoscalers.
  await context.patch((latest) => allowingScaleDown(context.claimOn(latest)));
}

async function takeBack(context: NodeContext): Promise<void> {
  const mark = upgradeOf(context.rollout, await context.getLive());
  if (mark?.ticket === context.unit.ticket) await retract(context, mark.at);
  if (!upgradeOf(context.rollout, await context.getCached()))
    await clearAbsence(context.cluster, context.unit.node.name);
}

async function deleteNodeClaim(
  context: NodeContext,
  node: NodeFacts,
  beforeStart: () => Promise<void>,
): ReturnType<typeof requestBy> {
  const { deps, unit, cluster } = context;
  const { name, uid, deletionTimestamp } = (await nodeClaimOf(cluster, node))?.metadata ?? {};
  if (name === undefined && !upgradeOf(context.rollout, node)) throw noNodeClaim(node);
  if (name === undefined || deletionTimestamp) return {};
  await beforeStart();
  await deps.permits.guardWrites(unit, () => cluster.delete(NODE_CLAIMS, { name, uid }));
  return {};
}

/** Reading a Node that has been deleted ends the activity, which is what this waits for. */
export async function awaitRemoval(context: NodeContext, { timeoutMs }: Replacement): Promise<never> {
  const { deps, unit, cache } = context;
  const deadline = Context.current().info.scheduledTimestampMs + timeoutMs;
  for (let node = await context.getLive(); ; node = await context.getCached()) {
    const lack = `node ${node.name} is still there${node.ready ? '' : ', and not Ready'}`;
    if (Date.now() >= deadline) {
      await markFailed(context);
      const remedy = `If its machine is gone: kubectl delete node ${node.name}. Then retry.`;
      throw new TidegateError(`remove: ${lack} after ${formatDuration(timeoutMs)} (timeout). ${remedy}`);
    }
    deps.reports.report(unit, 'remove', [unhealthy(`Node/${node.name}`, lack)]);
    await cache.watchSession.changed(Math.min(POLL_MS, deadline - Date.now()));
  }
}

/** After this, a retry asks for the removal again. */
async function markFailed(context: NodeContext): Promise<void> {
  await context.patch((node) => {
    const claim = context.claimOn(node);
    return claim.upgrade && recording({ ...claim, upgrade: { ...claim.upgrade, ended: 'failed' } });
  });
}
