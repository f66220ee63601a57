import type { Overview } from '../../client/tidegate.js';
import { describeReason, type PlanStatus } from '../../protocol/status.js';
import { describeSuspension } from '../../protocol/suspensions.js';
import { shorten, visible } from '../../protocol/text.js';
import { PHASE_COLOURS, type Style } from './style.js';
import { tableLines } from './table.js';

export function overviewLines({ plans, suspensions }: Overview, { paint }: Style): string[] {
  const held = suspensions.map((suspension) =>
    paint('magenta', visible(`All plans are suspended: ${describeSuspension(suspension)}`)),
  );
  if (plans.length === 0) return [...held, 'No plans.'];
  const rows = plans.map((plan) => [
    visible(plan.name),
    paint(PHASE_COLOURS[plan.phase], plan.phase),
    unitsDone(plan),
    visible(gistOf(plan)),
  ]);
  return [...held, ...tableLines([['NAME', 'PHASE', 'DONE', 'NOW'].map((title) => paint('bold', title)), ...rows])];
}

function unitsDone({ steps, omitted }: PlanStatus): string {
  const sum = (count: 'done' | 'total'): number =>
    steps.reduce((total, { units }) => total + units[count], omitted?.[count] ?? 0);
  return `${sum('done')}/${sum('total')}`;
}

function gistOf({ waitingFor: [first, ...others], active, stalled }: PlanStatus): string {
  if (!first) return active.map(({ unit }) => unit).join(', ');
  const more = others.length > 0 ? ` (also: ${[...new Set(others.map(({ kind }) => kind))].join(', ')})` : '';
  return `${stalled ? 'stalled; ' : ''}${shorten(describeReason(first), 120)}${more}`;
}
