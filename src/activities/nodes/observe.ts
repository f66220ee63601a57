import type { NodeStep } from '../../plan/model.js';
import { matchesSelector, parseSelector } from '../../plan/selector.js';
import type { ObserveRequest, StepResult } from '../../protocol/units.js';
import { withAbsent } from '../../rules/nodes/absence.js';
import { rolloutOf, unpackNodeSet } from '../../rules/nodes/progress.js';
import { resultOfNodes } from '../../rules/nodes/result.js';
import type { Dependencies } from '../dependencies.js';
import { nodeSetOf } from '../plan-link.js';
import { allNodes, selectedBy } from './pin.js';

export async function observeNodes(deps: Dependencies, request: ObserveRequest<NodeStep>): Promise<StepResult> {
  const { ref, step, isSuperseded, nodes: { pin, skipped = [] } = {} } = request;
  const cluster = await deps.clusters.forRun(ref);
  const [all, apiServer, nodeSet] = await Promise.all([
    allNodes(cluster),
    cluster.serverVersion(),
    pin ? nodeSetOf(ref, pin) : '',
  ]);
  const rollout = rolloutOf(ref, step, pin ?? { version: step.nodes.version, total: 0 });
  const [selected, began] = [new Set(selectedBy(step, all)), unpackNodeSet(nodeSet)];
  const relabelled = all.filter((node) => began.has(node.tag) && !selected.has(node) && !node.deleting);
  const selector = parseSelector(step.nodes.selector);
  const absent = withAbsent([], all, (name) => all.find((node) => node.name === name)).filter(({ labels }) =>
    matchesSelector(selector, labels),
  );
  const seen = {
    selected: [...selected],
    relabelled,
    absent,
    apiServer,
    total: pin?.total ?? 0,
    skipped,
    isSuperseded,
  };
  return resultOfNodes(rollout, seen);
}
