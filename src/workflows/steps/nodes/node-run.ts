import { ApplicationFailure, CancellationScope } from '@temporalio/workflow';
import { type LastSeen, NODE_DELETED, type NodeOutcome, type NodeUnit } from '../../../protocol/steps/nodes.js';
import { usesKarpenter } from '../../../protocol/steps/provider.js';
import { rootFailure } from '../../failures.js';
import { UnitHooks } from '../../unit-hooks.js';
import { activities, couldNotCleanUp, runUnit } from '../../unit.js';
import { holdDrift } from '../drift-hold.js';

type Runbook = () => Promise<string | undefined>;

/** What the runbooks of a node share, whether it is upgraded in place or replaced. */
export class NodeRun {
  unit: NodeUnit;
  /** What is known of the Node, in case it is deleted. */
  seen: LastSeen = {};
  remarks?: string[];
  private readonly notes: string[] = [];
  readonly hooks = new UnitHooks(() => this.unit);

  /** `withoutNode` continues the unit once its Node has been deleted. */
  constructor(
    private readonly input: NodeUnit,
    private readonly withoutNode: Runbook,
  ) {
    this.unit = input;
  }

  run(runbook: Runbook): Promise<NodeOutcome> {
    const { input, hooks } = this;
    const cleanUp = (ended: NodeOutcome): Promise<NodeOutcome> =>
      this.cleanUp(this.notes.length > 0 ? { ...ended, notes: this.notes } : ended);
    const options = { versions: input.pin.version, cleanUp, hooks };
    return runUnit(
      input,
      () => (input.node.deleted ? this.withoutNode() : runbook().catch(this.afterDeletion)),
      options,
    );
  }

  /** What comes before the claim: the step's `when`, and the hold on Karpenter's drift. */
  async begin(): Promise<void> {
    const { input } = this;
    const { step, pin } = input;
    if (step.nodes.when) await activities('Ask whether the node is due').checkNodeIsDue(input);
    const selectors = usesKarpenter(step) ? [step.nodes.selector] : pin.karpenter;
    if (selectors) this.notes.push(...(await holdDrift(input, selectors)));
  }

  async drain(isUnderWay: boolean): Promise<void> {
    const { remarks, ...drained } =
      (await activities('Cordon and drain').drainNode({ unit: this.unit, isUnderWay })) ?? {};
    this.seen = { ...this.seen, ...drained, isClaimed: true };
    if (remarks) this.remarks = [...(this.remarks ?? []), ...remarks];
  }

  async recover(): Promise<string | undefined> {
    const { unit, hooks } = this;
    this.seen = { ...this.seen, upgrade: { at: Date.now(), ticket: unit.ticket, hasSucceeded: true } };
    const thenFinish = !hooks.has('after') && !hooks.has('finally');
    const relapses = await activities('Wait for recovery').recoverNode({ unit, thenFinish });
    if (thenFinish) return relapses;
    await hooks.after();
    // Before the node is marked done, so that a retry runs a `finally` that has failed.
    await hooks.finally();
    await CancellationScope.nonCancellable(() => activities('Mark the node done').finishNode(unit));
    return relapses;
  }

  /** For `.catch`: continues the unit after its Node was deleted. Any other error is rethrown. */
  readonly afterDeletion = async (error: unknown): Promise<string | undefined> => {
    const deleted = { ...this.seen, ...deletionIn(error) };
    if (!deleted.isClaimed) return 'it left the cluster before its turn';
    this.unit = { ...this.unit, node: { ...this.unit.node, deleted } };
    return this.withoutNode();
  };

  private async cleanUp(ended: NodeOutcome): Promise<NodeOutcome> {
    const { remarks } = this;
    if (ended.result === 'done')
      return remarks ? { ...ended, remarks, message: [...remarks, ended.message ?? []].flat().join('; ') } : ended;
    if (ended.node) this.unit = { ...this.unit, node: ended.node };
    const { unit } = this;
    const outcome = unit === this.input ? ended : { ...ended, node: unit.node };
    return activities('Leave the node')
      .leaveNode({ unit, outcome })
      .catch((error: unknown) => ({ ...couldNotCleanUp(outcome, error), needsCleanUp: true }));
  }
}

function deletionIn(error: unknown): LastSeen {
  const failure = rootFailure(error);
  if (failure instanceof ApplicationFailure && failure.type === NODE_DELETED) return failure.details?.[0] as LastSeen;
  throw error;
}
