import type { OneUnitPin } from '../../../protocol/steps/one-unit.js';
import {
  type Baseline,
  karpenterSelectorsAfter,
  ONLY_START_IS_GATED,
  type ProviderPrecheck,
  type ProviderPrecheckRequest,
  type ProviderStep,
  type ProviderUnit,
} from '../../../protocol/steps/provider.js';
import { boundedRetry } from '../../activity-options.js';
import type { Candidate, StepDriver } from '../../plan/driver.js';
import { expectDriftHold } from '../drift-hold.js';
import { oneUnitDriver, type OneUnitProgress } from '../one-unit.js';

interface ProviderProgress extends OneUnitProgress<ProviderStep> {
  /** The first attempt's, so that a retry does not excuse what that attempt broke. */
  baseline?: Baseline;
}

/** A `controlPlane` or `nodePool` step. */
export const providerDriver: StepDriver<ProviderStep, ProviderProgress> = {
  ...oneUnitDriver,

  subject: (step) => (step.kind === 'nodePool' ? step.nodePool.selector : 'control-plane'),

  pin({ ref, state }, _progress, step): Promise<OneUnitPin> {
    const karpenter = karpenterSelectorsAfter(step, state.plan.steps);
    return boundedRetry(`Preflight ${step.name}`).pinProviderStep({ ref, step, karpenter });
  },

  precheck({ state }, { pin }, base) {
    const request: ProviderPrecheckRequest = {
      ...base,
      karpenter: karpenterSelectorsAfter(base.step, state.plan.steps),
    };
    return pin?.isDue
      ? { request, send: (activities, sent: ProviderPrecheckRequest) => activities.precheckProvider(sent) }
      : undefined;
  },

  candidates: ({ baseline }: ProviderPrecheck, { next }) => (baseline && next ? [{ unit: next, data: baseline }] : []),

  startUnit(progress, _unit, base, { data }: Candidate & { data: Baseline }) {
    const { ref, step } = base;
    progress.baseline = { ...data, unhealthy: progress.baseline?.unhealthy ?? data.unhealthy };
    const input: ProviderUnit = { ...base, from: progress.pin?.from, baseline: progress.baseline };
    if (step.kind === 'controlPlane')
      return {
        workflowType: 'upgradeByProvider',
        workflowId: `control-plane/${ref.cluster}`,
        title: 'the control plane',
        input,
      };
    const { selector } = step.nodePool;
    return {
      workflowType: 'upgradeByProvider',
      workflowId: `pool/${ref.cluster}/${selector.slice(0, 150)}`,
      title: `pool ${selector}`,
      input,
    };
  },

  onUnitEnded(run, progress, unit, outcome): undefined {
    if (progress.baseline?.karpenter.length) expectDriftHold(run);
    if (outcome.result === 'done') progress.baseline = undefined;
    if (outcome.result === 'done') run.dropNotes((note) => note === `${progress.name}: ${ONLY_START_IS_GATED}`);
    oneUnitDriver.onUnitEnded(run, progress, unit, outcome);
  },
};
