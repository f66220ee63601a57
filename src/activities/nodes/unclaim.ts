import { Context } from '@temporalio/activity';
import type { Cluster } from '../../adapters/kubernetes/clusters.js';
import { NODES } from '../../adapters/kubernetes/resources.js';
import { TidegateError } from '../../protocol/errors.js';
import { mustComeBack, type NodeOutcome, type NodeRef, type NodeUnit } from '../../protocol/steps/nodes.js';
import type { RunRef } from '../../protocol/units.js';
import type { NodeFacts } from '../../rules/health/facts.js';
import type { Claim } from '../../rules/nodes/claim-schema.js';
import { isUnverified, type NodeChange, recording, unclaiming } from '../../rules/nodes/claim.js';
import type { Dependencies } from '../dependencies.js';
import { clearAbsence, recordAbsence } from './absence.js';
import { patchNode, readNode, recordEvent } from './node-writer.js';

const CLEAN_UP_EVERY_MS = 3000;

export interface UnclaimRequest {
  ref: RunRef;
  step: { name: string };
  node: NodeRef;
  uncordon: boolean;
  /** `failure`: its unit could not clean up after itself. */
  why: 'skip' | 'abort' | 'failure';
  /** The attempt id. With it, only that unit's claim is touched. */
  ticket?: string;
  /** The node was skipped with `--ignore`. */
  isIgnored?: boolean;
}

export interface Unclaimed {
  leftCordoned: boolean;
  /** The Node was deleted, and none of its name has come back. */
  isAbsent?: boolean;
}

const EVENTS = { failed: 'UpgradeFailed', deferred: 'UpgradeDeferred' };
const CAUSES = { skip: 'the node was skipped', abort: 'the run was aborted', failure: 'its unit had failed' };

/** Removes our cordon and claim, as far as is safe, after a unit that did not end as done. */
export async function cleanUpAfterUnit(deps: Dependencies, unit: NodeUnit, outcome: NodeOutcome): Promise<NodeOutcome> {
  const { ref, step, node } = unit;
  const cluster = await deps.clusters.forRun(ref);
  if (mustComeBack(node)) await recordAbsence(cluster, unit, true);
  const before = await readNode(cluster, node);
  if (!before) return outcome;
  const after = await patchNode(cluster, before, ({ claim }) =>
    claim?.plan === ref.plan ? leaving(claim, outcome.result === 'failed') : undefined,
  );
  if (before.claim?.plan === ref.plan || outcome.result === 'failed') {
    const reason = outcome.result in EVENTS ? EVENTS[outcome.result as keyof typeof EVENTS] : 'GivenBack';
    // Only the first line: the rest is a log, and more people may read Events than logs.
    const why = outcome.message?.split('\n')[0]?.replace(/\. Last lines:$/, '') ?? outcome.result;
    recordEvent(cluster, node, reason, `Plan ${ref.plan}, step ${step.name}: ${why}`);
  }
  return isLeftCordoned(ref, after) ? { ...outcome, leftCordoned: true } : outcome;
}

/**
 * An unverified node keeps our cordon and claim. A verified one that failed to recover keeps the claim, so that a retry
 * resumes there and other plans count it meanwhile.
 */
function leaving(claim: Claim, hasFailed: boolean): NodeChange {
  const isKept = isUnverified(claim) || (claim.upgrade && hasFailed);
  return isKept ? recording({ ...claim, halted: true }) : unclaiming(claim);
}

/** Removes the claim of a unit that failed and is now skipped or aborted, or that could not clean up. */
export async function unclaimNode(deps: Dependencies, request: UnclaimRequest): Promise<Unclaimed> {
  const { ref, step, why, node } = request;
  const cluster = await deps.clusters.forRun(ref);
  const before = await readNode(cluster, node);
  if (!before) return unclaimDeleted(cluster, request);
  if (!isOurs(request, before.claim)) return { leftCordoned: false };
  if (why === 'skip' && before.claim.succession) await clearAbsence(cluster, node.name);
  const after = await patchNode(cluster, before, (latest) => unclaimed(request, latest));
  const reason = why === 'failure' ? 'GivenBack' : 'GivenUp';
  recordEvent(cluster, node, reason, `Plan ${ref.plan}, step ${step.name}: ${CAUSES[why]}`);
  return { leftCordoned: isLeftCordoned(ref, after) };
}

/**
 * Retries the unclaim until the cluster accepts it. Removing our own cordon disrupts nothing, so it needs no permit.
 */
export async function cleanUpNode(deps: Dependencies, request: UnclaimRequest): Promise<Unclaimed> {
  for (;;) {
    try {
      return await unclaimNode(deps, request);
    } catch (error) {
      if (!(error instanceof TidegateError)) throw error;
    }
    await Context.current().sleep(CLEAN_UP_EVERY_MS);
  }
}

/**
 * Unclaims a deleted Node. A missing control plane node blocks the others even when skipped, unless it is also ignored.
 */
async function unclaimDeleted(cluster: Cluster, { node, why, isIgnored }: UnclaimRequest): Promise<Unclaimed> {
  if (why === 'skip' && (!node.isControlPlane || isIgnored)) await clearAbsence(cluster, node.name);
  return { leftCordoned: false, isAbsent: (await cluster.get(NODES, node)) === undefined };
}

function isOurs({ ref, step, ticket: attemptId, why }: UnclaimRequest, claim: Claim | undefined): claim is Claim {
  if (claim?.plan !== ref.plan) return false;
  // By now a retry or a later step may be at work on the node.
  if (why === 'failure') return claim.ticket === attemptId;
  return claim.step === step.name || claim.halted === true;
}

function unclaimed(request: UnclaimRequest, { claim, cordoned }: NodeFacts): NodeChange | undefined {
  const { uncordon, why } = request;
  if (!isOurs(request, claim)) return undefined;
  if (why === 'failure') return leaving(claim, true);
  if (!claim.upgrade || claim.upgrade.verified || uncordon || (why === 'skip' && !cordoned)) return unclaiming(claim);
  // Whatever happens to a skipped node later, such as a reboot, is no proof of the upgrade that was given up.
  const upgrade = why === 'skip' ? { ...claim.upgrade, target: '', ended: 'failed' as const } : claim.upgrade;
  return recording({ ...claim, upgrade, halted: true });
}

function isLeftCordoned({ plan }: RunRef, node: NodeFacts | undefined): boolean {
  return node?.claim?.plan === plan && isUnverified(node.claim) && node.cordoned;
}
