import type { NodeStep } from '../../plan/model.js';
import { formatDuration } from '../../protocol/duration.js';
import { plural } from '../../protocol/text.js';
import { evicts, filterPods } from './filters.js';
import { nextRound } from './round.js';
import type { ClusterView, NodeFacts, PodFacts } from '../health/facts.js';
import { budgetsOver } from '../health/workloads.js';

export interface DrainForecast {
  /** Errors that no waiting would clear. */
  refusals: string[];
  /** What blocks a drain now, and may have passed when it begins. */
  delays: string[];
  /** The pods that the drains would evict. */
  leaving: PodFacts[];
}

/** What draining each of these nodes would meet if it began now. */
export function forecastDrains(
  view: ClusterView,
  step: NodeStep,
  nodes: readonly NodeFacts[],
  now: number,
): DrainForecast {
  const { drain } = step.nodes;
  const forecast: DrainForecast = { refusals: [], delays: [], leaving: [] };
  const held = new Map<string, { first: string; isFinal: boolean; pods: number }>();
  for (const node of evicts(view, drain) ? nodes : []) {
    const { leaving, refusal } = filterPods(view, node.name, drain, { waived: [], now });
    if (refusal) forecast.refusals.push(refusal);
    else forecast.leaving.push(...leaving);
    for (const pod of leaving) {
      const budgets = budgetsOver(view, pod).map(({ namespace, name }) => `${namespace}/${name}`);
      if (budgets.length === 0 && pod.deletedAt === undefined) continue;
      // Each pod is judged alone, so that one that only waits for its sibling's replacement is not reported.
      const state = { node, step, leaving: [pod], evicted: new Set<string>(), rejections: new Map(), waived: [], now };
      const [obstacle] = nextRound(view, state).obstacles;
      if (!obstacle) continue;
      const cause = pod.deletedAt === undefined ? budgets.join() : pod.uid;
      const isFinal = budgets.length > 1 && pod.deletedAt === undefined;
      const known = held.get(cause) ?? { first: `On node ${node.name}, ${obstacle.message}`, isFinal, pods: 0 };
      held.set(cause, { ...known, pods: known.pods + 1 });
    }
  }
  const timeout = formatDuration(drain.timeoutMs);
  for (const { first, isFinal, pods } of held.values()) {
    const found = `${first}${pods > 1 ? `; likewise ${plural(pods - 1, 'more pod')}` : ''}.`;
    if (isFinal) forecast.refusals.push(`${found} Narrow their selectors.`);
    else forecast.delays.push(`${found} If that lasts, the node is deferred after ${timeout} (drain.timeout).`);
  }
  return forecast;
}
