import { CancellationScope } from '@temporalio/workflow';
import type { NodeOutcome, NodeUnit } from '../../../protocol/steps/nodes.js';
import { activities, stopIfCancelled } from '../../unit.js';
import { NodeRun } from './node-run.js';

/** One node, by a new machine. The claim moves from the old Node to a record on another, and from there to the new one. */
export async function replaceNode(input: NodeUnit): Promise<NodeOutcome> {
  const { nodes } = input.step;
  const node = new NodeRun(input, withoutNode);
  const { hooks } = node;
  let surge: string | undefined;

  async function runbook(): Promise<string | undefined> {
    await node.begin();
    const isFresh = (await activities('Claim the node').claimNode(input)) === 'claimed';
    node.seen = isFresh ? await activities('Note which nodes are old').beginReplacement(input) : { isClaimed: true };
    await hooks.before(isFresh);
    if (isFresh && nodes.upgrade.kind === 'replace' && nodes.upgrade.add) {
      hooks.keep(await activities('Add a machine').addMachine(input));
      surge = await activities('Wait for the new node').awaitSurge(input);
    }
    if (isFresh) await node.drain(true);
    stopIfCancelled();
    await CancellationScope.nonCancellable(remove);
    return node.recover();
  }

  /** It returns only for a node that stays. Otherwise the Node's deletion takes the unit to `withoutNode`. */
  async function remove(): Promise<void> {
    const { stays, output } = await activities('Remove the machine').removeMachine(input);
    hooks.keep(output);
    await (stays
      ? activities('Verify').verifyReturnedNode(input)
      : activities('Wait for the Node to go').awaitRemoval(input));
  }

  async function withoutNode(): Promise<string | undefined> {
    const successor = await activities('Wait for the new node').awaitSuccessor(node.unit);
    if (!successor) {
      const relapses = await activities('Wait for its workloads').recoverWithoutNode(node.unit);
      await hooks.after();
      return ['it is gone, and its workloads have recovered without a new node', relapses].filter(Boolean).join('; ');
    }
    node.seen = { ...node.unit.node.deleted, isClaimed: true };
    node.unit = { ...node.unit, node: successor };
    const relapses = await node.recover().catch(node.afterDeletion);
    return [`replaced by ${successor.name}`, relapses].filter(Boolean).join('; ');
  }

  const outcome = await node.run(runbook);
  if (surge === undefined || outcome.result === 'done' || outcome.node) return outcome;
  // If the step went on past a deferred node, each such node would keep a machine, and the pool could double.
  const result = outcome.result === 'deferred' ? 'failed' : outcome.result;
  return { ...outcome, result, remarks: [`node ${surge} was added to replace it`] };
}
