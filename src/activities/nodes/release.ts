import type { NodeStep } from '../../plan/model.js';
import type { NodeOffer, NodeUnit, RunRef, UnitOutcome } from '../../protocol/units.js';
import type { NodeFacts } from '../../rules/health-facts.js';
import { isUnverified, type NodeChange, recording, releasing } from '../../rules/node-claim.js';
import type { Dependencies } from '../dependencies.js';
import { announce, changeNode, readNode } from './node-writer.js';

export interface ReleaseRequest {
  ref: RunRef;
  step: NodeStep;
  node: NodeOffer;
  uncordon: boolean;
  why: 'skip' | 'abort';
}

const EVENTS = { failed: 'UpgradeFailed', deferred: 'UpgradeDeferred' };

/**
 * After a unit that did not end as done. An unverified node keeps our cordon and claim. A verified one that failed to
 * recover keeps the claim, so that a retry resumes there and other plans count it meanwhile.
 */
export async function leaveNode(deps: Dependencies, unit: NodeUnit, outcome: UnitOutcome): Promise<UnitOutcome> {
  const { ref, step } = unit;
  const cluster = await deps.clusters.forRun(ref);
  const before = await readNode(cluster, unit.node);
  if (!before) return outcome;
  const after = await changeNode(cluster, before, ({ claim }) => {
    if (claim?.plan !== ref.plan) return undefined;
    const isKept = isUnverified(claim) || (claim.upgrade && outcome.result === 'failed');
    return isKept ? recording({ ...claim, halted: true }) : releasing(claim);
  });
  if (before.claim?.plan === ref.plan || outcome.result === 'failed') {
    const reason = outcome.result in EVENTS ? EVENTS[outcome.result as keyof typeof EVENTS] : 'GivenBack';
    // Only the first line: the rest is a log, and more people may read Events than logs.
    const why = outcome.message?.split('\n')[0]?.replace(/\. Last lines:$/, '') ?? outcome.result;
    announce(cluster, unit.node, reason, `Plan ${ref.plan}, step ${step.name}: ${why}`);
  }
  return isLeftCordoned(ref, after) ? { ...outcome, leftCordoned: true } : outcome;
}

/** For a unit that failed earlier, and is now skipped or aborted. */
export async function releaseNode(deps: Dependencies, request: ReleaseRequest): Promise<{ leftCordoned: boolean }> {
  const { ref, step, why } = request;
  const cluster = await deps.clusters.forRun(ref);
  const before = await readNode(cluster, request.node);
  if (before?.claim?.plan !== ref.plan) return { leftCordoned: false };
  const after = await changeNode(cluster, before, (node) => released(request, node));
  const what = why === 'skip' ? 'the node was skipped' : 'the run was aborted';
  announce(cluster, request.node, 'GivenUp', `Plan ${ref.plan}, step ${step.name}: ${what}`);
  return { leftCordoned: isLeftCordoned(ref, after) };
}

function released({ ref, uncordon, why }: ReleaseRequest, { claim, cordoned }: NodeFacts): NodeChange | undefined {
  if (claim?.plan !== ref.plan) return undefined;
  if (!claim.upgrade || claim.upgrade.verified || uncordon || (why === 'skip' && !cordoned)) return releasing(claim);
  // Whatever happens to a skipped node later, such as a reboot, is no proof of the upgrade that was given up.
  const upgrade = why === 'skip' ? { ...claim.upgrade, target: '', ended: 'failed' as const } : claim.upgrade;
  return recording({ ...claim, upgrade, halted: true });
}

function isLeftCordoned({ plan }: RunRef, node: NodeFacts | undefined): boolean {
  return node?.claim?.plan === plan && isUnverified(node.claim) && node.cordoned;
}
