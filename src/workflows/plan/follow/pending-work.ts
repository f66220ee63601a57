import { dueKey, type PendingWork } from '../../../protocol/follow.js';
import type { PlanRun } from '../run.js';
import type { Following, StepProgress } from '../state/fields.js';

// A round is a step that has ended, opened again for work that a pass found due.

const CORRECTIONS_KEPT = 6;

export function takeUpDueWork(run: PlanRun, progress: StepProgress): void {
  const due = progress.observed?.due;
  if (progress.ended && due && !progress.declined?.includes(due.key)) reopen(progress, due);
  else if (progress.ended || !isOutdated(progress, due)) return;
  if (due) run.record({ event: 'due', step: progress.name, detail: due.summary });
  // A unit's failure stands until someone has seen it. What failed before any unit has changed nothing.
  if (!progress.hasStarted) Object.assign(progress, { failures: [], next: undefined });
  Object.assign(progress, { round: { due }, repin: 'all', approvals: [] });
  progress.reasons = progress.reasons.filter(({ kind }) => kind !== 'approval');
  run.changed(progress);
}

function reopen(progress: StepProgress, { work }: PendingWork): void {
  if (progress.abandoned) progress.skipped = { count: 0, names: [] };
  progress.declined = progress.declined?.filter((key) => !key.startsWith(dueKey(work, '')));
  Object.assign(progress, { ended: undefined, abandoned: undefined, hasStarted: undefined });
}

/** Work that has not begun goes by what is due now. So does the `retry` of a release that has failed. */
function isOutdated({ round, hasStarted, failures, pin }: StepProgress, due: PendingWork | undefined): boolean {
  if (!round) return false;
  const isOther = round.due?.key !== due?.key;
  if (!hasStarted) return isOther || round.due?.from !== due?.from;
  return isOther && due !== undefined && failures.length > 0 && pin?.kind === 'release';
}

export function closeRound(following: Following, progress: StepProgress): void {
  const { round, hasStarted, abandoned, corrections = [] } = progress;
  if (round?.due?.work === 'drift' && hasStarted && !abandoned) {
    const correction = { key: round.due.key, at: new Date().toISOString() };
    progress.corrections = [...corrections, correction].slice(-CORRECTIONS_KEPT);
  }
  progress.round = undefined;
  if (progress.observed) progress.observed.due = undefined;
  if (!following.stale.includes(progress.name)) following.stale.push(progress.name);
}
