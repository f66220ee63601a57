import type {
  Drained,
  NodeOutcome,
  NodeRef,
  NodesPin,
  NodesPrecheck,
  NodesPrecheckRequest,
  NodeUnit,
} from '../../protocol/steps/nodes.js';
import { upgradeOf } from '../../rules/nodes/progress.js';
import type { Dependencies } from '../dependencies.js';
import { runAction } from '../hooks.js';
import { claim, confirmClaim, cordon, type Progress } from './claim.js';
import { lastSeenBy, NodeContext } from './context.js';
import { drain } from './drain.js';
import { pinNodes, type PinRequest } from './pin.js';
import { precheckNodes } from './precheck.js';
import { finish, recover, recoverWithoutNode } from './recover.js';
import { awaitReturn } from './return.js';
import { taintPendingNodes, type TaintRequest } from './taint.js';
import { cleanUpAfterUnit, cleanUpNode, type Unclaimed, unclaimNode, type UnclaimRequest } from './unclaim.js';
import { runUpgrade } from './upgrade.js';
import { verifyAndUncordon } from './verify.js';
import { requireWhen } from './when.js';

/** Each observes the Node first and does only what is left, so any of them may be run again. */
export interface NodeActivities {
  pinNodes: (request: PinRequest) => Promise<NodesPin>;
  /** The precheck. */
  surveyNodes: (request: NodesPrecheckRequest) => Promise<NodesPrecheck>;
  taintPendingNodes: (request: TaintRequest) => Promise<void>;
  /** Removes our claim and cordon from a node whose unit has ended. */
  releaseNode: (request: UnclaimRequest) => Promise<Unclaimed>;
  /** The same, tried until it works. */
  cleanUpNode: (request: UnclaimRequest) => Promise<Unclaimed>;

  /** Ends the unit if the step's `when` says that the node is not due. */
  checkNodeIsDue: (unit: NodeUnit) => Promise<void>;
  /** Needed only when something comes before the cordon: `drainNode` also claims. */
  claimNode: (unit: NodeUnit) => Promise<Progress>;
  prepareNode: (unit: NodeUnit) => Promise<void>;
  drainNode: (request: { unit: NodeUnit; isUnderWay: boolean }) => Promise<Drained | undefined>;
  upgradeAndVerifyNode: (unit: NodeUnit) => Promise<void>;
  /** These three are for a unit whose Node has been deleted. */
  awaitNodeReturn: (unit: NodeUnit) => Promise<NodeRef>;
  verifyReturnedNode: (unit: NodeUnit) => Promise<void>;
  recoverWithoutNode: (unit: NodeUnit) => Promise<string | undefined>;
  /** With `thenFinish` it saves the round trip of `finishNode`. Like every recovery, it returns what broke meanwhile. */
  recoverNode: (request: { unit: NodeUnit; thenFinish: boolean }) => Promise<string | undefined>;
  finishNode: (unit: NodeUnit) => Promise<void>;
  /** Cleans up after a unit that did not end as done. */
  leaveNode: (request: { unit: NodeUnit; outcome: NodeOutcome }) => Promise<NodeOutcome>;
}

export function nodeActivities(deps: Dependencies): NodeActivities {
  return {
    pinNodes: (request) => pinNodes(deps, request),
    surveyNodes: (request) => precheckNodes(deps, request),
    taintPendingNodes: (request) => taintPendingNodes(deps, request),
    releaseNode: (request) => unclaimNode(deps, request),
    cleanUpNode: (request) => cleanUpNode(deps, request),

    checkNodeIsDue: (unit) => NodeContext.make(deps, unit, requireWhen),

    claimNode: (unit) =>
      NodeContext.make(deps, unit, async (context) => {
        const progress = await claim(context);
        if (progress === 'claimed') await confirmClaim(context, 'start');
        return progress;
      }),

    async prepareNode(unit) {
      const { upgrade } = unit.step.nodes;
      if (upgrade.kind === 'job') await runAction(deps, unit, { purpose: 'prepare' }, upgrade);
    },

    async drainNode({ unit, isUnderWay }) {
      const progress = await NodeContext.make(deps, unit, async (context) => {
        const found = await claim(context);
        if (found === 'claimed') await cordon(context, isUnderWay ? 'continue' : 'start');
        return found;
      });
      // A new context, so that the drain is not woken by the informers that the claim used.
      const remarks = progress === 'claimed' ? await NodeContext.make(deps, unit, drain) : [];
      return { ...(await lastSeenBy(unit)), ...(remarks.length > 0 && { remarks }) };
    },

    async upgradeAndVerifyNode(unit) {
      const unverified = await NodeContext.make(deps, unit, async (context) => {
        const node = await context.getLive();
        context.claimOn(node);
        if (upgradeOf(context.rollout, node)?.verified) return undefined;
        const end = await runUpgrade(context, node);
        context.noteEnd(end);
        return { end };
      });
      // A new context, which watches only the Node, and so need not keep the Jobs and the pods fresh.
      if (unverified) await NodeContext.make(deps, unit, (context) => verifyAndUncordon(context, unverified.end));
    },

    awaitNodeReturn: (unit) => NodeContext.make(deps, unit, awaitReturn),

    verifyReturnedNode: (unit) =>
      NodeContext.make(deps, unit, async (context) => {
        if (!upgradeOf(context.rollout, await context.getLive())?.verified) await verifyAndUncordon(context, undefined);
      }),

    recoverWithoutNode: (unit) => NodeContext.make(deps, unit, recoverWithoutNode),

    recoverNode: ({ unit, thenFinish }) =>
      NodeContext.make(deps, unit, async (context) => {
        const relapses = await recover(context);
        if (thenFinish) await finish(context);
        return relapses;
      }),

    finishNode: (unit) => NodeContext.make(deps, unit, finish),
    leaveNode: ({ unit, outcome }) => cleanUpAfterUnit(deps, unit, outcome),
  };
}
