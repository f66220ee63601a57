import { z } from 'zod';
import { matchesSelector, parseSelector } from '../../plan/selector.js';
import { few } from '../../protocol/text.js';
import type { ClusterView, NodeFacts } from '../health/facts.js';
import { type Succession, successionSchema } from './claim-schema.js';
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
  state: z.enum(['requested', 'joined', 'failed']),
  succession: successionSchema,
});

export type Surge = z.infer<typeof surgeSchema>;

/**
 * What will count as new for this node. Units that overlap cannot tell their machines apart, so they share the earliest
 * start, and any of those machines serves any of them.
 */
export function successionFor(view: ClusterView, { ref, step, version }: Rollout, node: NodeFacts): Succession {
  const { selector, verify } = step.nodes;
  const wanted = {
    selector,
    version: verify === 'kubelet-version' ? version : undefined,
    isControlPlane: isControlPlane(node),
  };
  const isAlike = (other: Succession | undefined): other is Succession =>
    other?.selector === selector && other.version === wanted.version;
  const overlapping = view
    .unavailableNodes()
    .flatMap(({ claim }) =>
      claim?.plan === ref.plan && claim.step === step.name && !claim.halted ? [claim.succession] : [],
    );
  const [earliest] = [surgeOn(node)?.succession, ...overlapping]
    .filter(isAlike)
    .sort((a, b) => a.after - b.after || a.known.length - b.known.length);
  if (earliest) return { ...wanted, after: earliest.after, known: earliest.known };
  const after = view.nodes().reduce((latest, { createdAt = 0 }) => Math.max(latest, createdAt), 0);
  return { ...wanted, after, known: view.nodes().flatMap(({ createdAt, tag }) => (createdAt === after ? [tag] : [])) };
}

/** The nodes that have joined since, and stand for no other node. One that is marked for this one comes first, then the oldest. */
export function newcomersFor(nodes: readonly NodeFacts[], uid: string, succession: Succession): NodeFacts[] {
  const { after, known } = succession;
  const selector = parseSelector(succession.selector);
  const isFree = (node: NodeFacts): number => Number(node.annotations[REPLACES] === undefined);
  return nodes
    .filter(({ createdAt = 0, tag }) => createdAt > after || (createdAt === after && !known.includes(tag)))
    .filter((node) => node.uid !== uid && !node.deleting && (node.annotations[REPLACES] ?? uid) === uid)
    .filter((node) => matchesSelector(selector, node.labels) && isControlPlane(node) === succession.isControlPlane)
    .sort((a, b) => isFree(a) - isFree(b) || (a.createdAt ?? 0) - (b.createdAt ?? 0) || a.name.localeCompare(b.name));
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

export function isSuccessorOf(node: NodeFacts | undefined, uid: string): node is NodeFacts {
  return node?.annotations[REPLACES] === uid;
}

export function surgeOn({ annotations }: NodeFacts): Surge | undefined {
  try {
    return surgeSchema.parse(JSON.parse(annotations[SURGE] ?? ''));
  } catch {
    return undefined;
  }
}

export function recordingSurge(surge: Surge | undefined): NodeChange {
  return { annotations: { [SURGE]: surge ? JSON.stringify(surge) : null } };
}

/** A machine is asked for again only once the last request is known to be over, and has left no node that could serve. */
export function needsSurge(nodes: readonly NodeFacts[], node: NodeFacts, succession: Succession): boolean {
  const surge = surgeOn(node);
  if (!surge || surge.succession.version !== succession.version) return true;
  const mayServe = (other: NodeFacts): boolean =>
    isAtVersion(other, succession) || !isKubernetesVersion(other.kubeletVersion);
  return surge.state !== 'requested' && !newcomersFor(nodes, node.uid, succession).some(mayServe);
}

/** Without the machines that an earlier run added for nodes that are still there, which are not the pool's own yet. */
export function withoutSpares(nodes: readonly NodeFacts[]): NodeFacts[] {
  let rest = [...nodes];
  for (const node of nodes) {
    const { succession } = surgeOn(node) ?? {};
    const spare = succession && newcomersFor(rest, node.uid, succession).find((it) => isAtVersion(it, succession));
    if (spare) rest = rest.filter((other) => other !== spare);
  }
  return rest;
}
