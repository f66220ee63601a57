import { Context } from '@temporalio/activity';
import type { Cluster } from '../../adapters/kubernetes/clusters.js';
import { planWorkflowId } from '../../protocol/ids.js';
import { nodeWorkflowId } from '../../protocol/steps/nodes.js';
import type { NodeFacts } from '../../rules/health/facts.js';
import type { Claim } from '../../rules/nodes/claim-schema.js';
import { isUnverified, unclaiming } from '../../rules/nodes/claim.js';
import type { Rollout } from '../../rules/nodes/progress.js';
import { patchNode, recordEvent } from './node-writer.js';

const TEMPORAL_DEADLINE_MS = 5000;

/** Removes the claims whose workflows have provably ended, and returns a note on each. */
export async function sweepClaims(cluster: Cluster, rollout: Rollout, nodes: readonly NodeFacts[]): Promise<string[]> {
  const notes = [];
  for (const node of nodes) {
    const { claim } = node;
    if (!claim || !(await isDead(rollout, node, claim))) continue;
    const isSame = (latest: NodeFacts): boolean => JSON.stringify(latest.claim) === JSON.stringify(claim);
    await patchNode(cluster, node, (latest) => (isSame(latest) ? unclaiming(claim) : undefined));
    const note = `lifted the claim that plan ${claim.plan} had left on node ${node.name}`;
    recordEvent(cluster, node, 'GivenBack', `Plan ${rollout.ref.plan} ${note}`);
    notes.push(note);
  }
  return notes;
}

async function isDead({ ref, names }: Rollout, node: NodeFacts, claim: Claim): Promise<boolean> {
  if (isUnverified(claim) || claim.execution === undefined) return false;
  const isOwn = claim.plan === ref.plan;
  // This step will take the node up where its unit stopped: at its recovery.
  if (claim.upgrade && isOwn && names.includes(claim.step)) return false;
  // Both the run id, since the plan may be in another Temporal, and the workflow id, since it may have been reset.
  const unit = nodeWorkflowId(ref.cluster, claim.replaces ?? node.name);
  if (!(await hasEnded(unit, claim.execution)) || !(await hasEnded(unit))) return false;
  return !claim.upgrade || isOwn || hasEnded(planWorkflowId(claim.plan));
}

/** Whether Temporal says that the workflow has ended. Not found, or no answer, is no proof. */
function hasEnded(workflowId: string, runId?: string): Promise<boolean> {
  const { client } = Context.current();
  return client
    .withDeadline(Date.now() + TEMPORAL_DEADLINE_MS, () => client.workflow.getHandle(workflowId, runId).describe())
    .then(
      ({ closeTime }) => closeTime !== undefined,
      () => false,
    );
}
