import { z } from 'zod';
import { matchesSelector, parseSelector } from '../../protocol/selector.js';
import type { Succession } from '../../protocol/steps/nodes.js';
import { usesKarpenter } from '../../protocol/steps/provider.js';
import { few } from '../../protocol/text.js';
import type { ClusterView, NodeFacts } from '../health/facts.js';
import { successionSchema } from './claim-schema.js';
import { type NodeChange, REPLACE_PREFIX } from './claim.js';
import { isControlPlane } from './order.js';
import type { Rollout } from './progress.js';
import { hasReached, isKubernetesVersion } from './version.js';

// Which new node takes the place of a replaced one. Both annotations outlast claims, and so requeues and runs.

/** On a new node: the UID of the node that it replaces. It is written by compare-and-swap, so each proves one unit. */
const REPLACES = `${REPLACE_PREFIX}replaces`;
/** On an old node: the machine that was asked for on its behalf. */
const SURGE = `${REPLACE_PREFIX}surge`;

const surgeSchema = z.object({
  /** The attempt id. */
  ticket: z.string(),
  /** The run id of the unit's workflow. A Reset keeps the attempt id, but loses the lock on its command. */
  execution: z.string().optional(),
  state: z.enum(['requested', 'joined', 'failed']),
  succession: successionSchema,
});

export type Surge = z.infer<typeof surgeSchema>;

/**
 * What will count as new for this node. Units that overlap cannot tell their machines apart, so they share the earliest
 * start, and any of those machines serves any of them.
 */
export function successionFor(view: ClusterView, rollout: Rollout, node: NodeFacts): Succession {
  const { ref, step, version } = rollout;
  const wanted = wantedBy(rollout, isControlPlane(node));
  const overlapping = view
    .unavailableNodes()
    .flatMap(({ claim }) =>
      claim?.plan === ref.plan && claim.step === step.name && !claim.halted ? (claim.succession ?? []) : [],
    )
    .filter(({ run, target }) => run === ref.run && target === wanted.target);
  const [earliest] = [surgeFor(node, ref.run, version)?.succession ?? [], overlapping]
    .flat()
    .sort((a, b) => a.after - b.after || a.known.length - b.known.length);
  if (earliest) return { ...wanted, after: earliest.after, known: earliest.known, run: earliest.run };
  const after = view.nodes().reduce((latest, { createdAt = 0 }) => Math.max(latest, createdAt), 0);
  const known = view.nodes().flatMap(({ createdAt, tag }) => (createdAt === after ? [tag] : []));
  return { ...wanted, after, known, run: ref.run };
}

export function wantedBy(
  { step, version }: Rollout,
  isControlPlane: boolean,
): Omit<Succession, 'after' | 'known' | 'run'> {
  const { selector, verify } = step.nodes;
  return {
    selector,
    target: version ?? '',
    version: verify === 'kubelet-version' ? version : undefined,
    isControlPlane,
    isOptional: usesKarpenter(step) || undefined,
  };
}

/** The node that is marked for this one, or else those that have joined since and stand for no other, oldest first. */
export function newcomersFor(nodes: readonly NodeFacts[], uid: string, succession: Succession): NodeFacts[] {
  const { after, known } = succession;
  const selector = parseSelector(succession.selector);
  const joined = nodes
    .filter(({ createdAt = 0, tag }) => createdAt > after || (createdAt === after && !known.includes(tag)))
    .filter((node) => node.uid !== uid && !node.deleting)
    .filter((node) => matchesSelector(selector, node.labels) && isControlPlane(node) === succession.isControlPlane)
    .sort((a, b) => (a.createdAt ?? 0) - (b.createdAt ?? 0) || a.name.localeCompare(b.name));
  const marked = joined.filter((node) => isSuccessorOf(node, uid));
  return marked.length > 0 ? marked : joined.filter(({ annotations }) => !(REPLACES in annotations));
}

export function successorAmong(
  nodes: readonly NodeFacts[],
  uid: string,
  succession: Succession,
): NodeFacts | undefined {
  return newcomersFor(nodes, uid, succession).find((node) => node.ready && isAtVersion(node, succession));
}

function isAtVersion({ kubeletVersion }: NodeFacts, { version }: Succession): boolean {
  return version === undefined || hasReached(kubeletVersion, version);
}

/** Why there is no successor yet. */
export function lackOfSuccessor(nodes: readonly NodeFacts[], uid: string, succession: Succession): string {
  const { selector, version } = succession;
  const faults = newcomersFor(nodes, uid, succession).map((node) =>
    isAtVersion(node, succession) || !node.ready
      ? `new node ${node.name} is not Ready`
      : `new node ${node.name} runs ${node.kubeletVersion}, not ${version}`,
  );
  return few(faults, '; ') || `no new node${selector && ` that matches ${selector}`} has joined`;
}

/** Undefined if it is marked already, for this node or another. */
export function markingSuccessor(node: NodeFacts, uid: string): NodeChange | undefined {
  return REPLACES in node.annotations ? undefined : { annotations: { [REPLACES]: uid } };
}

export function isSuccessorOf(node: NodeFacts | undefined, uid: string): boolean {
  return node?.annotations[REPLACES] === uid;
}

export function surgeOn({ annotations }: NodeFacts): Surge | undefined {
  const text = annotations[SURGE];
  try {
    // Every precheck asks this of every node, so the usual case must not throw.
    return text === undefined ? undefined : surgeSchema.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}

export function recordingSurge(surge: Surge | undefined): NodeChange {
  return { annotations: { [SURGE]: surge ? JSON.stringify(surge) : null } };
}

/**
 * The surge that counts for this run and target. Where no kubelet version shows what a machine was made for, an earlier
 * run's counts only if that run saw it join: since then, any node may have come.
 */
function surgeFor(node: NodeFacts, run: string, target = ''): Surge | undefined {
  const surge = surgeOn(node);
  if (surge?.succession.target !== target) return undefined;
  return surge.succession.version !== undefined || surge.state === 'joined' || surge.ticket.startsWith(run)
    ? surge
    : undefined;
}

/** Whether this very run of a unit's workflow was about to ask for the machine, and so knows whether it has. */
export function isOwnRequest(node: NodeFacts, execution: string | undefined): boolean {
  const surge = surgeOn(node);
  return surge?.state === 'requested' && surge.execution === execution;
}

/** A machine is asked for again only once the last request is known to be over, and has left no node that could serve. */
export function needsSurge(nodes: readonly NodeFacts[], node: NodeFacts, run: string, succession: Succession): boolean {
  const surge = surgeFor(node, run, succession.target);
  const mayServe = (other: NodeFacts): boolean =>
    isAtVersion(other, succession) || !isKubernetesVersion(other.kubeletVersion);
  return !surge || (surge.state !== 'requested' && !newcomersFor(nodes, node.uid, succession).some(mayServe));
}

/** Without the machines that were added for nodes that are still there, which are not the pool's own yet. */
export function withoutSpares(nodes: readonly NodeFacts[], run: string, target: string | undefined): NodeFacts[] {
  let rest = [...nodes];
  for (const node of nodes) {
    const { succession } = surgeFor(node, run, target) ?? {};
    const spare = succession && newcomersFor(rest, node.uid, succession).find((it) => isAtVersion(it, succession));
    if (spare) rest = rest.filter((other) => other !== spare);
  }
  return rest;
}
