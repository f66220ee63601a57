import type { ControlPlaneStep, NodePoolStep, ProviderUpgrade, Step } from '../../plan/model.js';
import type { Output, Precheck, PrecheckRequest, StepResult, Unit, UnitOutcome } from '../units.js';

/** A step that a provider carries out, and that Tidegate gates, starts and proves. */
export type ProviderStep = ControlPlaneStep | NodePoolStep;

export function upgradeIn(step: ProviderStep): ProviderUpgrade {
  return step.kind === 'controlPlane' ? step.controlPlane : step.nodePool;
}

export interface ProviderPrecheckRequest extends PrecheckRequest<ProviderStep> {
  /** The selectors of the later steps that replace Karpenter's nodes. */
  karpenter: string[];
}

/** What a precheck hands to the unit that it lets start. */
export interface Baseline {
  /** The keys of what was unhealthy before the step's first unit, and so need not recover. */
  unhealthy: string[];
  karpenter: string[];
}

export interface ProviderPrecheck extends Precheck {
  baseline?: Baseline;
}

export interface ProviderUnit extends Unit<ProviderStep> {
  from?: string;
  baseline: Baseline;
}

export interface ProviderResult extends StepResult {
  /** What the provider still holds back on Tidegate's behalf. */
  held?: string;
}

export interface ProviderOutcome extends UnitOutcome {
  /** The provider was asked, and was not seen to end. */
  mayGoOn?: boolean;
}

/** How far an upgrade has come. */
export interface Requested {
  /** Nobody has asked the provider for it yet. */
  isDue?: boolean;
  /** The provider's id for it. */
  operation?: string;
  remark?: string;
  output?: Output;
}

export function usesKarpenter(step: Step): boolean {
  return (
    step.kind === 'nodes' && step.nodes.upgrade.kind === 'replace' && step.nodes.upgrade.remove.kind === 'karpenter'
  );
}

/** The selectors of the later steps that replace Karpenter's nodes, whose drift a move of the control plane must hold. */
export function karpenterSelectorsAfter(step: Step, steps: readonly Step[]): string[] {
  const later = step.kind === 'nodePool' ? [] : steps.slice(steps.findIndex(({ name }) => name === step.name) + 1);
  return [
    ...new Set(
      later.flatMap((other) => (other.kind === 'nodes' && usesKarpenter(other) ? [other.nodes.selector] : [])),
    ),
  ];
}

export const ONLY_START_IS_GATED =
  'only its start is gated: once the provider rolls the pool, no window or suspension stops it';

/** Whether the step names a launch template for new machines, which nodes at the version may still lack. */
export function namesTemplate(step: ProviderStep): boolean {
  const { provider } = upgradeIn(step);
  return provider.kind === 'eks' && provider.launchTemplateVersion !== undefined;
}
