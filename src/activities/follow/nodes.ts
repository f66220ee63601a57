import { digestOf } from '../../plan/json.js';
import type { NodeStep } from '../../plan/model.js';
import { messageOf } from '../../protocol/errors.js';
import { type PendingWork, dueKey, type FollowedStep, type Observation } from '../../protocol/follow.js';
import { plural } from '../../protocol/text.js';
import { few } from '../../rules/release/drift.js';
import { firstDue } from '../../rules/follow.js';
import { progressOf, rolloutOf } from '../../rules/nodes/progress.js';
import { compareToTarget } from '../../rules/nodes/version.js';
import { allNodes, doneHashOf, selectedBy, versionOf } from '../nodes/pin.js';
import type { ReconcileCycle } from './cycle.js';

/** Nodes that are behind the step's version are due, whether it is they or the version that is new. */
export async function observeNodes(cycle: ReconcileCycle, followed: FollowedStep<NodeStep>): Promise<Observation> {
  const { step, last, declined } = followed;
  try {
    const { version, remark } = await targetOf(cycle, followed);
    return { step: step.name, version, remark, due: firstDue([await dueFor(cycle, followed, version)], declined) };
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
): Promise<PendingWork | undefined> {
  const cluster = await deps.clusters.forRun(ref);
  const nodes = selectedBy(step, await allNodes(cluster));
  const doneHash = await doneHashOf(cluster, step, version);
  const rollout = rolloutOf(ref, step, { version, doneHash, total: nodes.length });
  // A node that is still joining is left until it has been Ready.
  const behind = nodes.filter(
    (node) => node.everReady && progressOf(rollout, node) === 'pending' && !skippedNodes.includes(node.name),
  );
  if (behind.length === 0) return undefined;
  const names = behind.map(({ name }) => name).sort();
  return {
    work: 'nodes',
    key: dueKey('nodes', digestOf([version, doneHash, names])),
    summary: `${plural(names.length, 'node')} behind ${version}: ${few(names, ', ')}`,
  };
}
