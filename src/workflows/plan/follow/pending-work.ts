import { dueKey, type Observation, type PendingWork, type Work } from '../../../protocol/follow.js';
import type { Pin } from '../../../protocol/units.js';
import { voidApprovals } from '../state/approvals.js';
import { dropFailures } from '../state/failures.js';
import type { PendingWorkFields, StepProgress } from '../state/fields.js';
import { reopenStep } from '../state/lifecycle.js';
import { requestRepin } from '../state/pin.js';
import type { PlanStore } from '../state/store.js';
import { setNext } from '../state/tally.js';

// What following has observed of a step, and the work that it found due.

const MAX_CORRECTIONS = 6;

type Writable = StepProgress & PendingWorkFields;

/** Without an observation, nothing has changed but the time of the drift check. */
export function applyObservation(progress: Writable, observed?: Observation, lastDriftCheck?: string): void {
  if (observed) progress.observed = observed;
  else if (progress.observed?.lastDriftCheck) progress.observed = { ...progress.observed, lastDriftCheck };
  // Drift that was skipped and has gone is new drift when it comes back.
  const hasNoDrift = observed?.conditions?.some(({ type, status }) => type === 'Drifted' && status === 'False');
  if (hasNoDrift) forgetDeclined(progress, 'drift');
}

/** Keeps what a step's first pin says of the versions that `minimumAge` holds back. */
export function recordHeldVersions(progress: Writable, { held, firstSeen }: Pin): void {
  if (held && !progress.round)
    progress.observed = { ...progress.observed, step: progress.name, firstSeen, remark: held };
}

/** Reopens a step that has work due, or has an open one pinned again if other work is due now. */
export function takeUpPendingWork(run: PlanStore, progress: Writable): void {
  const due = progress.observed?.due;
  if (progress.ended && due && !progress.declined?.includes(due.key)) {
    reopenStep(progress, 'follow');
    forgetDeclined(progress, due.work);
  } else if (progress.ended || !isOutdated(run, progress, due)) return;
  if (due) run.record({ event: 'due', step: progress.name, detail: due.summary });
  // A unit's failure stands until someone has seen it. What failed before any unit has changed nothing.
  if (!progress.hasStarted) {
    dropFailures(progress, () => true);
    setNext(progress, undefined);
  }
  progress.round = { due };
  requestRepin(progress);
  voidApprovals(progress);
  run.changed(progress);
}

/** Work that has not begun goes by what is due now. So does the `retry` of a sequential step that has failed. */
function isOutdated(run: PlanStore, progress: StepProgress, due: PendingWork | undefined): boolean {
  const { round, hasStarted, failures } = progress;
  if (!round) return false;
  const isOther = round.due?.key !== due?.key;
  if (!hasStarted) return isOther || round.due?.from !== due?.from;
  return isOther && due !== undefined && failures.length > 0 && !run.driverFor(progress).skipping;
}

/** For a step that has ended. */
export function closePendingWork(progress: Writable): void {
  const { round, hasStarted, abandoned, corrections = [] } = progress;
  if (round?.due?.work === 'drift' && hasStarted && !abandoned) {
    const correction = { key: round.due.key, at: new Date().toISOString() };
    progress.corrections = [...corrections, correction].slice(-MAX_CORRECTIONS);
  }
  progress.round = undefined;
  progress.observed &&= { ...progress.observed, due: undefined };
}

/** For a step that is abandoned: following would otherwise find the same work due at once. */
export function declinePendingWork(progress: Writable): void {
  const { pin, round, repin, hasStarted, declined = [] } = progress;
  // Other work may have fallen due since the pinned work failed. Before any has started, the pin is of earlier work.
  const pinned = hasStarted || !repin ? (pin?.keys ?? []) : [];
  const keys = [...declined, ...pinned, ...(round?.due ? [round.due.key] : [])];
  const latestOfEachKind = new Map(keys.map((key) => [key.split(':')[0], key]));
  progress.declined = [...latestOfEachKind.values()];
}

/** For a step whose target an edit has changed. An observation with no conditions is only of the old target. */
export function dropPendingWork(progress: Writable): void {
  progress.round = progress.declined = undefined;
  progress.observed = progress.observed?.conditions && { ...progress.observed, due: undefined };
}

export function forgetObservation(progress: Writable): void {
  progress.observed = undefined;
}

function forgetDeclined(progress: Writable, work: Work): void {
  progress.declined = progress.declined?.filter((key) => !key.startsWith(dueKey(work, '')));
}
