import { formatDuration } from '../../../protocol/duration.js';
import type { Notification } from '../../../protocol/notifications.js';
import { notesBesideCaveats, qualifierOf } from '../../../protocol/status-view.js';
import type { AuditEntry } from '../../../protocol/status.js';
import { describeSuspension, inForce, type Suspension } from '../../../protocol/suspensions.js';
import { excerptOf, plural, shorten } from '../../../protocol/text.js';
import { waitIdOf } from '../controls/wait-ids.js';
import { haltingFailures } from '../state/derived.js';
import type { Failure, PlanState, StepProgress } from '../state/fields.js';
import { statusOf } from './status.js';

export type NotificationContent = Omit<Notification, 'id' | 'at' | 'count'>;

/** What people have been told stands. */
export interface AlreadyNotified {
  occasions: string[];
  /** Those that may end without a control: the timed ones, and those of all plans. */
  suspensions: Suspension[];
  /** Whether a unit has run, and whether the plan has since been waiting in a way that makes its next unit news. */
  hasWorked?: boolean;
  hasWaited?: boolean;
}

const FAILURES_LISTED = 3;
const STEPS_LISTED = 8;
const MAX_CAUSE_LENGTH = 700;

/** What is worth a message, of these entries and of what has come to stand or ceased to. Updates `told`. */
export function deriveNotifications(
  state: PlanState,
  entries: AuditEntry[],
  told: AlreadyNotified,
): NotificationContent[] {
  const recorded = entries.flatMap((entry) => [...notificationsIn(state, entry), ...workIn(state, entry, told)]);
  if (state.abort || state.endedAt) return recorded;
  const waits = state.steps.flatMap((progress) => [...approvalIn(state, progress), ...haltIn(state, progress, told)]);
  const fresh = waits.filter(({ occasion: waitId }) => !told.occasions.includes(waitId));
  told.occasions = waits.map(({ occasion: waitId }) => waitId);
  return [...recorded, ...suspensionNotifications(state, told), ...fresh.map(({ content }) => content)];
}

/** A plan may be started days before its window. The first unit after such a wait is news; the rest are not. */
function workIn(
  { plan }: PlanState,
  { event, kinds = [], step, unit, detail }: AuditEntry,
  told: AlreadyNotified,
): NotificationContent[] {
  const isLongWait = kinds.includes('window') || kinds.includes('freeze') || (kinds.length > 0 && !told.hasWorked);
  if (event === 'due' || (event === 'waiting' && isLongWait)) told.hasWaited = true;
  if (event !== 'unit-started') return [];
  const { hasWaited } = told;
  Object.assign(told, { hasWorked: true, hasWaited: false });
  const lines = [`Step ${step}: ${unit} (${shorten(detail, MAX_CAUSE_LENGTH)})`];
  return hasWaited ? [{ event: 'working', step, unit, title: `${plan.name} has begun work`, lines }] : [];
}

function saidBy(by: string | undefined, message: string | undefined): string {
  return `By ${by}${message === undefined ? '' : `: ${message}`}`;
}

function notificationsIn(state: PlanState, entry: AuditEntry): NotificationContent[] {
  const { event, detail, by, message, step, accepted } = entry;
  const { name, steps } = state.plan;
  const said = saidBy(by, message);
  const inStep = [`Step ${step}: ${detail}`];
  if (accepted === false) return [];
  switch (event) {
    case 'started': {
      const lines = [...(by === undefined ? [] : [said]), `${detail}: ${steps.map((one) => one.name).join(', ')}`];
      return [{ event, by, title: `${name} has started`, lines: lines.map((line) => shorten(line, MAX_CAUSE_LENGTH)) }];
    }
    case 'suspend': {
      const title = `${name}${step === undefined ? '' : `/${step}`} is suspended`;
      return [{ event: 'suspended', by, message, step, title, lines: [said, `(${detail})`] }];
    }
    case 'resume':
      return [{ event: 'resumed', by, message, step, title: resumedTitle(state), lines: [said, `(${detail})`] }];
    case 'edit':
      return [
        { event: 'edited', by, message, title: `${name} was edited`, lines: [said, shorten(detail, MAX_CAUSE_LENGTH)] },
      ];
    case 'override':
      return [
        {
          event: 'overridden',
          by,
          message,
          step,
          title: `${name}: its gate is overridden`,
          lines: [said, shorten(detail, MAX_CAUSE_LENGTH)],
        },
      ];
    case 'unstalled':
      return [{ event, step, title: `${name} is no longer stalled`, lines: inStep }];
    case 'stalled':
      return [{ event, step, title: `${name} is stalled`, lines: [...inStep, 'It keeps waiting.'] }];
    case 'drift':
      return [{ event, step, title: `${name} has found drift`, lines: inStep }];
    case 'following':
    case 'ended':
      return [finish(state)];
    default:
      return [];
  }
}

function finish(state: PlanState): NotificationContent {
  const { name, phase, steps, abort, notes, startedAt, caveats } = statusOf(state);
  const counts = steps.slice(0, STEPS_LISTED).map(({ name: step, units: { done, total, skipped } }) => {
    return `${step}: ${done} of ${total} done${skipped > 0 ? `, ${skipped} skipped` : ''}`;
  });
  const lines = [
    ...(abort
      ? [saidBy(abort.by, abort.message)]
      : (caveats ?? []).slice(0, FAILURES_LISTED).map((caveat) => shorten(`Caveat: ${caveat}`, MAX_CAUSE_LENGTH))),
    ...counts,
    ...(steps.length > STEPS_LISTED ? [`and ${plural(steps.length - STEPS_LISTED, 'more step')}`] : []),
    ...notesBesideCaveats({ notes, caveats })
      .slice(-2)
      .map((note) => shorten(note, MAX_CAUSE_LENGTH)),
    `After ${formatDuration(Date.now() - Date.parse(startedAt))}.`,
  ];
  const ending = abort ? 'was aborted' : state.endedAt ? 'has finished' : 'has finished, and now follows';
  const result = state.endedAt ? phase : 'Following';
  const title = `${name} ${ending}${abort ? '' : qualifierOf({ phase: 'Succeeded', caveats })}`;
  return { event: 'finished', result, caveats, by: abort?.by, message: abort?.message, title, lines };
}

function resumedTitle({ plan, suspensions, allPlansSuspensions }: PlanState): string {
  const left = inForce([...suspensions, ...allPlansSuspensions], Date.now()).length;
  return left === 0 ? `${plan.name} is resumed` : `${plan.name} still has ${plural(left, 'suspension')}`;
}

function suspensionNotifications(state: PlanState, told: AlreadyNotified): NotificationContent[] {
  const earlier = told.suspensions;
  const timed = state.suspensions.filter(({ until }) => until !== undefined);
  told.suspensions = inForce([...timed, ...state.allPlansSuspensions], Date.now());
  const without = (some: Suspension[], others: Suspension[]): Suspension[] =>
    some.filter(({ id, since }) => !others.some((other) => other.id === id && other.since === since));

  const ended = without(earlier, told.suspensions).flatMap((suspension): NotificationContent[] => {
    const hasExpired = inForce([suspension], Date.now()).length === 0;
    const line = `${hasExpired ? 'Expired' : 'Lifted for all plans'}: ${describeSuspension(suspension)}`;
    const { by, message } = state.allPlansResumes?.find(({ suspensions }) => suspensions.includes(suspension.id)) ?? {};
    const lines = by === undefined ? [line] : [saidBy(by, message), line];
    return hasExpired || suspension.all ? [{ event: 'resumed', by, message, title: resumedTitle(state), lines }] : [];
  });
  const begun = without(told.suspensions, earlier).flatMap((suspension): NotificationContent[] => {
    const { all, by, message } = suspension;
    const lines = [`With all plans: ${describeSuspension(suspension)}`];
    return all ? [{ event: 'suspended', by, message, title: `${state.plan.name} is suspended`, lines }] : [];
  });
  return [...ended, ...begun];
}

interface Wait {
  occasion: string;
  content: NotificationContent;
}

function approvalIn(state: PlanState, progress: StepProgress): Wait[] {
  const reason = progress.reasons.find(({ kind }) => kind === 'approval');
  if (!reason) return [];
  const { name: step, from, to } = progress;
  const { unit } = reason;
  const plan = state.plan.name;
  const waitId = waitIdOf(state, progress, reason);
  const target = to === undefined ? '' : ` (${from === undefined || from === to ? 'to' : `${from} →`} ${to})`;
  const lines = [`Step ${step}${target}${unit === undefined ? '' : `: ${unit}`}`, `Command: ${reason.clear}`];
  const buttons = [{ verb: 'approve', plan, occasion: waitId } as const];
  return [
    { occasion: waitId, content: { event: 'approval', step, unit, title: `${plan} needs approval`, lines, buttons } },
  ];
}

/** However many units fail together, people hear of the first at once, and of the rest when none is left running. */
function haltIn(state: PlanState, progress: StepProgress, told: AlreadyNotified): Wait[] {
  const failures = haltingFailures(progress).toSorted((a, b) => Date.parse(a.since) - Date.parse(b.since));
  const isTold = (failure: Failure): boolean => told.occasions.includes(waitIdOf(state, progress, failure));
  const latest = (progress.active.length > 0 ? failures.find(isTold) : undefined) ?? failures.at(-1);
  if (!latest) return [];
  const plan = state.plan.name;
  const step = progress.name;
  const waitId = waitIdOf(state, progress, latest);
  const lines = [
    latest.of === 'check' ? 'The check of the plan failed.' : `Step ${step}: ${plural(failures.length, 'failure')}.`,
    ...failures.slice(0, FAILURES_LISTED).flatMap(causeOf),
    ...(progress.active.length > 0 ? [`${plural(progress.active.length, 'unit')} still running.`] : []),
    `Commands: tidegate retry ${plan}, or tidegate abort ${plan}`,
  ];
  const buttons = (['retry', 'abort'] as const).map((verb) => ({ verb, plan, occasion: waitId }));
  const unit = failures[0]?.unit;
  return [{ occasion: waitId, content: { event: 'halted', step, unit, title: `${plan} has halted`, lines, buttons } }];
}

function causeOf({ unit, message }: Failure): string[] {
  return excerptOf(unit === undefined ? message : `${unit}: ${message}`, MAX_CAUSE_LENGTH);
}
