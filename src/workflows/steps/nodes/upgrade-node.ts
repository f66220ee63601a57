import { ApplicationFailure, CancellationScope } from '@temporalio/workflow';
import {
  type LastSeen,
  mustComeBack,
  NODE_DELETED,
  type NodeOutcome,
  type NodeUnit,
} from '../../../protocol/steps/nodes.js';
import { rootFailure } from '../../failures.js';
import { UnitHooks } from '../../unit-hooks.js';
import { activities, couldNotCleanUp, runUnit, stopIfCancelled } from '../../unit.js';

/** One node. Its progress is kept on the Node, so a retry or a later run goes through the same steps and skips what is done. */
export function upgradeNode(input: NodeUnit): Promise<NodeOutcome> {
  const { nodes } = input.step;
  let unit = input;
  const hooks = new UnitHooks(() => unit);
  /** What is known of the Node, in case it is deleted. */
  let seen: LastSeen = {};
  let remarks: string[] | undefined;

  async function runbook(): Promise<string | undefined> {
    if (nodes.when) await activities('Ask whether the node is due').checkNodeIsDue(unit);
    const prepares = nodes.upgrade.kind === 'job' && nodes.upgrade.job.prepare !== undefined;
    const hasPrelude = hooks.has('before') || prepares;
    const isFresh = hasPrelude && (await activities('Claim the node').claimNode(unit)) === 'claimed';
    await hooks.before(isFresh);
    if (isFresh && prepares) await activities('Prepare').prepareNode(unit);
    seen = { isClaimed: hasPrelude };
    const { remarks: left, ...drained } =
      (await activities('Cordon and drain').drainNode({ unit, isUnderWay: hasPrelude })) ?? {};
    [seen, remarks] = [{ ...drained, isClaimed: true }, left];
    stopIfCancelled();
    await CancellationScope.nonCancellable(() => activities('Upgrade, verify and uncordon').upgradeAndVerifyNode(unit));
    return recover();
  }

  async function recover(): Promise<string | undefined> {
    seen = { ...seen, upgrade: { at: Date.now(), ticket: unit.ticket, hasSucceeded: true } };
    const thenFinish = !hooks.has('after') && !hooks.has('finally');
    const relapses = await activities('Wait for recovery').recoverNode({ unit, thenFinish });
    if (thenFinish) return relapses;
    await hooks.after();
    // Before the node is marked done, so that a retry runs a `finally` that has failed.
    await hooks.finally();
    await CancellationScope.nonCancellable(() => activities('Mark the node done').finishNode(unit));
    return relapses;
  }

  /** A Node that has gone proves nothing: one of the same name must come back, and be verified. */
  async function awaitReturn(): Promise<string | undefined> {
    seen = { ...unit.node.deleted, isClaimed: true };
    unit = { ...unit, node: await activities('Wait for the node to come back').awaitNodeReturn(unit) };
    await CancellationScope.nonCancellable(() => activities('Verify and uncordon').verifyReturnedNode(unit));
    return ['its Node was deleted, and came back', await recover()].filter(Boolean).join('; ');
  }

  /** Continues the unit after its Node was deleted. Any other error is rethrown. */
  async function afterDeletion(error: unknown): Promise<string | undefined> {
    const deleted = { ...seen, ...deletionIn(error) };
    if (!deleted.isClaimed) return 'it left the cluster before its turn';
    unit = { ...unit, node: { ...unit.node, deleted } };
    return withoutNode();
  }

  async function withoutNode(): Promise<string | undefined> {
    if (mustComeBack(unit.node)) return awaitReturn().catch(afterDeletion);
    const relapses = await activities('Wait for its workloads').recoverWithoutNode(unit);
    return ['it was deleted before its upgrade, and its workloads have recovered', relapses].filter(Boolean).join('; ');
  }

  async function cleanUp(ended: NodeOutcome): Promise<NodeOutcome> {
    if (ended.result === 'done')
      return remarks ? { ...ended, remarks, message: [...remarks, ended.message ?? []].flat().join('; ') } : ended;
    if (ended.node) unit = { ...unit, node: ended.node };
    const outcome = unit === input ? ended : { ...ended, node: unit.node };
    return activities('Leave the node')
      .leaveNode({ unit, outcome })
      .catch((error: unknown) => ({ ...couldNotCleanUp(outcome, error), needsCleanUp: true }));
  }

  return runUnit(input, () => (input.node.deleted ? withoutNode() : runbook().catch(afterDeletion)), {
    versions: input.pin.version,
    cleanUp,
    hooks,
  });
}

function deletionIn(error: unknown): LastSeen {
  const failure = rootFailure(error);
  if (failure instanceof ApplicationFailure && failure.type === NODE_DELETED) return failure.details?.[0] as LastSeen;
  throw error;
}
