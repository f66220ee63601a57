import { type LastSeen, type NodeOutcome, type NodeRef, originalNameOf } from '../../../protocol/steps/nodes.js';
import type { RunContext, UnitSkipping } from '../../plan/driver.js';
import type { Failure } from '../../plan/state/fields.js';
import { dropNodeNotes, queueCleanUp } from './clean-up.js';
import {
  type CleanUp,
  MAY_BE_CORDONED,
  type NodeFailure,
  nodeNameOf,
  type NodesProgress,
  type NodesState,
} from './state.js';

// What the end of a node's unit, a retry and a skip do to the driver's state.

const MAX_SKIPPED = 1000;
const MAX_ALONE = 500;

type NodeActiveUnit = NodesProgress['active'][number];

export function onNodeEnded(
  run: RunContext,
  progress: NodesProgress,
  active: NodeActiveUnit,
  outcome: NodeOutcome,
): undefined {
  const { result } = outcome;
  // A successor that is itself replaced has waited under the name of the node before it.
  progress.leftovers &&= progress.leftovers.map((it) =>
    it.node?.replaces && it.node.uid === active.node?.uid ? { ...it, unit: active.unit } : it,
  );
  const node = (active.node = outcome.node ?? active.node);
  if (!node) return;
  if (outcome.needsCleanUp) queueCleanUp(run, cleanUpOf(progress, node, active.ticket));
  trackStillClaimed(progress, active, outcome);
  if (result === 'done') dropNodeNotes(run, originalNameOf(node));
  if (outcome.goesAlone) progress.alone = [...new Set([...(progress.alone ?? []), node.name])].slice(-MAX_ALONE);
  for (const remark of outcome.remarks ?? []) run.note(`${active.unit}: ${remark}`);
  if ((result === 'gave-back' || result === 'cancelled') && progress.pending !== undefined) progress.pending += 1;
  if (result === 'cancelled') (progress.toRelease ??= []).push({ node, uncordon: false });
}

function cleanUpOf(step: NodesProgress, { name, uid }: NodeRef, attemptId: string): CleanUp {
  return { step: { name: step.name }, node: { name, uid }, ticket: attemptId, uncordon: false, why: 'failure' };
}

/** A node that is requeued while unverified, or as a new Node that the node set lacks, must still be tracked. */
function trackStillClaimed(
  progress: NodesProgress,
  { unit, node }: NodeActiveUnit,
  { result, leftCordoned, node: changed }: NodeOutcome,
): void {
  if (result === 'gave-back' && !leftCordoned && !changed) return;
  progress.leftovers = progress.leftovers?.filter((other) => other.unit !== unit);
  if (result !== 'gave-back') return;
  const since = new Date().toISOString();
  (progress.leftovers ??= []).push({ of: 'unit', unit, node, leftCordoned, message: '', since });
}

export function amendNodeFailure(
  failure: Failure,
  { unit, node }: NodeActiveUnit,
  { leftCordoned, needsCleanUp }: NodeOutcome,
  isWhole: boolean,
): NodeFailure {
  const cordon = leftCordoned ? `${unit} is left cordoned: ` : needsCleanUp ? `${unit} ${MAY_BE_CORDONED}: ` : '';
  const deleted = node?.deleted && (isWhole ? node.deleted : abridged(node.deleted));
  const message = cordon + failure.message;
  return { ...failure, message, node: node && { ...node, deleted }, leftCordoned, needsCleanUp };
}

function abridged({ isClaimed, upgrade }: LastSeen): LastSeen {
  return { isClaimed, upgrade: upgrade && { ...upgrade, summary: undefined } };
}

export function retryNode(progress: NodesProgress, failure: NodeFailure): void {
  if (!failure.node) return;
  if (progress.pending !== undefined) progress.pending += 1;
  // A deferred node was unclaimed by its own unit.
  if (!progress.deferred.includes(failure)) (progress.leftovers ??= []).push({ ...failure, message: '' });
}

export const nodeSkipping: UnitSkipping<NodesProgress> = {
  queued: ({ leftovers = [] }) => leftovers,
  flags: ({ leftCordoned }) => (leftCordoned ? ' --uncordon' : ''),

  refusal({ skipped }, { unit, leftCordoned }, { uncordon, ignore }) {
    if (skipped.count >= MAX_SKIPPED) return `a step can skip at most ${MAX_SKIPPED} nodes; narrow its selector`;
    if (!leftCordoned || uncordon || ignore) return undefined;
    return `${unit} is cordoned and its upgrade is not verified; add --uncordon to put it back in service, or --ignore to leave it cordoned and out of the budget`;
  },

  skip(run, progress, failure, { uncordon = false, ignore }) {
    const state: NodesState = run.state;
    const { node } = failure;
    const name = nodeNameOf(failure.unit ?? '');
    if (ignore) (state.ignoredNodes ??= []).push(name);
    if (node) (progress.toRelease ??= []).push({ node, uncordon, why: 'skip' });
    const wasPending = ![...progress.failures, ...progress.deferred].includes(failure);
    if (wasPending && progress.pending) progress.pending -= 1;
    progress.leftovers = progress.leftovers?.filter((other) => other !== failure);
    // A precheck counts only the ignored nodes that it finds, and it cannot find a deleted one.
    if (!ignore || node?.deleted) return 'skipped';
    const { count, names } = progress.ignored ?? { count: 0, names: [] };
    progress.ignored = { count: count + 1, names: [name, ...names] };
    return 'ignored';
  },
};
