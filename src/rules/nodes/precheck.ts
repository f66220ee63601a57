import type { Obstacle } from '../../protocol/reasons.js';
import { type NodeRef, type NodesPrecheck, originalNameOf } from '../../protocol/steps/nodes.js';
import type { NodeObstacle } from '../health/affected.js';
import { clusterTroubles } from '../health/cluster.js';
import type { ClusterView, NodeFacts, PodFacts } from '../health/facts.js';
import { unhealthy, unwaived } from '../health/obstacles.js';
import { availabilityOf, isIgnoredNode } from '../health/workloads.js';
import { Admission, lockOn } from './admission.js';
import { type Hosts, inOrder, isControlPlane, mayAccompany, tierOf } from './order.js';
import { needsNoDisruption, progressOf, type Rollout, upgradeOf } from './progress.js';
import { SkewPolicy } from './skew.js';
import { surgeOn } from './succession.js';
import { minorsBehind } from './version.js';

const IGNORED_NAMED = 10;

export interface Situation {
  nodeSet: ReadonlySet<string>;
  hosts: Hosts;
  inFlight: readonly string[];
  excluded: readonly string[];
  waived: readonly string[];
  /** The node that an override names. No other may be a candidate. */
  only?: string;
  retried?: readonly NodeRef[];
  /** The API server's version, for a step to which the skew policy applies. */
  apiServer?: string;
  failingChecks: readonly Obstacle[];
  now: number;
}

interface StepNodes {
  queue: NodeFacts[];
  inFlight: NodeFacts[];
  excluded: NodeFacts[];
  ignored: string[];
  /** Retried nodes whose Nodes have been deleted or replaced. */
  deleted: NodeRef[];
}

type Choice = { offers: NodeFacts[]; holds: NodeObstacle[] };

/** The precheck of a node step. The obstacles include those that are waived, for the audit trail. */
export function precheckOf(view: ClusterView, rollout: Rollout, situation: Situation): Omit<NodesPrecheck, 'digest'> {
  const stepNodes = stepNodesOf(view, rollout, situation);
  const { queue, ignored, deleted } = stepNodes;
  // To wait for a machine disrupts nothing, so it waits for neither health nor budget.
  const awaited = deleted.slice(0, Math.max(0, rollout.slots - situation.inFlight.length));
  const chosen = deleted.length > 0 ? { offers: [], holds: [] } : choose(view, rollout, situation, stepNodes);
  const offers = [...awaited, ...chosen.offers.map((node) => refOf(rollout, node))];
  const pending = queue.length + deleted.length;
  const taken = new Set([...situation.inFlight, ...situation.excluded]).size;
  const done = Math.max(0, situation.nodeSet.size - pending - ignored.length - taken);
  const waiting = queue.find(({ name }) => name === situation.only) ?? queue[0];
  const next = offers[0] ?? (waiting && refOf(rollout, waiting));
  return {
    offers,
    next: next && originalNameOf(next),
    obstacles: chosen.holds
      .filter((nodeObstacle) => !nodeObstacle.isOwn)
      .map(({ kind, key, message, clear }) => ({ kind, key, message, clear })),
    counts: { done, ignored: ignored.length, pending },
    ignored: ignored.sort().slice(0, IGNORED_NAMED),
    slots: rollout.slots,
  };
}

function refOf(rollout: Rollout, node: NodeFacts): NodeRef {
  // For another target, a successor is an old node like any other.
  const replaces = upgradeOf(rollout, node)?.verified ? node.claim?.replaces : undefined;
  return {
    name: node.name,
    uid: node.uid,
    from: node.kubeletVersion,
    ...(replaces !== undefined && { replaces }),
    ...(isControlPlane(node) && { isControlPlane: true }),
  };
}

function stepNodesOf(view: ClusterView, rollout: Rollout, situation: Situation): StepNodes {
  const [inFlight, excluded] = [new Set(situation.inFlight), new Set(situation.excluded)];
  const retried = (situation.retried ?? []).filter(({ name }) => !inFlight.has(name) && !excluded.has(name));
  const stepNodes = { ...deletedAmong(view, rollout, retried), queue: [], inFlight: [], excluded: [] } as StepNodes;
  const isRetried = new Set(retried.map(({ uid }) => uid));
  const absent = view.unavailableNodes().filter((node) => node.absent && inFlight.has(node.name));
  stepNodes.inFlight.push(...absent);
  for (const node of view.nodes()) {
    if (absent.some(({ name }) => name === node.name) || stepNodes.deleted.some(({ name }) => name === node.name))
      continue;
    if (inFlight.has(node.name) || inFlight.has(node.claim?.replaces ?? '')) stepNodes.inFlight.push(node);
    else if (!situation.nodeSet.has(node.tag) && !isRetried.has(node.uid)) continue;
    else if (excluded.has(node.name)) stepNodes.excluded.push(node);
    else {
      const progress = progressOf(rollout, node);
      if (progress === 'pending') stepNodes.queue.push(node);
      if (progress === 'ignored') stepNodes.ignored.push(node.name);
    }
  }
  const ordered = inOrder(stepNodes.queue, situation.hosts, rollout.isScattered);
  const isBegun = (node: NodeFacts): boolean => node.claim?.plan === rollout.ref.plan || surgeOn(node) !== undefined;
  return {
    ...stepNodes,
    queue: [...ordered.filter(isBegun), ...ordered.filter((node) => !isBegun(node))],
  };
}

function deletedAmong(
  view: ClusterView,
  { step }: Rollout,
  retried: NodeRef[],
): Pick<StepNodes, 'deleted' | 'ignored'> {
  const gone = retried.filter(({ name, uid }) => view.node(name)?.uid !== uid || view.node(name)?.deleting);
  const ignored = gone.map(({ name }) => name).filter((name) => isIgnoredNode(step.health, name) && !view.node(name));
  const deleted = gone.filter(({ name }) => !isIgnoredNode(step.health, name));
  return { ignored, deleted: deleted.map((node) => ({ ...node, deleted: node.deleted ?? {} })) };
}

function choose(view: ClusterView, rollout: Rollout, situation: Situation, stepNodes: StepNodes): Choice {
  const { waived, hosts, now } = situation;
  const free = rollout.slots - situation.inFlight.length;
  // A unit whose Node is gone, and not yet on record as absent, cannot be counted.
  const isUncounted = stepNodes.inFlight.length < situation.inFlight.length;
  if (free <= 0 || stepNodes.queue.length === 0 || isUncounted) return { offers: [], holds: [] };
  const resumable = stepNodes.queue.filter((node) => needsNoDisruption(rollout, node, now));
  if (resumable.length > 0) return { offers: resumable.slice(0, free), holds: [] };

  const tier = [...stepNodes.queue, ...stepNodes.inFlight].reduce(
    (least, node) => Math.min(least, tierOf(node, hosts)),
    4,
  );
  const candidates = stepNodes.queue.filter(
    (node) => tierOf(node, hosts) === tier || node.claim?.plan === rollout.ref.plan,
  );
  const general = [
    ...clusterTroubles(view, rollout.step.health),
    ...situation.failingChecks,
    ...(candidates.some(isControlPlane) ? [] : controlPlaneLeftBehind(rollout, stepNodes)),
  ];
  const isOverridden = waived.some((key) => /^(health|budget):/.test(key));
  const named = candidates.filter(({ name }) => name === situation.only);
  const { offers, holds: nodeObstacles } = pick(view, rollout, situation, {
    ...stepNodes,
    queue: named.length > 0 ? named : candidates,
    free: isOverridden ? 1 : free,
  });
  return { offers: unwaived(general, waived).length > 0 ? [] : offers, holds: [...general, ...nodeObstacles] };
}

/** Picks candidates in order, passing over blocked nodes, so that one of them does not starve the rest. */
function pick(
  view: ClusterView,
  rollout: Rollout,
  { waived, hosts, apiServer }: Situation,
  line: StepNodes & { free: number },
): Choice {
  const admission = new Admission(view, rollout, waived, line.inFlight);
  const suspects = new Suspects(view, rollout);
  const skew = apiServer === undefined ? undefined : new SkewPolicy(view, rollout, apiServer);
  const skewHolds = (node: NodeFacts): NodeObstacle[] => skew?.obstaclesOn(node) ?? [];
  const choice: Choice = { offers: [], holds: [] };
  let isBudgetReported = false;
  for (const node of line.queue) {
    const companion = line.inFlight[0] ?? choice.offers[0];
    if (companion && !mayAccompany(node, companion, hosts)) continue;
    if (isBudgetReported && admission.isFullFor(node)) continue;
    isBudgetReported ||= admission.isFullFor(node);
    // The cheaper checks come first: reading a node's pods takes a watch.
    const nodeObstacles: NodeObstacle[] = [
      skewHolds(node),
      admission.obstaclesToNode(node),
      admission.obstaclesFromPods(node, suspects.podsOn(node)),
    ].flat();
    if (unwaived(nodeObstacles, waived).length === 0) nodeObstacles.push(...admission.obstaclesOn(node));
    choice.holds.push(...nodeObstacles);
    if (unwaived(nodeObstacles, waived).length > 0) {
      suspects.learnFrom(nodeObstacles);
      continue;
    }
    admission.admit(node);
    if (choice.offers.push(node) === line.free) break;
  }
  return { ...choice, holds: [...choice.holds, ...locksBehind(view, rollout, choice.holds)] };
}

/** The pods of workloads that have blocked one node, indexed by the other nodes that they will probably block too. */
class Suspects {
  private readonly known = new Set<string>();
  private readonly byNode = new Map<string | undefined, PodFacts[]>();

  constructor(
    private readonly view: ClusterView,
    private readonly rollout: Rollout,
  ) {}

  podsOn(node: NodeFacts): PodFacts[] {
    return this.byNode.get(node.name) ?? [];
  }

  learnFrom(nodeObstacles: readonly NodeObstacle[]): void {
    for (const { workload } of nodeObstacles) {
      if (!workload || this.known.has(workload.key)) continue;
      this.known.add(workload.key);
      for (const pod of availabilityOf(this.view, this.rollout.step.health, workload).pods.flat()) {
        this.byNode.set(pod.node, [...(this.byNode.get(pod.node) ?? []), pod]);
      }
    }
  }
}

/** Another plan's claim that fills the budget is also a lock, which carries the command that clears it. */
function locksBehind(view: ClusterView, { ref }: Rollout, nodeObstacles: readonly NodeObstacle[]): Obstacle[] {
  const keys = new Set(nodeObstacles.map(({ key }) => key));
  return view
    .unavailableNodes()
    .filter(({ name, claim }) => claim && claim.plan !== ref.plan && keys.has(`budget:Node/${name}`))
    .map(lockOn);
}

/** No kubelet may pass an API server, as it would if a control plane node had been deferred or skipped. */
function controlPlaneLeftBehind({ ref, step, version }: Rollout, { excluded }: StepNodes): Obstacle[] {
  if (step.nodes.verify !== 'kubelet-version' || version === undefined) return [];
  return excluded
    .filter((node) => isControlPlane(node) && minorsBehind(node.kubeletVersion, version) > 0)
    .map(({ name, kubeletVersion }) => ({
      ...unhealthy(
        `skew/Node/${name}`,
        `Control plane node ${name} still runs ${kubeletVersion}, so no kubelet may go to ${version}`,
      ),
      clear: `tidegate retry ${ref.plan} --unit node/${name}, or upgrade it by hand`,
    }));
}
