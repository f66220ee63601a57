import type { RunRef } from '../../protocol/units.js';
import type { NodeFacts } from '../health/facts.js';
import { keyName, type NodeChange, WHEN_PREFIX } from './claim.js';

// The annotation by which a Node remembers what became of a step's `when`.

/** How long a node that its upgrade has left due is not upgraded again. */
const HOLD_MS = 86_400_000;

interface Subject {
  ref: RunRef;
  step: { name: string };
  /** The run and, in a plan that follows, the round of work. */
  pass: string;
  version?: string;
}

export function whenKey({ ref, step }: Pick<Subject, 'ref' | 'step'>): string {
  return WHEN_PREFIX + keyName(ref.plan, step.name);
}

/** For a node that was due when the step began, and is not at its turn. */
export function markingNotDue(subject: Subject): NodeChange {
  return { annotations: { [whenKey(subject)]: notDueMark(subject) } };
}

export function isMarkedNotDue(subject: Subject, node: NodeFacts): boolean {
  return node.annotations[whenKey(subject)] === notDueMark(subject);
}

/**
 * It stays until `when` has once said that the node is not due, so that a wrong `when` causes no reboot loop. A step with a
 * version needs none: it does each node once for each version.
 */
export function markingUpgraded(subject: Subject, now: number): NodeChange {
  if (subject.version !== undefined) return { annotations: { [whenKey(subject)]: null } };
  return { annotations: { [whenKey(subject)]: upgradedPrefix(subject) + new Date(now).toISOString() } };
}

/** Until when a node is not upgraded again if it says that it is due. */
export function heldUntil(subject: Subject, node: NodeFacts, now: number): number | undefined {
  const [mark = '', prefix] = [node.annotations[whenKey(subject)], upgradedPrefix(subject)];
  const until = mark.startsWith(prefix) ? Date.parse(mark.slice(prefix.length)) + HOLD_MS : now;
  return until > now ? until : undefined;
}

function notDueMark({ pass, version }: Subject): string {
  return `not due${version === undefined ? '' : ` for ${version}`} in ${pass}`;
}

function upgradedPrefix({ ref }: Subject): string {
  return `upgraded in run ${ref.run} at `;
}
