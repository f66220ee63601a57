import type { Step } from '../../../plan/model.js';
import { SLOT_KEY } from '../../../protocol/fleet.js';
import type { Reason } from '../../../protocol/reasons.js';
import { describeReason } from '../../../protocol/status.js';
import type { WakeUp } from '../../updatable-timer.js';
import { clearFromBackoff } from '../state/backoff.js';
import { stepOf } from '../state/derived.js';
import type { StallFields, StepProgress } from '../state/fields.js';
import type { PlanStore } from '../state/store.js';
import { calendarWaits } from './calendars.js';
import { soakOverrun } from './soak.js';

// A wait that has no deadline, and that neither a person nor a window explains, stalls its step after `health.timeout`.

/** Fewer requeues in a row are normal. */
const MAX_REQUEUES = 4;
const UNREADABLE = ['Unreadable', 'VersionsUnknown', 'ValuesUnknown'];

type Writable = StepProgress & StallFields;

interface Wait {
  /** For how long it has lasted. */
  ms: number;
  detail: string;
}

/** For a step that is at work. Returns when it would stall, if nothing changed. */
export function trackStall(run: PlanStore, progress: Writable, step: Step, asleep: boolean): WakeUp | undefined {
  const { isPatched = false } = run.state;
  const atGate = waitAtGate(progress, asleep, isPatched);
  const others = isPatched
    ? [
        ...backoffWait(progress),
        ...unitWaits(progress),
        ...soakOverrun(run, progress, step),
        ...calendarWaits(progress),
      ]
    : [];
  // Asleep, and just after waking, nothing is known of the cluster, which is not the same as nothing being wrong.
  if (!atGate && progress.held && others.length === 0) return undefined;
  return judgeWaits(run, progress, step, atGate ? [atGate, ...others] : others);
}

/** For the steps that have ended, in a plan that follows: one that cannot be read is not being followed. */
export function trackUnreadable(run: PlanStore, trouble: string | undefined): (WakeUp | undefined)[] {
  const ended = run.state.steps.filter((progress) => run.state.isPatched && progress.ended);
  return ended.map((progress: Writable) => {
    const { conditions = [], remark } = progress.observed ?? {};
    const unread = conditions.find(({ reason }) => UNREADABLE.includes(reason))?.message;
    const cause = trouble ?? unread ?? (remark && /cannot be (judged|read)/.test(remark) ? remark : undefined);
    progress.unreadableSince = cause === undefined ? undefined : (progress.unreadableSince ?? Date.now());
    const ms = Date.now() - (progress.unreadableSince ?? 0);
    const step = stepOf(run.state, progress);
    return (
      step &&
      judgeWaits(run, progress, step, cause === undefined ? [] : [{ ms, detail: `it cannot be followed: ${cause}` }])
    );
  });
}

function judgeWaits(run: PlanStore, progress: Writable, step: Step, waits: Wait[]): WakeUp | undefined {
  const [longest] = waits.sort((a, b) => b.ms - a.ms);
  const leftMs = step.health.timeoutMs - (longest?.ms ?? 0);
  if (longest && leftMs <= 0) {
    if (!progress.stalled) run.record({ event: 'stalled', step: step.name, detail: longest.detail });
    progress.stalled = true;
    return undefined;
  }
  if (!longest || run.state.isPatched) clearStall(run, progress);
  return longest && { at: Date.now() + leftMs, summary: 'Mark the plan stalled' };
}

/** For a step that has ended or is aborted. */
export function resetStall(run: PlanStore, progress: Writable): void {
  clearStall(run, progress);
  progress.held = undefined;
}

export function forgetStall(progress: Writable): void {
  progress.stalled = undefined;
}

/** Records that a stall has cleared, unless it ended in a halt or an abort, which are recorded themselves. */
function clearStall(run: PlanStore, progress: Writable): void {
  const { isPatched, abort } = run.state;
  if (progress.stalled && isPatched && !abort && progress.failures.length === 0) {
    run.record({ event: 'unstalled', step: progress.name, detail: 'what stalled it has cleared' });
  }
  progress.stalled = undefined;
}

/** Someone else's lock, or a suspension in Flux. The plan's own suspensions have an author, and notify by themselves. */
export function isForeignHold({ kind, by }: Reason): boolean {
  return kind === 'lock' || (kind === 'suspension' && by === undefined);
}

/** Counts the open-window time for which the cluster, or a review, has held an idle step. */
function waitAtGate(progress: Writable, asleep: boolean, isPatched: boolean): Wait | undefined {
  const now = Date.now();
  const holder = progress.reasons.find(
    (it) =>
      it.kind === 'health' ||
      it.kind === 'review' ||
      (it.kind === 'budget' && it.key !== SLOT_KEY) ||
      (isPatched && isForeignHold(it)),
  );
  const { ms = 0, since } = progress.held ?? {};
  const total = ms + (since === undefined ? 0 : now - since);
  const isIdle = progress.active.length === 0;
  if (asleep) progress.held = progress.held && { ms: total };
  else if (holder && isIdle) progress.held = { ms, since: since ?? now };
  else if (since !== undefined || !isIdle) progress.held = undefined;
  return !asleep && holder && isIdle ? { ms: total, detail: describeReason(holder) } : undefined;
}

/** The time for which units have been requeued again and again with the gate open, which no reason would show. */
function backoffWait(progress: StepProgress): Wait[] {
  const isExplained = progress.reasons.some((it) => it.kind !== 'health' && it.kind !== 'budget' && !isForeignHold(it));
  if (isExplained) clearFromBackoff(progress, 'since');
  const { since, count = 0, cause } = progress.setback ?? {};
  if (since === undefined || count <= MAX_REQUEUES) return [];
  return [{ ms: Date.now() - since, detail: `its units keep being requeued: ${cause}` }];
}

function unitWaits({ active }: StepProgress): Wait[] {
  const holds = active.flatMap(({ reasons }) => reasons.filter(isForeignHold));
  return holds.map((reason) => ({ ms: Date.now() - Date.parse(reason.since), detail: describeReason(reason) }));
}
