import type { NodeStep } from '../../plan/model.js';
import type { LastSeen, NodeOffer, NodesPin, NodeSurvey, NodeSurveyRequest, NodeUnit } from '../../protocol/units.js';
import type { ObserveRequest, StepResult, UnitOutcome } from '../../protocol/units.js';
import { upgradeOf } from '../../rules/nodes/progress.js';
import type { Dependencies } from '../dependencies.js';
import { runAction } from '../hooks.js';
import { claim, confirmClaim, cordon, type Progress } from './claim.js';
import { NodeDrain } from './drain.js';
import { observeNodes } from './observe.js';
import { checkNodeStep, pinNodes, type PinRequest, type StepRequest } from './pin.js';
import { finish, recover, recoverWithoutNode } from './recover.js';
import { cleanUpNode, leaveNode, type Released, releaseNode, type ReleaseRequest } from './unclaim.js';
import { awaitReturn } from './return.js';
import { surveyNodes } from './precheck.js';
import { taintPendingNodes, type TaintRequest } from './taint.js';
import { runUpgrade } from './upgrade.js';
import { verifyAndUncordon } from './verify.js';
import { lastSeenBy, Visit } from './context.js';

/** Each observes the Node first and does only what is left, so any of them may be run again. */
export interface NodeActivities {
  checkNodeStep: (request: StepRequest) => Promise<{ total: number }>;
  pinNodes: (request: PinRequest) => Promise<NodesPin>;
  surveyNodes: (request: NodeSurveyRequest) => Promise<NodeSurvey>;
  taintPendingNodes: (request: TaintRequest) => Promise<void>;
  releaseNode: (request: ReleaseRequest) => Promise<Released>;
  /** The same, tried until it works. */
  cleanUpNode: (request: ReleaseRequest) => Promise<Released>;
  observeNodes: (request: ObserveRequest<NodeStep>) => Promise<StepResult>;

  /** Needed only when something comes before the cordon: `drainNode` also claims. */
  claimNode: (unit: NodeUnit) => Promise<Progress>;
  prepareNode: (unit: NodeUnit) => Promise<void>;
  drainNode: (request: { unit: NodeUnit; isUnderWay: boolean }) => Promise<LastSeen | undefined>;
  upgradeAndVerifyNode: (unit: NodeUnit) => Promise<void>;
  /** These three are for a unit whose Node has been deleted. */
  awaitNodeReturn: (unit: NodeUnit) => Promise<NodeOffer>;
  verifyReturnedNode: (unit: NodeUnit) => Promise<void>;
  recoverWithoutNode: (unit: NodeUnit) => Promise<string | undefined>;
  /** With `thenFinish` it saves the round trip of `finishNode`. Like every recovery, it returns what broke meanwhile. */
  recoverNode: (request: { unit: NodeUnit; thenFinish: boolean }) => Promise<string | undefined>;
  finishNode: (unit: NodeUnit) => Promise<void>;
  leaveNode: (request: { unit: NodeUnit; outcome: UnitOutcome }) => Promise<UnitOutcome>;
}

export function nodeActivities(deps: Dependencies): NodeActivities {
  return {
    checkNodeStep: (request) => checkNodeStep(deps, request),
    pinNodes: (request) => pinNodes(deps, request),
    surveyNodes: (request) => surveyNodes(deps, request),
    taintPendingNodes: (request) => taintPendingNodes(deps, request),
    releaseNode: (request) => releaseNode(deps, request),
    cleanUpNode: (request) => cleanUpNode(deps, request),
    observeNodes: (request) => observeNodes(deps, request),

    claimNode: (unit) =>
      Visit.make(deps, unit, async (visit) => {
        const progress = await claim(visit);
        if (progress === 'claimed') await confirmClaim(visit, 'start');
        return progress;
      }),

    prepareNode: (unit) => runAction(deps, unit, { purpose: 'prepare' }, unit.step.nodes.upgrade),

    async drainNode({ unit, isUnderWay }) {
      const progress = await Visit.make(deps, unit, async (visit) => {
        const found = await claim(visit);
        if (found === 'claimed') await cordon(visit, isUnderWay ? 'continue' : 'start');
        return found;
      });
      // A visit of its own, so that the drain is not woken by all that the claim had to count.
      if (progress === 'claimed') await Visit.make(deps, unit, (visit) => new NodeDrain(visit).run());
      return lastSeenBy(unit);
    },

    async upgradeAndVerifyNode(unit) {
      const unverified = await Visit.make(deps, unit, async (visit) => {
        const node = await visit.observe();
        visit.claimOn(node);
        if (upgradeOf(visit.rollout, node)?.verified) return undefined;
        const end = await runUpgrade(visit, node);
        visit.noteEnd(end);
        return { end };
      });
      // A visit of its own, which looks only at the Node, and so need not keep the Jobs and the pods fresh.
      if (unverified) await Visit.make(deps, unit, (visit) => verifyAndUncordon(visit, unverified.end));
    },

    awaitNodeReturn: (unit) => Visit.make(deps, unit, awaitReturn),

    verifyReturnedNode: (unit) =>
      Visit.make(deps, unit, async (visit) => {
        if (!upgradeOf(visit.rollout, await visit.observe())?.verified) await verifyAndUncordon(visit, undefined);
      }),

    recoverWithoutNode: (unit) => Visit.make(deps, unit, recoverWithoutNode),

    recoverNode: ({ unit, thenFinish }) =>
      Visit.make(deps, unit, async (visit) => {
        const setbacks = await recover(visit);
        if (thenFinish) await finish(visit);
        return setbacks;
      }),

    finishNode: (unit) => Visit.make(deps, unit, finish),
    leaveNode: ({ unit, outcome }) => leaveNode(deps, unit, outcome),
  };
}
