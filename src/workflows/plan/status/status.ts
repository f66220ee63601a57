import type { Step } from '../../../plan/model.js';
import { REASON_KINDS, type Reason } from '../../../protocol/reasons.js';
import type { Phase, PlanStatus, StepState, StepStatus } from '../../../protocol/status.js';
import { inForce } from '../../../protocol/suspensions.js';
import { currentStep, haltingFailures, mayWork, needsResult, stepOf, unitsToCome } from '../state/derived.js';
import { caveatsOf } from './caveats.js';
import type { PlanState, StepProgress } from '../state/fields.js';

const MAX_REASONS = 200;
const MAX_CAVEATS = 50;
const EXAMPLES = 10;

export function statusOf(state: PlanState): PlanStatus {
  const { plan, startedAt, endedAt, abort } = state;
  const caveats = caveatsOf(state).slice(0, MAX_CAVEATS);
  const isOver = endedAt !== undefined;
  const waitingFor = isOver ? [] : standingReasons(state).slice(0, MAX_REASONS);
  const active = state.steps.flatMap(({ name: step, active: units }) =>
    units.map(({ unit, stage, since }) => ({ unit, stage, step, since: new Date(since).toISOString() })),
  );
  const phase = phaseOf(state, waitingFor, active.length);
  return {
    name: plan.name,
    phase,
    caveats: caveats.length > 0 ? caveats : undefined,
    ...targetOf(state),
    stalled: !isOver && state.steps.some(({ stalled }) => stalled),
    waitingFor,
    active,
    steps: state.steps.flatMap((progress) => stepStatusOf(state, progress)),
    suspensions: isOver ? [] : inForce([...state.suspensions, ...state.allPlansSuspensions], Date.now()),
    overrides: isOver ? [] : state.overrides.map(({ by, message, past, until }) => ({ by, message, past, until })),
    notes: notesOf(state),
    startedAt,
    endedAt,
    estimatedFinish: phase === 'Running' || phase === 'Waiting' ? state.estimatedFinish : undefined,
    checking: (!isOver && isChecking(state, phase)) || undefined,
    abort,
    rejected: isOver ? undefined : state.rejected,
  };
}

export function targetOf({ taskQueue, cluster, clusterName }: PlanState): Pick<PlanStatus, 'taskQueue' | 'cluster'> {
  return { taskQueue, cluster: cluster === undefined ? undefined : { uid: cluster, ...clusterName } };
}

function notesOf({ plan, notes, steps, cleanUps = [], endedAt }: PlanState): string[] {
  const unnoted = cleanUps.filter(({ node }) => !notes.some((note) => note.startsWith(`node/${node.name} `)));
  const cordons = unnoted.slice(0, EXAMPLES).map(({ node: { name } }) => {
    const remedy =
      endedAt === undefined
        ? 'Tidegate lifts its cordon as soon as it can'
        : `once it is sound: kubectl uncordon ${name}`;
    return `node/${name} may be left cordoned; ${remedy}`;
  });
  const setAside = endedAt === undefined ? steps.flatMap((progress) => nodesSetAside(plan.name, progress)) : [];
  return [...notes, ...cordons, ...setAside];
}

/** Nodes that need an eye kept on them, although they halt nothing yet. */
function nodesSetAside(plan: string, progress: StepProgress): string[] {
  const { deferred, leftovers = [], active } = progress;
  const halting = haltingFailures(progress);
  const cordoned = leftovers.filter(
    ({ unit, leftCordoned }) => leftCordoned && !active.some((other) => other.unit === unit),
  );
  return [
    ...cordoned.map(
      ({ unit }) => `${unit} is left cordoned, its upgrade not verified, until the gate lets it be tried again`,
    ),
    ...deferred
      .filter((failure) => !halting.includes(failure))
      .slice(0, EXAMPLES)
      .map(({ unit, message }) => `${unit} is deferred: ${message}; tidegate retry ${plan} --unit ${unit}`),
  ];
}

function isChecking(state: PlanState, phase: Phase): boolean {
  if (state.edits.length > 0) return true;
  if (phase === 'Halted' && state.steps.some((progress) => needsResult(state, progress))) return true;
  const progress = phase === 'Halted' || state.following ? undefined : currentStep(state);
  return progress !== undefined && progress.active.length === 0 && (!progress.pin || progress.repin === 'all');
}

/** The gate's reasons, and those of units under way, each once. */
export function standingReasons({ steps, following }: PlanState): Reason[] {
  const all = steps.flatMap(({ reasons, active }) => [...active.flatMap((unit) => unit.reasons), ...reasons]);
  all.push(...(following?.reasons ?? []));
  const byKey = new Map<string, Reason>();
  for (const reason of all) if (!byKey.has(reason.key)) byKey.set(reason.key, reason);
  return [...byKey.values()].sort((a, b) => REASON_KINDS.indexOf(a.kind) - REASON_KINDS.indexOf(b.kind));
}

function phaseOf({ endedAt, abort, following }: PlanState, reasons: Reason[], active: number): Phase {
  if (endedAt !== undefined) return abort ? 'Aborted' : 'Succeeded';
  if (abort) return 'Running';
  // One followed release's failure halts only its own step.
  if (following) return following.reasons.length > 0 ? 'Suspended' : 'Following';
  if (reasons.some(({ kind }) => kind === 'failure')) return 'Halted';
  if (reasons.some(({ kind }) => kind === 'suspension')) return 'Suspended';
  return active === 0 && reasons.length > 0 ? 'Waiting' : 'Running';
}

function stepStatusOf(state: PlanState, progress: StepProgress): StepStatus[] {
  const removed = stepOf(state, progress) === undefined || undefined;
  const step = stepOf(state, progress) ?? progress.pinned;
  if (!step) return [];
  const { name, from, next, ended, skipped, ignored } = progress;
  const { conditions, checksum, lastDriftCheck, version, revision, remark } = progress.observed ?? {};
  const examples = [...skipped.names, ...ignored.names.map((node) => `node/${node}`)].slice(0, EXAMPLES);
  return [
    {
      name,
      kind: step.kind,
      state: stateOf(state, progress),
      units: unitCounts(progress),
      from,
      ...versionsOf(step, progress),
      removed,
      next: ended ? undefined : next,
      skipped: examples.length > 0 ? examples : undefined,
      remark,
      ...(conditions && { conditions, checksum, lastDriftCheck, version, revision }),
    },
  ];
}

function versionsOf(
  step: Step,
  { to, pin, before, result }: StepProgress,
): Pick<StepStatus, 'to' | 'chart' | 'before' | 'after'> {
  const after = result && { version: result.version, appVersion: result.appVersion, revision: result.revision };
  if (step.kind === 'nodes') return { to, after };
  const isBeyond = pin?.kind === 'release' && pin.isBeyond;
  return { to: isBeyond ? step.release.version : to, chart: step.release.chart, before, after };
}

function stateOf(state: PlanState, progress: StepProgress): StepState {
  if (progress.ended) return progress.ended;
  if (state.endedAt !== undefined) return progress.began ? 'Aborted' : 'Pending';
  if (haltingFailures(progress).some(({ of }) => of !== 'check')) return 'Halted';
  if (!progress.began) return 'Pending';
  const isHeld = progress.reasons.length > 0 || !mayWork(state, progress);
  return progress.active.length === 0 && isHeld ? 'Waiting' : 'Running';
}

export function unitCounts(progress: StepProgress): StepStatus['units'] {
  const { done, pin, estimate, active, deferred } = progress;
  const skipped = progress.skipped.count + progress.ignored.count;
  const failed = haltingFailures(progress).filter(({ of }) => of === 'unit').length;
  const underWay = active.length + deferred.length + progress.failures.filter(({ of }) => of === 'unit').length;
  const toCome = unitsToCome(progress);
  const known = toCome === undefined ? Math.max(estimate, done) : done + skipped + underWay + toCome;
  return { done, skipped, failed, total: pin?.kind === 'nodes' ? pin.total : known };
}
