import { type ClusterView, type PodFacts, titleOf } from '../health/facts.js';
import { ownersOf } from '../health/owners.js';
import { availabilityOf, listEntryOf, workloadOf } from '../health/workloads.js';
import { isInFlight } from '../nodes/claim.js';
import { usesKarpenter } from '../../protocol/steps/provider.js';
import { countAndName, few } from '../../protocol/text.js';
import { budgetsConsulted, budgetTitle } from './budgets.js';
import { type DrainSubject, implicitBudgetOf } from './implicit-budget.js';
import { isEligible, type Misfit, misfitsIn } from './placement.js';

// A drain that waits for a replacement which only its own cordoned node could take.

/** What lets only some of a node's pods be away at once: a PodDisruptionBudget, or the implicit one. */
interface Limit {
  id: string;
  subject: string;
  /** How many may be away at once, and the same in words. */
  most: number;
  rule: string;
  remedy: string;
  /** An operator may react to the cordon or to an eviction, so the drain is worth trying. */
  isManaged: boolean;
  /** All the pods that count towards it. */
  siblings: () => PodFacts[];
}

export interface Deadlocks {
  /** Why the node must not be drained, with the way on. */
  refusal?: string;
  /** Deadlocks that an operator or an autoscaler may resolve. */
  risks: string[];
  /** By UID: the pods to evict last, since their siblings could not follow them. */
  unmovable: Set<string>;
}

export function foreseeDeadlocks(
  view: ClusterView,
  leaving: readonly PodFacts[],
  subject: DrainSubject,
  nodesExamined: number,
): Deadlocks {
  const found: Deadlocks = { risks: [], unmovable: new Set() };
  const certain: string[] = [];
  for (const { limit, pods } of byLimit(view, leaving, subject)) {
    const misfits = pods.length > limit.most ? misfitsIn(view, subject, pods, nodesExamined) : [];
    for (const { pod } of misfits) found.unmovable.add(pod.uid);
    if (misfits.length <= limit.most) continue;
    const isCertain = !limit.isManaged && misfits.filter((each) => each.isCertain).length > limit.most;
    (isCertain ? certain : found.risks).push(describe(limit, misfits));
  }
  if (certain.length > 0) found.refusal = `Node ${subject.node.name} cannot be drained: ${few(certain, '; ')}.`;
  return found;
}

export interface ObservedDeadlock {
  message: string;
  /** It is between drains that run at once, and ours began later. */
  mustYield: boolean;
}

/**
 * A deadlock that was not foreseen: the scheduler finds no node for a replacement that a `held` pod waits for, and none is
 * about to come back or be added.
 */
export function observeDeadlock(
  view: ClusterView,
  held: readonly PodFacts[],
  subject: DrainSubject,
): ObservedDeadlock | undefined {
  const { node } = subject;
  if (node.isCloudMachine || usesKarpenter(subject.step)) return undefined;
  for (const { limit, pods } of byLimit(view, held, subject)) {
    const waiting = limit.isManaged ? [] : limit.siblings().filter((pod) => !pod.ready && pod.deletedAt === undefined);
    const [first] = waiting;
    if (!first || !waiting.every((pod) => pod.isBlockedByCordon)) continue;
    const wait = `${limit.subject}: ${namesOf(pods)} cannot go until ${first.name} is Ready, which cannot be scheduled`;
    const others = view
      .unavailableNodes()
      .filter((other) => other.name !== node.name && isInFlight(other) && (other.cordoned || !other.ready))
      .filter((other) => waiting.some((pod) => isEligible(view, pod, other)));
    if (others.length === 0) {
      return { message: `${wait} while the node is cordoned (${first.trouble}); ${limit.remedy}`, mustYield: false };
    }
    const earlier = others.find(({ claim }) => (claim?.turn ?? Infinity) < (node.claim?.turn ?? 0));
    if (!earlier || others.some(({ claim }) => claim?.upgrade)) return undefined;
    return { message: `${wait} while ${earlier.name} is drained too; it will go alone`, mustYield: true };
  }
  return undefined;
}

function describe({ subject, rule, remedy }: Limit, misfits: Misfit[]): string {
  const names = misfits.map(({ pod }) => pod.name);
  const stuck = `would fit nowhere else (${misfits[0]?.pod.name}: ${misfits[0]?.cause}) and stay Pending behind the cordon`;
  return `${countAndName(names, 'pod')} of ${subject} ${stuck}, but ${rule}; ${remedy}`;
}

function namesOf(pods: PodFacts[]): string {
  return few(pods.map(({ name }) => name).sort(), ', ');
}

function byLimit(
  view: ClusterView,
  pods: readonly PodFacts[],
  subject: DrainSubject,
): { limit: Limit; pods: PodFacts[] }[] {
  const groups = new Map<string, { limit: Limit; pods: PodFacts[] }>();
  for (const pod of pods.filter(({ ready }) => ready)) {
    const limit = explicitLimit(view, pod, subject) ?? implicitLimit(view, pod, subject);
    if (limit) groups.set(limit.id, { limit, pods: [...(groups.get(limit.id)?.pods ?? []), pod] });
  }
  return [...groups.values()];
}

/** A budget that allows no disruption at all holds its pods whether or not their replacements fit. */
function explicitLimit(view: ClusterView, pod: PodFacts, { step }: DrainSubject): Limit | undefined {
  const [budget, another] = budgetsConsulted(view, pod, step.nodes.drain);
  const workload = workloadOf(view, pod);
  const most = budget && !another ? budget.expected - budget.desiredHealthy : 0;
  if (!budget || !workload || most < 1) return undefined;
  return {
    id: budgetTitle(budget),
    subject: titleOf(workload.key),
    most,
    rule: `${budgetTitle(budget)} lets only ${most} be unavailable`,
    remedy: `move one, widen ${budgetTitle(budget)}, or set drain.disableEviction to take them together`,
    isManaged: budget.isManaged === true || workload.foreignApi !== undefined || ownersOf(view, workload).length > 0,
    siblings: () => availabilityOf(view, step.health, workload).pods.flat(),
  };
}

function implicitLimit(view: ClusterView, pod: PodFacts, subject: DrainSubject): Limit | undefined {
  const budget = implicitBudgetOf(view, pod, subject);
  if (!budget) return undefined;
  const { id, key, isStateful, ready, pods } = budget;
  return {
    id,
    subject: titleOf(key),
    most: isStateful ? 1 : Math.max(1, ready - 1),
    rule: isStateful ? 'its members go one at a time' : 'it must keep a Ready pod',
    remedy: `move one, or add ${listEntryOf(key)} to drain.evictTogether to take them together`,
    isManaged: false,
    siblings: () => pods.flat(),
  };
}
