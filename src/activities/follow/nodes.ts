import { digestOf } from '../../plan/json.js';
import type { NodeStep } from '../../plan/model.js';
import { messageOf } from '../../protocol/errors.js';
import { type PendingWork, dueKey, type FollowedStep, type Observation } from '../../protocol/follow.js';
import { few, plural } from '../../protocol/text.js';
import { firstDue } from '../../rules/follow.js';
import type { NodeFacts } from '../../rules/health/facts.js';
import { progressOf, rolloutOf } from '../../rules/nodes/progress.js';
import { compareToTarget } from '../../rules/nodes/version.js';
import { whenKey } from '../../rules/nodes/when.js';
import { allNodes, doneHashOf, selectedBy, versionOf } from '../nodes/pin.js';
import { askNodes } from '../nodes/when.js';
import type { ReconcileCycle } from './cycle.js';

/** Nodes that are behind the step's version are due, whether it is they or the version that is new, if `when` agrees. */
export async function observeNodes(cycle: ReconcileCycle, followed: FollowedStep<NodeStep>): Promise<Observation> {
  const { step, last, declined } = followed;
  try {
    const { version, remark } = await targetOf(cycle, followed);
    const { due, remarks } = await dueFor(cycle, followed, version);
    const said = [remark ?? [], remarks].flat().join('; ') || undefined;
    return { step: step.name, version, remark: said, due: firstDue([due], declined) };
  } catch (error) {
    return { ...last, step: step.name, remark: `its nodes cannot be judged: ${messageOf(error)}` };
  }
}

async function targetOf(
  { deps, ref }: ReconcileCycle,
  { step, last, reached }: FollowedStep<NodeStep>,
): Promise<Pick<Observation, 'version' | 'remark'>> {
  const known = step.nodes.channel === undefined ? undefined : (last?.version ?? reached);
  try {
    const version = await versionOf(deps, { ref, step });
    const hasRegressed = compareToTarget(known ?? '', version ?? '') > 0;
    return hasRegressed
      ? { version: known, remark: `the channel went back to ${version}, which is ignored` }
      : { version };
  } catch (error) {
    if (known === undefined) throw error;
    return { version: known, remark: `the channel cannot be read: ${messageOf(error)}` };
  }
}

async function dueFor(
  { deps, ref }: ReconcileCycle,
  { step, skippedNodes = [] }: FollowedStep<NodeStep>,
  version: string | undefined,
): Promise<{ due?: PendingWork; remarks: string[] }> {
  const { when } = step.nodes;
  const cluster = await deps.clusters.forRun(ref);
  const nodes = selectedBy(step, await allNodes(cluster));
  const doneHash = await doneHashOf(cluster, step, version);
  // No Node has a mark of the round to come.
  const rollout = rolloutOf(ref, step, { version, doneHash, total: nodes.length, round: when && 'next' });
  // A node that is still joining is left until it has been Ready. One that cannot be asked is not known to be due.
  const mayBeDue = (node: NodeFacts): boolean => (when ? node.ready && !node.claim : node.everReady);
  const behind = nodes.filter(
    (node) => mayBeDue(node) && progressOf(rollout, node) === 'pending' && !skippedNodes.includes(node.name),
  );
  const { due, remarks } = await askNodes(deps, rollout, behind);
  if (due.length === 0) return { remarks };
  const names = due.map(({ name }) => name).sort();
  // With their marks, the same nodes make a new key when they are due again.
  const marks = due.map(({ annotations }) => [annotations[rollout.mark.key], annotations[whenKey(rollout)]].join());
  const key = dueKey('nodes', digestOf([version, doneHash, names, ...(when ? marks.sort() : [])]));
  const state = version === undefined ? 'due' : `behind ${version}`;
  return {
    due: { work: 'nodes', key, summary: `${plural(names.length, 'node')} ${state}: ${few(names, ', ')}` },
    remarks,
  };
}
