import type { FoundReason, Verdict } from '../../../protocol/gate.js';
import { type Obstacle, type Reason, REASON_KINDS } from '../../../protocol/reasons.js';
import { describeReason } from '../../../protocol/status.js';
import type { PlanState, ReasonFields, StepProgress } from './fields.js';
import type { PlanStore } from './store.js';

/** A step, or a plan that follows. */
type Holder = Pick<ReasonFields, 'reasons'>;

/** Makes a verdict the step's reasons, and records a new failure, or a change in the kinds of reason. */
export function applyVerdict(run: PlanStore, progress: StepProgress & ReasonFields, verdict: Verdict): void {
  const earlier = progress.reasons;
  setReasons(progress, verdict.reasons);
  const isNew = ({ kind, key }: Reason): boolean => kind === 'failure' && !earlier.some((old) => old.key === key);
  for (const failure of progress.reasons.filter(isNew)) {
    run.record({ event: 'halted', step: failure.step, unit: failure.unit, detail: failure.message ?? '' });
    if (run.state.following) run.changed();
  }
  const kinds = [...new Set(progress.reasons.map(({ kind }) => kind))];
  if (kinds.join() === (progress.auditedKinds ?? '')) return;
  progress.auditedKinds = kinds.join();
  const detail = progress.reasons.slice(0, 3).map(describeReason).join('; ') || 'the gate is open';
  run.record({ event: 'waiting', step: progress.name, kinds, detail });
}

export function setReasons(holder: Holder, found: readonly FoundReason[]): void {
  holder.reasons = withSince(found, holder.reasons);
}

export function dropReasons(holder: Holder, isCleared: (reason: Reason) => boolean): void {
  holder.reasons = holder.reasons.filter((reason) => !isCleared(reason));
}

export function setObstacles(progress: ReasonFields, obstacles: readonly Obstacle[]): void {
  progress.obstacles = obstacles;
}

/** For a step that has ended or is aborted. */
export function resetReasons(progress: ReasonFields): void {
  progress.reasons = [];
  progress.obstacles = [];
  progress.auditedKinds = undefined;
}

/** Dates new reasons now. One that stood before keeps its `since`. */
export function withSince(found: readonly FoundReason[], earlier: readonly Reason[]): Reason[] {
  const now = new Date().toISOString();
  return found.map((reason) => ({
    ...reason,
    since: reason.since ?? earlier.find(({ key }) => key === reason.key)?.since ?? now,
  }));
}

/** The gate's reasons, and those of units under way, each once. */
export function standingReasons({ steps, following }: PlanState): Reason[] {
  const all = steps.flatMap(({ reasons, active }) => [...active.flatMap((unit) => unit.reasons), ...reasons]);
  all.push(...(following?.reasons ?? []));
  const byKey = new Map<string, Reason>();
  for (const reason of all) if (!byKey.has(reason.key)) byKey.set(reason.key, reason);
  return [...byKey.values()].sort((a, b) => REASON_KINDS.indexOf(a.kind) - REASON_KINDS.indexOf(b.kind));
}
