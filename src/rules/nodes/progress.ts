import { createHash } from 'node:crypto';
import type { Amount, NodeStep } from '../../plan/model.js';
import { isLabelValue, parseSelector, type Selector } from '../../protocol/selector.js';
import type { NodesPin } from '../../protocol/steps/nodes.js';
import type { RunRef } from '../../protocol/units.js';
import type { NodeFacts } from '../health/facts.js';
import { isIgnoredNode } from '../health/workloads.js';
import type { Claim, Upgrade } from './claim-schema.js';
import { doneAnnotation, type NodeChange, recording, unclaiming, untainting } from './claim.js';
import { scatters } from './order.js';
import { imageTagOf, sucDoneLabel } from './suc.js';
import { hasReached } from './version.js';
import { isMarkedNotDue, markingUpgraded } from './when.js';

const TAG_LENGTH = 8;
const MAX_AT_ONCE = 500;

/** A node step in one run, with what the rules derive from it. */
export interface Rollout {
  ref: RunRef;
  step: NodeStep;
  version?: string;
  doneHash?: string;
  selector: Selector;
  slots: number;
  maxUnavailable: number;
  /** Within a zone, its nodes do not go by name. */
  isScattered: boolean;
  /** The run and, in a plan that follows, the round of work. A step with no version does each node once in each. */
  pass: string;
  /** The annotation by which a node shows that it has had this step. */
  mark: { key: string; value: string };
  /** The same in a later run of the same step and version, which can so finish an upgrade that this one began. */
  target: string;
  /** The step's name, and those that it had before edits. */
  names: string[];
}

export function rolloutOf(
  ref: RunRef,
  step: NodeStep,
  pin: Pick<NodesPin, 'version' | 'doneHash' | 'total' | 'formerNames' | 'round'>,
): Rollout {
  const { version, doneHash, total, round } = pin;
  const pass = `run ${ref.run}${round ? ` round ${round}` : ''}`;
  return {
    ref,
    step,
    version,
    doneHash,
    selector: parseSelector(step.nodes.selector),
    slots: Math.min(countOf(step.nodes.concurrency, total), MAX_AT_ONCE),
    maxUnavailable: countOf(step.nodes.maxUnavailable, total),
    isScattered: scatters(step.nodes, total),
    pass,
    mark: { key: doneAnnotation(ref.plan, step.name), value: doneHash ?? version ?? pass },
    target: `${step.name}@${doneHash ?? version ?? ''}`,
    names: [step.name, ...(pin.formerNames ?? [])],
  };
}

export function countOf(amount: Amount, total: number): number {
  return 'count' in amount ? amount.count : Math.max(1, Math.floor((amount.percent * total) / 100));
}

export function tagOf(uid: string): string {
  return createHash('sha256').update(uid).digest('base64url').slice(0, TAG_LENGTH);
}

export function packNodeSet(nodes: readonly NodeFacts[]): Pick<NodesPin, 'roster' | 'rosterKey' | 'total'> {
  const nodeSet = nodes
    .map((node) => node.tag)
    .sort()
    .join('');
  return {
    roster: nodeSet,
    rosterKey: createHash('sha256').update(nodeSet).digest('hex').slice(0, 16),
    total: nodes.length,
  };
}

export function unpackNodeSet(nodeSet: string): Set<string> {
  return new Set(nodeSet.match(new RegExp(`.{${TAG_LENGTH}}`, 'g')));
}

export function progressOf(rollout: Rollout, node: NodeFacts): 'pending' | 'done' | 'ignored' {
  const { ref, step, doneHash } = rollout;
  const sucLabel = step.nodes.replacesPlan && node.labels[sucDoneLabel(step.nodes.replacesPlan.name)];
  if (isIgnoredNode(step.health, node.name) || sucLabel === 'disabled') return 'ignored';
  if (node.claim?.plan === ref.plan && rollout.names.includes(node.claim.step)) return 'pending';
  return node.deleting || (doneHash !== undefined && sucLabel === doneHash) || hasHad(rollout, node)
    ? 'done'
    : 'pending';
}

function hasHad(rollout: Rollout, node: NodeFacts): boolean {
  const { step, version = '', mark } = rollout;
  if (step.nodes.when && isMarkedNotDue(rollout, node)) return true;
  // The kubelet's version overrules our annotation: a node that was rolled back is due again.
  if (step.nodes.verify === 'kubelet-version') return hasReached(node.kubeletVersion, version);
  const had = node.annotations[mark.key];
  return had === mark.value || (had !== undefined && hasReached(had, version));
}

/** The upgrade that our plan has begun on this node for this very step and version. */
export function upgradeOf({ ref, target }: Rollout, { claim }: NodeFacts): Upgrade | undefined {
  return claim?.plan === ref.plan && claim.upgrade?.target === target ? claim.upgrade : undefined;
}

/** Whether the Node shows that the upgrade took effect. An exit code counts only where nothing better was asked for. */
export function isProven(rollout: Rollout, node: NodeFacts, upgrade = upgradeOf(rollout, node)): boolean {
  const { verify } = rollout.step.nodes;
  if (verify === 'kubelet-version') return hasReached(node.kubeletVersion, rollout.version ?? '');
  if (rollout.step.nodes.upgrade.kind === 'replace') return false;
  return upgrade !== undefined && (hasRebooted(node, upgrade) || (verify === 'ready' && upgrade.ended === 'succeeded'));
}

export function hasRebooted(node: NodeFacts, upgrade: Upgrade): boolean {
  return node.bootId !== '' && node.bootId !== upgrade.bootId;
}

/** An attempt that nobody has seen end, and that is within its time, may still be at work. */
export function isUnderWay({ step }: Rollout, upgrade: Upgrade | undefined, now: number): boolean {
  return upgrade !== undefined && !upgrade.ended && now < upgrade.at + step.nodes.upgrade.timeoutMs;
}

/** All that is left to do on this node is to watch it, which disrupts nothing and so waits for neither health nor budget. */
export function needsNoDisruption(rollout: Rollout, node: NodeFacts, now: number): boolean {
  if (node.claim?.plan !== rollout.ref.plan) return false;
  const upgrade = upgradeOf(rollout, node);
  return upgrade?.verified === true || isProven(rollout, node) || isUnderWay(rollout, upgrade, now);
}

/** The node has been verified: it is marked, so that nothing upgrades it twice, and goes back into service. */
export function verifying(rollout: Rollout, node: NodeFacts, claim: Claim & { upgrade: Upgrade }): NodeChange {
  const { annotations } = recording({ ...claim, cordoned: false, upgrade: { ...claim.upgrade, verified: true } });
  return {
    annotations: { ...annotations, [rollout.mark.key]: rollout.mark.value },
    ...(claim.cordoned && { unschedulable: null }),
    ...untainting(node, rollout.ref.plan, claim),
  };
}

export function finishing(rollout: Rollout, claim: Claim, now: number): NodeChange {
  const change = unclaiming(claim);
  const upgraded = rollout.step.nodes.when && markingUpgraded(rollout, now).annotations;
  return { ...change, annotations: { ...change.annotations, ...upgraded }, labels: doneLabelsOf(rollout) };
}

function doneLabelsOf({ step, version = '', doneHash }: Rollout): Record<string, string> {
  const { doneLabels = {}, replacesPlan } = step.nodes;
  const labels = Object.entries(doneLabels).map(([key, value]): [string, string] => [
    key,
    value
      .replace(/\$\(LATEST_VERSION\)|\{\{\s*version\s*\}\}/g, imageTagOf(version))
      .replaceAll('$(LATEST_HASH)', doneHash ?? ''),
  ]);
  if (replacesPlan && doneHash) labels.push([sucDoneLabel(replacesPlan.name), doneHash]);
  return Object.fromEntries(labels);
}

/** A label that the API server would refuse only after the first node has been upgraded. */
export function invalidDoneLabel(rollout: Rollout): string | undefined {
  return Object.entries(doneLabelsOf(rollout))
    .find(([, value]) => !isLabelValue(value))
    ?.join('=');
}
