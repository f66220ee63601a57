import type { OneUnitPin } from '../../../protocol/steps/one-unit.js';
import {
  type Baseline,
  karpenterSelectorsAfter,
  ONLY_START_IS_GATED,
  type ProviderOutcome,
  type ProviderPrecheck,
  type ProviderPrecheckRequest,
  type ProviderResult,
  type ProviderStep,
  type ProviderUnit,
  upgradeIn,
} from '../../../protocol/steps/provider.js';
import { boundedRetry } from '../../activity-options.js';
import type { Candidate, ChildWorkflow, StepDriver } from '../../plan/driver.js';
import type { PlanState } from '../../plan/state/fields.js';
import { expectDriftHold } from '../drift-hold.js';
import { oneUnitDriver, type OneUnitProgress } from '../one-unit.js';

interface ProviderProgress extends OneUnitProgress<ProviderStep> {
  readonly result?: ProviderResult;
  /** The first attempt's, so that a retry does not excuse what that attempt broke. */
  baseline?: Baseline;
}

/** A `controlPlane` or `nodePool` step. */
const providerDriver: StepDriver<ProviderStep, ProviderProgress> = {
  ...oneUnitDriver,

  subject: (step) => (step.kind === 'nodePool' ? step.nodePool.selector : 'control-plane'),

  pin({ ref, state }, { failedUnit }, step): Promise<OneUnitPin> {
    const karpenter = karpenterSelectorsAfter(step, state.plan.steps);
    return boundedRetry(`Preflight ${step.name}`).pinProviderStep({
      ref,
      step,
      karpenter,
      isRetry: failedUnit !== undefined,
    });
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
    const ifLost: Partial<ProviderOutcome> = { mayGoOn: true };
    return { workflowType: 'upgradeByProvider', ...identityOf(step, ref.cluster), input, ifLost };
  },

  onUnitEnded(run, progress, unit, outcome: ProviderOutcome): undefined {
    const { baseline, pin, name } = progress;
    if (baseline?.karpenter.length) expectDriftHold(run, { movingTo: outcome.mayGoOn ? pin?.version : undefined });
    oneUnitDriver.onUnitEnded(run, progress, unit, outcome);
    if (outcome.result !== 'done') return;
    progress.baseline = undefined;
    run.dropNotes((note) => note === `${name}: ${ONLY_START_IS_GATED}`);
  },

  takeOver(successor, removed) {
    oneUnitDriver.takeOver(successor, removed);
    successor.baseline ??= removed.baseline;
  },
};

export const nodePoolDriver = providerDriver;

/** Remarks belong to the run, so only one of the two kinds makes them. */
export const controlPlaneDriver: typeof providerDriver = { ...providerDriver, remarks: heldByProvider };

/** What a provider held back when a step last looked. It is a note until the run ends, and then a caveat. */
function heldByProvider({ steps, endedAt }: PlanState): { notes: string[]; caveats: string[] } {
  const latest = (steps as readonly ProviderProgress[]).findLast(
    ({ pinned, result }) =>
      result &&
      (pinned?.kind === 'controlPlane' || pinned?.kind === 'nodePool') &&
      upgradeIn(pinned).provider.kind === 'clusterApi',
  );
  const held = [latest?.result?.held ?? []].flat();
  return endedAt === undefined ? { notes: held, caveats: [] } : { notes: [], caveats: held };
}

function identityOf(step: ProviderStep, cluster: string): Pick<ChildWorkflow, 'workflowId' | 'title'> {
  if (step.kind === 'controlPlane') return { workflowId: `control-plane/${cluster}`, title: 'the control plane' };
  const { selector } = step.nodePool;
  return { workflowId: `pool/${cluster}/${selector.slice(0, 150)}`, title: `pool ${selector}` };
}
