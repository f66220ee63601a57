import { OVERRIDABLE_IN_UNIT, withRemedy } from '../../../protocol/reasons.js';
import type { UnitReport } from '../../../protocol/units.js';
import { isForeignHold } from '../gate/stalls.js';
import type { ActiveUnit, ReportFields } from '../state/fields.js';
import { withSince } from '../state/reasons.js';
import type { PlanStore } from '../state/store.js';

/** Applies what a unit's activity reports, unless a later report has overtaken it. */
export function applyReport(run: PlanStore, payload: unknown): void {
  const { state } = run;
  const { ticket: attemptId, stage, obstacles, at } = (payload ?? {}) as Partial<UnitReport>;
  const unit: (ActiveUnit & ReportFields) | undefined = state.steps
    .flatMap(({ active }) => active)
    .find((other) => other.ticket === attemptId);
  if (!unit || !stage || !Array.isArray(obstacles) || at === undefined || at <= unit.reportedAt) return;
  unit.reportedAt = at;
  if (stage !== unit.stage) {
    const changedAt = Math.min(Date.now(), Math.max(at, unit.stageSince));
    unit.stages = stagesUntil(unit, changedAt);
    unit.stage = stage;
    unit.stageSince = changedAt;
  }
  const found = obstacles.map((obstacle) => {
    const reason = { ...obstacle, unit: unit.unit };
    return obstacle.kind === OVERRIDABLE_IN_UNIT ? withRemedy(reason, state.plan.name) : reason;
  });
  const wasHeld = unit.reasons.some(isForeignHold);
  unit.reasons = withSince(found, unit.reasons);
  // Such a wait has no deadline, so the step must time it.
  if (state.isPatched && wasHeld !== unit.reasons.some(isForeignHold)) run.changed();
}

/** A unit's milliseconds by stage, with its current stage counted up to `end`. */
export function stagesUntil({ stages, stage, stageSince }: ActiveUnit, end: number): ActiveUnit['stages'] {
  return { ...stages, [stage]: (stages[stage] ?? 0) + end - stageSince };
}
