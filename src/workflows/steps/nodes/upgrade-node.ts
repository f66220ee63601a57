import { CancellationScope } from '@temporalio/workflow';
import { mustComeBack, type NodeOutcome, type NodeUnit } from '../../../protocol/steps/nodes.js';
import { activities, stopIfCancelled } from '../../unit.js';
import { NodeRun } from './node-run.js';

/** One node, in place. Its progress is kept on the Node, so a retry or a later run skips what is done. */
export function upgradeNode(input: NodeUnit): Promise<NodeOutcome> {
  const { nodes } = input.step;
  const node = new NodeRun(input, withoutNode);

  async function runbook(): Promise<string | undefined> {
    await node.begin();
    const prepares = nodes.upgrade.kind === 'job' && nodes.upgrade.job.prepare !== undefined;
    const hasPrelude = node.hooks.has('before') || prepares;
    const isFresh = hasPrelude && (await activities('Claim the node').claimNode(input)) === 'claimed';
    await node.hooks.before(isFresh);
    if (isFresh && prepares) await activities('Prepare').prepareNode(input);
    node.seen = { isClaimed: hasPrelude };
    await node.drain(hasPrelude);
    stopIfCancelled();
    await CancellationScope.nonCancellable(() =>
      activities('Upgrade, verify and uncordon').upgradeAndVerifyNode(input),
    );
    return node.recover();
  }

  /** A Node that has gone proves nothing: one of the same name must come back, and be verified. */
  async function awaitReturn(): Promise<string | undefined> {
    node.seen = { ...node.unit.node.deleted, isClaimed: true };
    node.unit = { ...node.unit, node: await activities('Wait for the node to come back').awaitNodeReturn(node.unit) };
    await CancellationScope.nonCancellable(() => activities('Verify and uncordon').verifyReturnedNode(node.unit));
    return ['its Node was deleted, and came back', await node.recover()].filter(Boolean).join('; ');
  }

  async function withoutNode(): Promise<string | undefined> {
    if (mustComeBack(node.unit.node)) return awaitReturn().catch(node.afterDeletion);
    const relapses = await activities('Wait for its workloads').recoverWithoutNode(node.unit);
    return ['it was deleted before its upgrade, and its workloads have recovered', relapses].filter(Boolean).join('; ');
  }

  return node.run(runbook);
}
