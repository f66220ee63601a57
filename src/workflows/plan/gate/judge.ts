import { proxyLocalActivities } from '@temporalio/workflow';
import type { Activities } from '../../../activities/index.js';
import type { Step } from '../../../plan/model.js';
import type { FoundReason, GateFacts, Permit, Verdict } from '../../../protocol/gate.js';
import { MAX_OBSTACLES, type Reason } from '../../../protocol/reasons.js';
import { describeReason } from '../../../protocol/status.js';
import { inForce, namesStep, type Suspension } from '../../../protocol/suspensions.js';
import { local } from '../../activity-options.js';
import type { WakeUp } from '../../updatable-timer.js';
import { hasSameTarget } from '../controls/edits.js';
import { workLeftMs } from '../status/estimate.js';
import type { PlanRun } from '../run.js';
import { failureKey, haltingFailures, stepOf, unitsToCome } from '../state/derived.js';
import type { Failure, Following, Override, PlanState, StepProgress } from '../state/fields.js';

const MAX_GLOBAL_SUSPENSION_RECHECK_MS = 600_000;

const activities = proxyLocalActivities<Activities>(local('Judge the gate'));

/** Has the gate judged for a step's next unit. Rules run in an activity, so that history records the verdict. */
export async function judgeGate(run: PlanRun, progress: StepProgress, step: Step): Promise<Verdict> {
  const { state } = run;
  dropLapsed(run);
  const hasMore = unitsToCome(progress) !== 0;
  const facts: GateFacts = {
    ...timeFacts(state, step),
    moment: 'start',
    waived: overridesFor(state, progress).flatMap(({ keys }) => keys),
    approval: hasMore ? wantedApproval(progress, step) : undefined,
    delay: hasMore ? state.delay : undefined,
    failures: failureReasons(state, progress),
    obstacles: [...(progress.setback?.lock ? [progress.setback.lock] : []), ...progress.obstacles],
  };
  return judge(run, facts);
}

/** For a plan that follows and has nothing due: only a suspension is then worth showing. */
export async function judgeIdleGate(run: PlanRun, following: Following): Promise<void> {
  const { state } = run;
  dropLapsed(run);
  const suspensions = state.suspensions.filter(({ step }) => step === undefined);
  const schedule = { windowSets: [], freezes: [] };
  const { reasons } = await judge(run, { plan: state.plan.name, schedule, suspensions, moment: 'start', waived: [] });
  following.reasons = withSince(reasons, following.reasons);
}

async function judge(run: PlanRun, facts: GateFacts): Promise<Verdict> {
  const { state } = run;
  const known = { suspensions: state.allPlansSuspensions.map(({ id }) => id), runId: run.knownRunId };
  const judged = await activities.judgeGate({ facts, now: Date.now(), workLeftMs: workLeftMs(state), known });
  state.allPlansSuspensions = judged.allPlansSuspensions ?? state.allPlansSuspensions;
  if (judged.resumes?.length) state.allPlansResumes = judged.resumes;
  if (judged.skipsBeforeReset?.length) state.skipsToRedo = judged.skipsBeforeReset;
  run.knownRunId = judged.runId ?? run.knownRunId;
  state.searchable = judged.searchable ?? state.searchable;
  state.estimatedFinish = judged.estimatedFinish;
  return judged.verdict;
}

function timeFacts(state: PlanState, step: Step): Pick<GateFacts, 'plan' | 'schedule' | 'suspensions'> {
  // If an edit has renamed the step that a suspension named, it holds them all rather than none.
  const holds = ({ step: named }: Suspension): boolean =>
    named === undefined || namesStep(named, step.name) || !state.plan.steps.some(({ name }) => namesStep(named, name));
  return { plan: state.plan.name, schedule: step.schedule, suspensions: state.suspensions.filter(holds) };
}

/** The overrides that the step's next unit may use. */
export function overridesFor({ overrides }: PlanState, { name, next }: StepProgress): Override[] {
  return overrides.filter(({ step = name, unit = next }) => namesStep(step, name) && unit === next);
}

export function approvalOf(
  { approvals }: StepProgress,
  step: Step,
  unit: string | undefined,
): { by: string } | undefined {
  return approvals.find(({ subject }) => subject === (step.approval === 'once' ? step.name : unit));
}

function wantedApproval(progress: StepProgress, step: Step): GateFacts['approval'] {
  const { pin, repin, next, active } = progress;
  if (step.approval === 'never' || !pin || repin === 'all' || approvalOf(progress, step, next)) return undefined;
  if (step.approval === 'once') return { step: step.name };
  return next === undefined || active.some(({ unit }) => unit === next) ? undefined : { step: step.name, unit: next };
}

function failureReasons({ plan }: PlanState, progress: StepProgress): Reason[] {
  const remedy = ({ of, leftCordoned }: Failure): string => {
    const skip = of === 'check' ? [] : [`tidegate skip ${plan.name}${leftCordoned ? ' --uncordon' : ''}`];
    return [`tidegate retry ${plan.name}`, ...skip, `tidegate abort ${plan.name}`].join(', or ');
  };
  return haltingFailures(progress)
    .slice(0, MAX_OBSTACLES)
    .map((failure) => {
      const { message, since, unit, of } = failure;
      const step = of === 'check' ? undefined : progress.name;
      return {
        kind: 'failure',
        key: failureKey(progress, failure),
        message,
        since,
        unit,
        step,
        clear: remedy(failure),
      };
    });
}

/** When controls end by themselves, or may have been ended without our hearing of it. */
export function expiryTimers({ overrides, suspensions, allPlansSuspensions }: PlanState): WakeUp[] {
  const now = Date.now();
  return [
    ...overrides.map(({ until }) => ({ at: Date.parse(until), summary: 'Override lapses' })),
    ...[...suspensions, ...allPlansSuspensions].flatMap(({ until }) =>
      until ? [{ at: Date.parse(until), summary: 'Suspension expires' }] : [],
    ),
    // `resume --all` wakes the plans that it can list, but the list may lag and the web UI wakes none.
    ...allPlansSuspensions.slice(0, 1).map(({ since }) => ({
      at: now + Math.min(Math.max(2000, now - Date.parse(since)), MAX_GLOBAL_SUSPENSION_RECHECK_MS),
      summary: 'See whether all plans are still suspended',
    })),
  ];
}

function dropLapsed(run: PlanRun): void {
  const { state } = run;
  const standing = inForce(state.suspensions, Date.now());
  for (const suspension of state.suspensions.filter((one) => !standing.includes(one))) {
    run.record({
      at: suspension.until,
      event: 'lapsed',
      detail: `suspension ${suspension.id} by ${suspension.by} expired`,
    });
  }
  state.suspensions = standing;
  const lapsed = state.overrides.filter(({ until }) => Date.parse(until) <= Date.now());
  for (const { by, until, past } of lapsed) {
    run.record({ at: until, event: 'lapsed', detail: `the override by ${by} past ${past.join(', ')} lapsed unused` });
  }
  state.overrides = state.overrides.filter((override) => !lapsed.includes(override));
}

/** A reason that stood before keeps its `since`. */
export function withSince(found: FoundReason[], earlier: Reason[]): Reason[] {
  const now = new Date().toISOString();
  return found.map((reason) => ({
    ...reason,
    since: reason.since ?? earlier.find(({ key }) => key === reason.key)?.since ?? now,
  }));
}

/** Makes a verdict the step's status, and tells the audit trail when the kinds of reason change. */
export function adoptVerdict(run: PlanRun, progress: StepProgress, verdict: Verdict): void {
  const earlier = progress.reasons;
  progress.reasons = withSince(verdict.reasons, earlier);
  for (const failure of progress.reasons.filter(
    ({ kind, key }) => kind === 'failure' && !earlier.some((old) => old.key === key),
  )) {
    run.record({ event: 'halted', step: failure.step, unit: failure.unit, detail: failure.message ?? '' });
    if (run.state.following) run.changed();
  }
  const kinds = [...new Set(progress.reasons.map(({ kind }) => kind))];
  if (kinds.join() === (progress.auditedKinds ?? '')) return;
  progress.auditedKinds = kinds.join();
  const detail = progress.reasons.slice(0, 3).map(describeReason).join('; ') || 'the gate is open';
  run.record({ event: 'waiting', step: progress.name, kinds, detail });
}

/** The answer to a unit that asks, at the last moment, whether it may disrupt something. */
export function permitFor(state: PlanState, ticket: string): Permit {
  const progress = state.steps.find(({ active }) => active.some((unit) => unit.ticket === ticket));
  const unit = progress?.active.find((other) => other.ticket === ticket);
  if (!progress || !unit) return { refused: 'the plan no longer knows this unit' };
  if (state.abort) return { refused: 'the plan is being aborted' };
  if (state.skipsToRedo?.some((skip) => skip.step === progress.name && skip.unit === unit.unit))
    return { refused: 'it was skipped' };
  const step = stepOf(state, progress);
  if (!step || !progress.pinned || !hasSameTarget(step, progress.pinned)) return { refused: 'its step was edited' };
  const [failure] = progress.failures;
  if (failure) return { refused: `the plan has halted on ${failure.unit ?? 'a failure'}` };
  return { unit: unit.unit, facts: { ...timeFacts(state, step), waived: unit.waived }, waivedUntil: unit.waivedUntil };
}
