import { usesKarpenter } from '../../protocol/steps/provider.js';
import { countAndName } from '../../protocol/text.js';
import type { Unit } from '../../protocol/units.js';
import { boundedRetry } from '../activity-options.js';
import { rootFailure } from '../failures.js';
import type { RunContext } from '../plan/driver.js';
import type { PlanState, StepProgress } from '../plan/state/fields.js';
import { activities } from '../unit.js';

// Karpenter's drift is held from before the control plane moves until the plan's last Karpenter step has ended.

export interface DriftState extends PlanState {
  /** Whether a NodePool may carry this plan's hold, and what was left of that at its release. */
  mayHoldDrift?: boolean;
  driftCaveat?: string;
  /** The version that a provider may still be taking the control plane to. */
  movingTo?: string;
}

const IS_HELD = "Karpenter's drift is held on";
const REMEDY = 'run the plan again, or remove the Drifted budget of 0 and the annotation tidegate/drift-held-by';

/** In a unit. Returns a note for the status. */
export async function holdDrift(unit: Unit, selectors: string[]): Promise<string[]> {
  const pools = selectors.length === 0 ? [] : await activities("Hold Karpenter's drift").holdDrift({ unit, selectors });
  return pools.length === 0 ? [] : [`${IS_HELD} ${countAndName(pools, 'NodePool')} until its nodes have been replaced`];
}

export function expectDriftHold(run: RunContext, move?: Pick<DriftState, 'movingTo'>): void {
  const state: DriftState = run.state;
  Object.assign(state, { mayHoldDrift: true }, move);
}

/** Undefined while there is nothing to release, or a step still needs the hold. */
export function releaseDrift(run: RunContext, hasRunEnded: boolean): Promise<void> | undefined {
  const state: DriftState = run.state;
  if (!state.mayHoldDrift) return undefined;
  const steps = state.steps.filter(({ name }) =>
    state.plan.steps.some((step) => step.name === name && usesKarpenter(step)),
  );
  if (!hasRunEnded && steps.some(({ ended }) => !ended)) return undefined;
  state.mayHoldDrift = undefined;
  return release(run, steps.every(isWhollyDone));
}

function isWhollyDone({ ended, skipped, ignored }: StepProgress & { ignored?: { count: number } }): boolean {
  return ended === 'Done' && skipped.count === 0 && !ignored?.count;
}

async function release(run: RunContext, isDone: boolean): Promise<void> {
  const state: DriftState = run.state;
  state.driftCaveat = await boundedRetry("Release Karpenter's drift")
    .releaseDrift({ ref: run.ref, isDone, movingTo: state.movingTo })
    .then(
      (kept) =>
        kept.length === 0
          ? undefined
          : `Karpenter's drift stays held on ${countAndName(kept, 'NodePool')}, or it would replace the nodes that are left; ${REMEDY}`,
      (error: unknown) => `Karpenter's drift may still be held (${rootFailure(error).message}); ${REMEDY}`,
    );
  run.dropNotes((note) => note.includes(`: ${IS_HELD} `));
}
