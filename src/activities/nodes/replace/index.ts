import type { Replacement } from '../../../plan/model.js';
import type { LastSeen, NodeRef, NodeUnit } from '../../../protocol/steps/nodes.js';
import { usesKarpenter } from '../../../protocol/steps/provider.js';
import type { Output } from '../../../protocol/units.js';
import { requireNoBlocker } from '../../../rules/hazard.js';
import { recording } from '../../../rules/nodes/claim.js';
import { lossesOn } from '../../../rules/nodes/local-volumes.js';
import { successionFor } from '../../../rules/nodes/succession.js';
import type { Dependencies } from '../../dependencies.js';
import { nodeClaimOf, noNodeClaim } from '../../karpenter/node-claims.js';
import { lastSeenBy, NodeContext } from '../context.js';
import { awaitRemoval, type Removal, removeMachine } from './remove.js';
import { awaitSuccessor } from './successor.js';
import { addMachine, awaitSurge } from './surge.js';

/** What `nodes.replace` has beside the activities of every node. Each observes first, so any may be run again. */
export interface ReplacementActivities {
  /** Refuses a node that must not go, and records in its claim which nodes will count as new. */
  beginReplacement: (unit: NodeUnit) => Promise<LastSeen>;
  addMachine: (unit: NodeUnit) => Promise<Output | undefined>;
  /** Returns the new node's name. */
  awaitSurge: (unit: NodeUnit) => Promise<string>;
  removeMachine: (unit: NodeUnit) => Promise<Removal>;
  /** It never returns: it fails as NODE_DELETED, or at its timeout. */
  awaitRemoval: (unit: NodeUnit) => Promise<never>;
  /** Moves the claim to the new node. Undefined if none is needed. */
  awaitSuccessor: (unit: NodeUnit) => Promise<NodeRef | undefined>;
}

export function replacementActivities(deps: Dependencies): ReplacementActivities {
  function withNode<T>(
    work: (context: NodeContext, replacement: Replacement) => Promise<T>,
  ): (unit: NodeUnit) => Promise<T> {
    return (unit) => NodeContext.make(deps, unit, (context) => work(context, unit.step.nodes.upgrade as Replacement));
  }
  return {
    beginReplacement: withNode(beginReplacement),
    addMachine: withNode(addMachine),
    awaitSurge: withNode(awaitSurge),
    removeMachine: withNode(removeMachine),
    awaitRemoval: withNode(awaitRemoval),
    awaitSuccessor: withNode(awaitSuccessor),
  };
}

async function beginReplacement(context: NodeContext): Promise<LastSeen> {
  const { unit, rollout, cluster } = context;
  const node = await context.getLive();
  requireNoBlocker(await context.evaluate((view, latest) => lossesOn(view, latest, unit.step.nodes.accept)));
  if (usesKarpenter(unit.step) && !(await nodeClaimOf(cluster, node))) throw noNodeClaim(node);
  await context.cache.watchSession.ensureFresh(0);
  const succession = await context.evaluate((view, latest) => successionFor(view, rollout, latest));
  await context.patch((latest) => recording({ ...context.claimOn(latest), succession }));
  return lastSeenBy(unit);
}
