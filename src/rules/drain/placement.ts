import type { NodeStep } from '../../plan/model.js';
import { matchesSelector } from '../../protocol/selector.js';
import { usesKarpenter } from '../../protocol/steps/provider.js';
import type { ClusterView, Constraints, NodeFacts, NodeTerms, PodFacts, Resources, Taint } from '../health/facts.js';
import { isFinished } from '../health/facts.js';
import { availabilityOf, workloadOf } from '../health/workloads.js';
import { isInFlight } from '../nodes/claim.js';

/** How many nodes are examined for room. In a run each of them takes a watch. */
export const NODES_EXAMINED = { run: 10, preview: 200 };
/** Sums of fractions of a core are not exact. */
const ROUNDING = 1e-9;
const NAMES_NODE = /(hostname|nodename|nodeid|[/.]node|^metadata\.name)$/i;
const PINNED = { isCertain: true, isPinned: true };
const CONDITION_TAINT = /^node\.kubernetes\.io\//;

/** Why a pod's replacement would fit on no other node. */
export interface Misfit {
  pod: PodFacts;
  cause: string;
  /** No new node would help, or no autoscaler can add one. */
  isCertain: boolean;
  /** Only its own node will do. */
  isPinned?: boolean;
}

/**
 * Places the replacements of a node's pods on the other nodes, by the scheduler's main filters: node and volume affinity,
 * taints, anti-affinity within a workload, and requests. In doubt a pod fits.
 */
export function misfitsAmong(view: ClusterView, from: NodeFacts, pods: readonly PodFacts[], most: number): Misfit[] {
  const placed: Placed[] = [];
  const replaced = pods.filter((pod) => pod.deletedAt === undefined && !pod.ignoresCordon && workloadOf(view, pod));
  return replaced.flatMap((pod): Misfit[] => {
    const ofVolumes = volumeAffinityOf(view, pod);
    const ofPod = pod.constraints?.nodeAffinity ?? [];
    if (ofVolumes.some((terms) => pinsTo(terms, from))) return [{ pod, cause: 'its volume is local', ...PINNED }];
    if (ofPod.some((terms) => pinsTo(terms, from))) return [{ pod, cause: 'it is pinned there', ...PINNED }];

    const affinity = [...ofPod, ...ofVolumes];
    const eligible = eligibleNodes(view, affinity, pod.constraints, most + 2).filter(({ name }) => name !== from.name);
    const apart = awayFromSiblings(view, pod, eligible.slice(0, most), placed);
    const node = apart.find((each) => hasRoom(view, each, pod, placed));
    if (node) placed.push({ pod, node });
    if (node || eligible.length > most) return [];
    return [{ pod, cause: causeOf(eligible, apart), isCertain: !from.isCloudMachine }];
  });
}

/** The same for a step's drain. Where a new machine comes first, or on demand, only a pinned pod has nowhere to go. */
export function misfitsIn(
  view: ClusterView,
  { node, step }: { node: NodeFacts; step: NodeStep },
  pods: readonly PodFacts[],
  most: number,
): Misfit[] {
  const { upgrade } = step.nodes;
  const bringsRoom = usesKarpenter(step) || (upgrade.kind === 'replace' && upgrade.add !== undefined);
  return misfitsAmong(view, node, pods, most).filter(({ isPinned }) => isPinned || !bringsRoom);
}

/** Whether a pod's affinity and tolerations allow a node that is in service, or in flight. */
export function isEligible(view: ClusterView, pod: PodFacts, node: NodeFacts): boolean {
  return accepts(node, [...(pod.constraints?.nodeAffinity ?? []), ...volumeAffinityOf(view, pod)], pod.constraints);
}

function volumeAffinityOf(view: ClusterView, { claims = [], namespace }: PodFacts): NodeTerms[] {
  return claims.map((claim) => view.volume(namespace, claim)?.nodeAffinity).filter((terms) => terms !== undefined);
}

export function tolerates(constraints: Constraints | undefined, taint: Taint): boolean {
  return (constraints?.tolerations ?? []).some(
    ({ key, operator, value = '', effect }) =>
      (!effect || effect === taint.effect) &&
      (!key || key === taint.key) &&
      (operator === 'Exists' || value === (taint.value ?? '')),
  );
}

interface Placed {
  pod: PodFacts;
  node: NodeFacts;
}

function causeOf(eligible: NodeFacts[], apart: NodeFacts[]): string {
  if (eligible.length === 0) return 'no other node in service matches its selectors and tolerations';
  return apart.length === 0 ? 'its anti-affinity excludes the other nodes' : 'no other node has room for its requests';
}

/** Whether every term asks for this very node by some label, as local volumes' drivers each do by their own. */
export function pinsTo(terms: NodeTerms, { name, labels }: NodeFacts): boolean {
  const isOwnName = (value: string): boolean => value === name || value === labels['kubernetes.io/hostname'];
  const namesNode = (term: NodeTerms[0]): boolean =>
    term.some(({ key, operator, values }) => operator === 'In' && NAMES_NODE.test(key) && values.every(isOwnName));
  return terms.length > 0 && terms.every(namesNode);
}

// A preview asks the same for every pod of a workload.
const eligibles = new WeakMap<readonly NodeFacts[], Map<string, NodeFacts[]>>();

function eligibleNodes(
  view: ClusterView,
  affinity: NodeTerms[],
  constraints: Constraints | undefined,
  most: number,
): NodeFacts[] {
  const nodes = view.nodes();
  const known = eligibles.get(nodes) ?? new Map<string, NodeFacts[]>();
  const id = JSON.stringify([affinity, constraints?.tolerations, most]);
  let found = known.get(id);
  if (found) return found;
  found = [];
  for (const node of nodes) {
    if (accepts(node, affinity, constraints) && found.push(node) === most) break;
  }
  eligibles.set(nodes, known.set(id, found));
  return found;
}

/** A node that is in flight counts, since it will be back. */
function accepts(node: NodeFacts, affinity: NodeTerms[], constraints: Constraints | undefined): boolean {
  const willReturn = isInFlight(node);
  if (node.deleting || (!willReturn && (node.cordoned || !node.ready))) return false;
  // The taints of a node's own conditions lag behind them, and pass.
  const taints = node.taints.filter(({ key, effect }) => effect !== 'PreferNoSchedule' && !CONDITION_TAINT.test(key));
  const labels = affinity.length > 0 ? { ...node.labels, 'metadata.name': node.name } : {};
  return (
    taints.every((taint) => tolerates(constraints, taint)) &&
    affinity.every((terms) => terms.some((term) => matchesSelector(term, labels)))
  );
}

function awayFromSiblings(view: ClusterView, pod: PodFacts, nodes: NodeFacts[], placed: Placed[]): NodeFacts[] {
  const { antiAffinity = [] } = pod.constraints ?? {};
  const workload = antiAffinity.length > 0 ? workloadOf(view, pod) : undefined;
  if (!workload) return nodes;
  const running = availabilityOf(view, { ignore: [] }, workload)
    .pods.flat()
    .filter((other) => other.node !== pod.node && occupies(other))
    .map((other) => ({ pod: other, node: view.node(other.node ?? '') }));
  const siblings = [...running, ...placed.filter((other) => other.pod.namespace === pod.namespace)];
  return antiAffinity.reduce((left, { selector, topologyKey }) => {
    const repelling = siblings.filter((other) => matchesSelector(selector, other.pod.labels));
    const taken = new Set(repelling.flatMap(({ node }) => node?.labels[topologyKey] ?? []));
    return left.filter(({ labels }) => !taken.has(labels[topologyKey] ?? '#'));
  }, nodes);
}

function hasRoom(view: ClusterView, node: NodeFacts, pod: PodFacts, placed: Placed[]): boolean {
  const { requests, preemptsBelow = -Infinity } = pod.constraints ?? {};
  const { allocatable } = node;
  if (!requests || !allocatable) return true;
  const arriving = placed.flatMap((other) => (other.node === node ? other.pod : []));
  const used = [requestedBy(view.podsOn(node.name), preemptsBelow), requestedBy(arriving, preemptsBelow)];
  return Object.entries({ ...requests, pods: 1 }).every(
    ([name, amount]) =>
      amount === 0 ||
      used.reduce((sum, each) => sum + (each[name] ?? 0), amount) <= (allocatable[name] ?? 0) + ROUNDING,
  );
}

const sums = new WeakMap<readonly PodFacts[], { least: number; sum: Resources }>();

/** The requests of the pods that have at least this priority. */
function requestedBy(pods: readonly PodFacts[], least: number): Resources {
  const known = sums.get(pods);
  if (known?.least === least) return known.sum;
  const sum: Resources = {};
  for (const { constraints } of pods.filter((pod) => occupies(pod) && (pod.constraints?.priority ?? 0) >= least)) {
    for (const [name, amount] of Object.entries({ ...constraints?.requests, pods: 1 }))
      sum[name] = (sum[name] ?? 0) + amount;
  }
  sums.set(pods, { least, sum });
  return sum;
}

function occupies(pod: PodFacts): boolean {
  return pod.deletedAt === undefined && !isFinished(pod);
}
