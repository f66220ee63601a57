import type { NodesPin, NodeSurvey, NodeSurveyRequest, NodeUnit, UnitOutcome } from '../../protocol/units.js';
import { upgradeOf } from '../../rules/node-progress.js';
import type { Dependencies } from '../dependencies.js';
import { runAction } from '../hooks.js';
import { claim, confirmClaim, cordon, type Progress } from './claim.js';
import { NodeDrain } from './drain.js';
import { checkNodeStep, pinNodes, type StepRequest } from './pin.js';
import { finish, recover } from './recover.js';
import { leaveNode, releaseNode, type ReleaseRequest } from './release.js';
import { surveyNodes } from './survey.js';
import { taintPendingNodes, type TaintRequest } from './taint.js';
import { runUpgrade } from './upgrade.js';
import { verifyAndUncordon } from './verify.js';
import { Visit } from './visit.js';

/** Each observes the Node first and does only what is left, so any of them may be run again. */
export interface NodeActivities {
  checkNodeStep: (request: StepRequest) => Promise<{ total: number }>;
  pinNodes: (request: StepRequest & { version?: string }) => Promise<NodesPin>;
  surveyNodes: (request: NodeSurveyRequest) => Promise<NodeSurvey>;
  taintPendingNodes: (request: TaintRequest) => Promise<void>;
  releaseNode: (request: ReleaseRequest) => Promise<{ leftCordoned: boolean }>;

  /** Needed only when something comes before the cordon: `drainNode` also claims. */
  claimNode: (unit: NodeUnit) => Promise<Progress>;
  prepareNode: (unit: NodeUnit) => Promise<void>;
  drainNode: (request: { unit: NodeUnit; isUnderWay: boolean }) => Promise<void>;
  upgradeAndVerifyNode: (unit: NodeUnit) => Promise<void>;
  /** With `thenFinish` it saves the round trip of `finishNode`. */
  recoverNode: (request: { unit: NodeUnit; thenFinish: boolean }) => Promise<void>;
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

    claimNode: (unit) =>
      Visit.make(deps, unit, async (visit) => {
        const progress = await claim(visit);
        if (progress === 'claimed') await confirmClaim(visit, 'start');
        return progress;
      }),

    prepareNode: (unit) => runAction(deps, unit, 'prepare', unit.step.nodes.upgrade),

    async drainNode({ unit, isUnderWay }) {
      const progress = await Visit.make(deps, unit, async (visit) => {
        const found = await claim(visit);
        if (found === 'claimed') await cordon(visit, isUnderWay ? 'continue' : 'start');
        return found;
      });
      // A visit of its own, so that the drain is not woken by all that the claim had to count.
      if (progress === 'claimed') await Visit.make(deps, unit, (visit) => new NodeDrain(visit).run());
    },

    async upgradeAndVerifyNode(unit) {
      const unverified = await Visit.make(deps, unit, async (visit) => {
        const node = await visit.observe();
        visit.claimOn(node);
        return upgradeOf(visit.rollout, node)?.verified ? undefined : { end: await runUpgrade(visit, node) };
      });
      // A visit of its own, which looks only at the Node, and so need not keep the Jobs and the pods fresh.
      if (unverified) await Visit.make(deps, unit, (visit) => verifyAndUncordon(visit, unverified.end));
    },

    recoverNode: ({ unit, thenFinish }) =>
      Visit.make(deps, unit, async (visit) => {
        await recover(visit);
        if (thenFinish) await finish(visit);
      }),

    finishNode: (unit) => Visit.make(deps, unit, finish),
    leaveNode: ({ unit, outcome }) => leaveNode(deps, unit, outcome),
  };
}
