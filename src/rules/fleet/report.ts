import {
  type ClusterReport,
  isSlotWait,
  NO_FLEET_KEY,
  type Reached,
  REVISION_ANNOTATION,
} from '../../protocol/fleet.js';
import type { Reason, ReasonKind } from '../../protocol/reasons.js';
import { hasEnded, type PlanStatus, type StepStatus } from '../../protocol/status.js';
import { shorten } from '../../protocol/text.js';

const MAX_TEXT_LENGTH = 300;
/** Waits that may last for days. Ill health is one only before the first unit: later, the upgrade may be its cause. */
const ON_HOLD_KINDS: ReasonKind[] = ['failure', 'suspension', 'freeze', 'window', 'approval', 'review', 'worker'];

/** What a fleet needs of a plan's status, small enough to keep for hundreds of clusters. */
export function reportOf(status: PlanStatus): Omit<ClusterReport, 'digest'> {
  const { phase, waitingFor, active, steps, omitted, rejected, checking } = status;
  const sum = (count: 'done' | 'total'): number =>
    steps.reduce((total, { units }) => total + units[count], omitted?.[count] ?? 0);
  const reason = waitingFor.find((one) => !isSlotWait(one)) ?? waitingFor[0];
  return {
    phase,
    revision: status.annotations?.[REVISION_ANNOTATION],
    refusal: rejected?.control === 'edit' && !checking ? brief(rejected.reason) : undefined,
    isActive: active.length > 0 || undefined,
    wantsSlot: wantsSlot(waitingFor) || undefined,
    isOnHold:
      waitingFor.some(({ kind }) => ON_HOLD_KINDS.includes(kind) || (kind === 'health' && sum('done') === 0)) ||
      undefined,
    isChecking: checking,
    // The fleet that reads this is running again, so a stall for the lack of one is over.
    isStalled: (status.stalled && waitingFor.every(({ key }) => key !== NO_FLEET_KEY)) || undefined,
    reason: reason && {
      ...reason,
      key: shorten(reason.key, 100),
      message: brief(reason.message),
      clear: brief(reason.clear),
    },
    detail: brief(detailOf(status)),
    units: { done: sum('done'), total: sum('total') },
    ...(phase === 'Succeeded' && {
      uid: status.cluster?.uid,
      reached: steps.filter(({ removed }) => !removed).flatMap(reachedBy),
    }),
  };
}

/** Only another try shows that a lock has cleared, and a try needs a slot. */
function wantsSlot(reasons: Reason[]): boolean {
  return reasons.some(isSlotWait) && reasons.every((reason) => isSlotWait(reason) || reason.kind === 'lock');
}

function detailOf(status: PlanStatus): string | undefined {
  const { active, abort, caveats = [], notes, phase } = status;
  if (!hasEnded(status)) return active[0]?.unit;
  if (phase === 'Succeeded') return describeCaveats(caveats);
  return abort ? `its plan was aborted by ${abort.by}${abort.message ? `: ${abort.message}` : ''}` : notes.at(-1);
}

/** The count comes first, where shortening cannot cut it off. */
function describeCaveats(caveats: string[]): string | undefined {
  const lines = caveats.map(brief);
  return lines.length > 1 ? `it has ${lines.length} caveats: ${lines.join('; ')}` : lines[0];
}

/** A release ends at the version that was observed. Other steps have proved their target with each unit. */
function reachedBy({ name, chart, channel, after, to, digest, state }: StepStatus, step: number): Reached[] {
  const isSkipped = state === 'Skipped' || undefined;
  const version = chart === undefined ? (isSkipped ? undefined : to) : after?.version;
  return version === undefined ? [] : [{ step, name, version, chart, channel, digest, isSkipped }];
}

function brief(text: string | undefined): string | undefined {
  return text && shorten(text.split('\n', 1).join(), MAX_TEXT_LENGTH);
}
