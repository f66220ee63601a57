import type { Step } from '../../../plan/model.js';
import { formatDuration } from '../../../protocol/duration.js';
import { type GateFacts, SOAK_REPORTS_MS } from '../../../protocol/gate.js';
import type { Precheck } from '../../../protocol/units.js';
import { overridesFor } from '../controls/overrides.js';
import { stepOf } from '../state/derived.js';
import type { SoakFields, StepProgress } from '../state/fields.js';
import type { PlanStore } from '../state/store.js';

// A soak is a reason at the gate. It lasts until a step's prechecks have been clear for `soakMs` without a break.

/** Starts a step's soak, or breaks it, on the result of a precheck. */
export function trackSoak(run: PlanStore, progress: StepProgress & SoakFields, step: Step, precheck: Precheck): void {
  if (soakMsOf(run, step) === undefined) return;
  const now = Date.now();
  const soak = progress.soak ?? { began: now, watchedAt: now, breaks: 0 };
  const waived = overridesFor(run.state, progress).flatMap(({ keys }) => keys);
  const obstacle = precheck.obstacles.find(({ key }) => !waived.includes(key));
  const unwatchedMs = now - soak.watchedAt;
  const cause =
    unwatchedMs > 2 * SOAK_REPORTS_MS ? `health was not watched for ${formatDuration(unwatchedMs)}` : obstacle?.message;
  const isBroken = soak.since !== undefined && cause !== undefined;
  if (isBroken) run.record({ event: 'soak-broken', step: step.name, detail: `the soak starts again: ${cause}` });
  const since = obstacle ? undefined : isBroken ? now : (soak.since ?? now);
  progress.soak = { ...soak, watchedAt: now, since, breaks: soak.breaks + Number(isBroken) };
}

/** Once the step's unit is done, or an edit has put other work before it, which the soak is then about. */
export function resetSoak(progress: SoakFields): void {
  if (progress.soak) progress.soak = undefined;
}

export function soakFacts(run: PlanStore, { soak }: StepProgress, step: Step): GateFacts['soak'] {
  const [since, ms] = [soak?.since, soakMsOf(run, step)];
  if (since === undefined || ms === undefined) return undefined;
  return { step: step.name, since: new Date(since).toISOString(), until: new Date(since + ms).toISOString() };
}

/** For how long a soak that keeps breaking has gone past twice its length. Negative until then. */
export function soakOverrun(run: PlanStore, { soak }: StepProgress, step: Step): { ms: number; detail: string }[] {
  const ms = soakMsOf(run, step);
  if (!soak?.breaks || ms === undefined || (soak.since !== undefined && soak.since + ms <= Date.now())) return [];
  return [{ ms: Date.now() - soak.began - 2 * ms, detail: `its soak keeps starting again (${soak.breaks} so far)` }];
}

/** The time that the plan's soaks still need, in which no window has to be open. */
export function soakLeftMs(run: PlanStore): number {
  const left = run.state.steps.map((progress) => {
    const step = progress.ended ? undefined : stepOf(run.state, progress);
    return Math.max(0, ((step && soakMsOf(run, step)) ?? 0) - (Date.now() - (progress.soak?.since ?? Date.now())));
  });
  return left.reduce((sum, ms) => sum + ms, 0);
}

export function soakMsOf(run: PlanStore, step: Step): number | undefined {
  return run.driverOf(step).soakMs?.(step);
}
