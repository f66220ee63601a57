import type { NodeStep } from '../../plan/model.js';
import { formatDuration } from '../../protocol/duration.js';
import { few, plural } from '../../protocol/text.js';
import type { ClusterView, NodeFacts, PodFacts } from '../health/facts.js';
import { budgetsOver, isListed, workloadOf } from '../health/workloads.js';
import { budgetsConsulted } from './budgets.js';
import { foreseeDeadlocks } from './deadlock.js';
import { awaitedBy, evicts, filterPods, type PodDeleteList, podTitle } from './filters.js';
import type { DrainSubject } from './implicit-budget.js';
import { type Misfit, misfitsIn, NODES_EXAMINED } from './placement.js';
import { nextRound } from './round.js';

export interface DrainForecast {
  /** Errors that no waiting would clear. */
  refusals: string[];
  /** What blocks a drain now and may have passed when it begins, and what it would do to pods that cannot move. */
  warnings: string[];
  /** The pods that the drains would evict. */
  leaving: PodFacts[];
}

/** Something to say of a pod. Of those with the same `cause`, the first stands for all. */
interface Finding {
  cause: string;
  fact: string;
  sequel: string;
  isFinal?: boolean;
}

/** The pods that a drain must remove, and why it must not begin. The claim and the preview both go by this. */
export function planDrain(
  view: ClusterView,
  subject: DrainSubject,
  now: number,
  nodesExamined = NODES_EXAMINED.run,
): PodDeleteList & { risks: string[]; unmovable: Set<string> } {
  const { node, step, waived } = subject;
  const { leaving, refusal } = filterPods(view, node.name, step.nodes.drain, { waived, now });
  const evicted = leaving.filter((pod) => !awaitedBy(pod, step.nodes.drain, now));
  const deadlocks = foreseeDeadlocks(view, evicted, subject, nodesExamined);
  return { ...deadlocks, leaving, refusal: refusal ?? deadlocks.refusal };
}

/** What draining each of these nodes would meet if it began now. */
export function forecastDrains(
  view: ClusterView,
  step: NodeStep,
  nodes: readonly NodeFacts[],
  now: number,
): DrainForecast {
  const forecast: DrainForecast = { refusals: [], warnings: [], leaving: [] };
  const findings = new Map<string, Finding & { pods: number }>();
  for (const node of evicts(view, step.nodes.drain) ? nodes : []) {
    const subject = { node, step, waived: [] };
    const { leaving, refusal, risks } = planDrain(view, subject, now, NODES_EXAMINED.preview);
    if (refusal) forecast.refusals.push(refusal);
    else forecast.leaving.push(...leaving);
    forecast.warnings.push(...risks.map((risk) => `On node ${node.name}, ${risk}. ${deferral(step)}`));
    const misfits = refusal ? [] : misfitsOn(view, subject, leaving, NODES_EXAMINED.preview);
    for (const finding of [
      ...leaving.flatMap((pod) => [...holdsOn(view, pod, subject, now), ...returnsOf(view, pod)]),
      ...misfits.map((misfit) => findingOf(view, step, misfit)),
    ]) {
      const known = findings.get(finding.cause) ?? {
        ...finding,
        fact: `On node ${node.name}, ${finding.fact}`,
        pods: 0,
      };
      findings.set(finding.cause, { ...known, pods: known.pods + 1 });
    }
  }
  for (const { fact, sequel, isFinal, pods } of findings.values()) {
    const likewise = pods > 1 ? `; likewise ${plural(pods - 1, 'more pod')}` : '';
    (isFinal ? forecast.refusals : forecast.warnings).push(`${fact}${likewise}. ${sequel}`);
  }
  return forecast;
}

/** For the status, before a node's turn: its pods that would fit nowhere else. */
export function misfitNote(view: ClusterView, subject: DrainSubject, now: number): string | undefined {
  const { node, step, waived } = subject;
  if (!evicts(view, step.nodes.drain)) return undefined;
  const { leaving } = filterPods(view, node.name, step.nodes.drain, { waived, now });
  const misfits = misfitsOn(view, subject, leaving, NODES_EXAMINED.run);
  const named = misfits.map(({ pod, cause }) => `${podTitle(pod)} (${cause})`).sort();
  return named.length > 0 ? `${plural(named.length, 'pod')} would fit nowhere else: ${few(named, ', ')}` : undefined;
}

function misfitsOn(view: ClusterView, { node, step }: DrainSubject, leaving: PodFacts[], most: number): Misfit[] {
  return misfitsIn(view, { node, step }, leaving, most).filter(({ pod }) => {
    const workload = workloadOf(view, pod);
    return workload && !isListed(view, step.health.ignore, workload);
  });
}

function findingOf(view: ClusterView, step: NodeStep, { pod, cause, isCertain }: Misfit): Finding {
  const end = step.nodes.upgrade.kind === 'replace' ? 'a new node suits it' : 'its node is back';
  return {
    cause: `misfit/${workloadOf(view, pod)?.key}`,
    fact: `${podTitle(pod)} would fit nowhere else (${cause})`,
    sequel: `It stays Pending until ${end}${isCertain ? '' : ', or an autoscaler adds one'}.`,
  };
}

/** Each pod is judged alone, so that one that only waits for its sibling's replacement is not reported. */
function holdsOn(view: ClusterView, pod: PodFacts, subject: DrainSubject, now: number): Finding[] {
  const { drain } = subject.step.nodes;
  const isAwaited = awaitedBy(pod, drain, now) !== undefined;
  // What the implicit budget would hold, the gate holds first.
  if (!isAwaited && pod.deletedAt === undefined && budgetsOver(view, pod).length === 0) return [];
  const state = { ...subject, leaving: [pod], evicted: new Set<string>(), rejections: new Map(), now };
  const budgets = isAwaited ? [] : budgetsConsulted(view, pod, drain).map(({ name }) => name);
  const cause = budgets.length > 0 ? [pod.namespace, pod.ready, ...budgets].join() : (pod.owner?.key ?? pod.uid);
  const isFinal = budgets.length > 1;
  const sequel = isFinal ? 'Narrow their selectors.' : deferral(subject.step);
  return nextRound(view, state).obstacles.map(({ message }) => ({ cause, fact: message, sequel, isFinal }));
}

function returnsOf(view: ClusterView, pod: PodFacts): Finding[] {
  const workload = pod.ignoresCordon && pod.deletedAt === undefined ? workloadOf(view, pod) : undefined;
  const sequel = 'If its replacement comes back to the node, that is left there during the upgrade.';
  return workload ? [{ cause: `returns/${workload.key}`, fact: `${podTitle(pod)} ignores cordons`, sequel }] : [];
}

function deferral({ nodes }: NodeStep): string {
  return `If that lasts, the node is deferred after ${formatDuration(nodes.drain.timeoutMs)} (drain.timeout).`;
}
