import { createHash } from 'node:crypto';
import type { NodeFacts, Taint } from '../health/facts.js';
import { type Claim, claimSchema, type Upgrade } from './claim-schema.js';

export const CLAIM_ANNOTATION = 'tidegate/claim';
const DONE_PREFIX = 'done.tidegate/';
export const ABSENT_PREFIX = 'absent.tidegate/';
export const WHEN_PREFIX = 'when.tidegate/';
export const REPLACE_PREFIX = 'replace.tidegate/';
const PENDING_PREFIX = 'pending.tidegate/';
export const CORDON: Taint = { key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' };
/** They keep Cluster Autoscaler and Karpenter from removing a node that we have just emptied. */
const SCALE_DOWN_ANNOTATIONS = ['cluster-autoscaler.kubernetes.io/scale-down-disabled', 'karpenter.sh/do-not-disrupt'];

/** A JSON merge patch of a Node, in which null removes. */
export interface NodeChange {
  annotations?: Record<string, string | null>;
  labels?: Record<string, string | null>;
  unschedulable?: true | null;
  taints?: Taint[];
}

const UNREADABLE: Claim = { plan: '(unreadable)', step: '', run: '', ticket: '', shields: {}, hosted: [] };

/** Parses a claim. One that cannot be parsed still counts as someone else's. */
export function parseClaim(text: string): Claim {
  try {
    return claimSchema.parse(JSON.parse(text));
  } catch {
    return UNREADABLE;
  }
}

export function isOurAnnotation(key: string): boolean {
  return (
    key === CLAIM_ANNOTATION ||
    [DONE_PREFIX, ABSENT_PREFIX, WHEN_PREFIX, REPLACE_PREFIX].some((prefix) => key.startsWith(prefix)) ||
    SCALE_DOWN_ANNOTATIONS.includes(key)
  );
}

export function doneAnnotation(plan: string, step: string): string {
  return DONE_PREFIX + keyName(plan, step);
}

export function pendingTaint(plan: string): Taint {
  return { key: PENDING_PREFIX + keyName(plan), effect: 'PreferNoSchedule' };
}

/** Readable where the names allow it, and made unique by a hash where they do not. */
export function keyName(...names: string[]): string {
  const plain = names.join('.');
  if (plain.length <= 63 && names.every((name) => /^[a-z\d]([-\w]*[a-z\d])?$/i.test(name))) return plain;
  const hash = createHash('sha256').update(JSON.stringify(names)).digest('hex').slice(0, 10);
  return `${plain.replace(/[^-\w.]/g, '.').slice(0, 52)}-${hash}`.replace(/^[-_.]+/, '');
}

export function isInFlight({ claim }: NodeFacts): boolean {
  return claim !== undefined && !claim.halted;
}

export function isUnverified(claim: Claim | undefined): boolean {
  return claim?.upgrade !== undefined && !claim.upgrade.verified;
}

export function clearingCommand({ name, claim, absent }: NodeFacts): string {
  if (absent) return `kubectl annotate node ${absent.recordedOn} ${ABSENT_PREFIX}${keyName(name)}-`;
  const scaleDownAnnotations = Object.entries(claim?.shields ?? {}).filter(([key]) =>
    SCALE_DOWN_ANNOTATIONS.includes(key),
  );
  const undone = scaleDownAnnotations.map(([key, value]) =>
    value === 'false' ? ` --overwrite ${key}=false` : ` ${key}-`,
  );
  const unmark = `kubectl annotate node ${name} ${CLAIM_ANNOTATION}-${undone.join('')}`;
  return claim?.cordoned ? `kubectl uncordon ${name} && ${unmark}` : unmark;
}

export function recording(claim: Claim): NodeChange {
  return { annotations: { [CLAIM_ANNOTATION]: JSON.stringify(claim) } };
}

/** The patch that claims a node, or takes over our plan's earlier claim with its cordon and progress. */
export function claiming(node: NodeFacts, holder: Omit<Claim, 'shields'>): NodeChange & { claim: Claim } {
  const missing = SCALE_DOWN_ANNOTATIONS.filter((key) => node.annotations[key] !== 'true');
  const scaleDownAnnotations = Object.fromEntries(missing.map((key) => [key, node.annotations[key] ?? null]));
  const claim = {
    ...node.claim,
    turn: undefined,
    halted: undefined,
    ...holder,
    shields: { ...scaleDownAnnotations, ...node.claim?.shields },
  };
  const raised = Object.fromEntries(missing.map((key) => [key, 'true']));
  return { annotations: { ...raised, ...recording(claim).annotations }, claim };
}

/** The patch that cordons a node. A cordon that was there before is not recorded as ours. */
export function cordoning(node: NodeFacts, claim: Claim, wanted: boolean): NodeChange {
  const isNew = wanted && !node.cordoned;
  const change = recording({ ...claim, turn: Number(node.resourceVersion), cordoned: claim.cordoned || isNew });
  return isNew ? { ...change, unschedulable: true } : change;
}

/** Undefined if the unit has an upgrade marked already: Temporal can run an activity while it thinks an earlier try dead. */
export function beginning(claim: Claim, attempt: Upgrade): NodeChange | undefined {
  if (claim.upgrade?.ticket === attempt.ticket && !claim.upgrade.ended) return undefined;
  return recording({ ...claim, upgrade: { ...attempt, again: isUnverified(claim) || undefined } });
}

/** Takes back the mark that was made at that time, and never a later try's. */
export function retracting(claim: Claim, at: number | undefined): NodeChange | undefined {
  const { upgrade } = claim;
  if (!upgrade || upgrade.at !== at) return undefined;
  return recording({ ...claim, upgrade: upgrade.again ? { ...upgrade, ended: 'failed' } : undefined });
}

/** Undoes what the claim did, and nothing else. */
export function unclaiming(claim: Claim): NodeChange {
  return {
    annotations: { ...allowingScaleDown(claim).annotations, [CLAIM_ANNOTATION]: null },
    ...(claim.cordoned && { unschedulable: null }),
  };
}

/** Gives the scale-down annotations the values that they had before the claim. */
export function allowingScaleDown({ shields }: Claim): NodeChange {
  return {
    annotations: Object.fromEntries(Object.entries(shields).filter(([key]) => SCALE_DOWN_ANNOTATIONS.includes(key))),
  };
}

export function tainting(node: NodeFacts, plan: string, on: boolean): NodeChange | undefined {
  const taint = pendingTaint(plan);
  const others = node.taints.filter(({ key }) => key !== taint.key);
  const isOn = others.length < node.taints.length;
  return isOn === on ? undefined : { taints: on ? [...others, taint] : others };
}

/**
 * Removes our taint from a node that goes back into service, and with it the taint that mirrors our cordon. The node
 * controller would remove that one too, but on a busy cluster only after the next drain has sent its pods elsewhere.
 */
export function untainting(node: NodeFacts, plan: string, { cordoned }: Claim): NodeChange | undefined {
  const { taints } = tainting(node, plan, false) ?? {};
  return taints && { taints: taints.filter(({ key }) => !cordoned || key !== CORDON.key) };
}
