import pLimit from 'p-limit';
import { matchesSelector, parseSelector } from '../../protocol/selector.js';
import type { SlimNodesPin } from '../../protocol/steps/nodes.js';
import type { NodeFacts } from '../../rules/health/facts.js';
import { tainting } from '../../rules/nodes/claim.js';
import { progressOf, rolloutOf, unpackNodeSet } from '../../rules/nodes/progress.js';
import type { Dependencies } from '../dependencies.js';
import { patchNode } from './node-writer.js';
import { allNodes, type StepRequest } from './pin.js';

const CONCURRENCY = 20;

export interface TaintRequest extends StepRequest {
  pin: SlimNodesPin;
  on: boolean;
}

/** Afterwards the plan's taint is on exactly the nodes that are still to come, or on none. */
export async function taintPendingNodes(deps: Dependencies, { ref, step, pin, on }: TaintRequest): Promise<void> {
  const cluster = await deps.clusters.forRun(ref);
  const rollout = rolloutOf(ref, step, pin);
  const nodeSet = unpackNodeSet(on ? await deps.nodeSets.get(ref, pin) : '');
  // The node set is the answer of a workflow, which a policy does not trust.
  const selector = parseSelector(deps.policy.file ? step.nodes.selector : '');
  const isToCome = (node: NodeFacts): boolean =>
    nodeSet.has(node.tag) && matchesSelector(selector, node.labels) && progressOf(rollout, node) === 'pending';
  const semaphore = pLimit(CONCURRENCY);
  const patches = semaphore.map(await allNodes(cluster), (node) =>
    patchNode(cluster, node, (latest) => tainting(latest, ref.plan, isToCome(latest))),
  );
  // After a failure, nothing more is patched: the activity has ended.
  await patches.finally(() => semaphore.clearQueue());
}
