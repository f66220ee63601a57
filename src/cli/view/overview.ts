import type { Overview } from '../../client/tidegate.js';
import { gistOf, unitsDone } from '../../client/wording.js';
import { describeSuspension } from '../../protocol/suspensions.js';
import { visible } from '../../protocol/text.js';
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
