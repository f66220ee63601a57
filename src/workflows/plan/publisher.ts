import { defineSearchAttributeKey } from '@temporalio/common';
import { setCurrentDetails, upsertMemo, upsertSearchAttributes } from '@temporalio/workflow';
import { describeCondition } from '../../protocol/follow.js';
import { PHASE_ATTRIBUTE } from '../../protocol/ids.js';
import {
  describeReason,
  hasEnded,
  type AuditEntry,
  type Phase,
  type PlanMemo,
  type PlanStatus,
  type StepStatus,
} from '../../protocol/status.js';
import { markdownLiteral, shorten } from '../../protocol/text.js';
import { formatInstant } from '../../protocol/times.js';
import type { PlanState } from './state.js';
import { statusOf } from './status.js';

const LINE_BREAK = '  \n';
const LISTED = 10;
const STEPS_STORED = 20;
const LONGEST_DETAILS = 19_000;

/** The one writer of what can be read from outside without a query: memo, search attribute and details. */
export class Publisher {
  private lastGist?: string;
  private lastPhase?: Phase;

  publish(state: PlanState, audit: AuditEntry[]): void {
    const status = statusOf(state);
    const { phase, waitingFor, stalled } = status;
    setCurrentDetails(detailsOf(status));

    // Whether a memo is written is part of the history, so it must not hang on wording, which a release may change.
    const conditions = status.steps.flatMap((step) => step.conditions?.map((one) => one.status) ?? []);
    const keys = waitingFor.slice(0, LISTED).map(({ key }) => key);
    const gist = JSON.stringify([phase, stalled, state.cluster, keys, conditions]);
    if (gist !== this.lastGist || audit.length > 0) {
      const reason = waitingFor[0] ? shorten(describeReason(waitingFor[0]), 1200) : '';
      const stored = hasEnded(status) ? status : abridged(status);
      upsertMemo({
        phase,
        reason,
        status: stored,
        suspensionsSoFar: state.counters.suspensions,
        audit,
      } satisfies PlanMemo);
    }
    this.lastGist = gist;

    if (state.searchable && phase !== this.lastPhase) {
      upsertSearchAttributes([{ key: defineSearchAttributeKey(PHASE_ATTRIBUTE, 'KEYWORD'), value: phase }]);
      this.lastPhase = phase;
    }
  }
}

/** Every memo is kept in the history, so one must stay small however large the plan. */
function abridged(status: PlanStatus): PlanStatus {
  const { waitingFor, active, notes } = status;
  const isOpen = ({ state }: StepStatus): boolean => state !== 'Done' && state !== 'Skipped';
  const shown = [...new Set([...status.steps.filter(isOpen), ...status.steps])].slice(0, STEPS_STORED);
  const rest = status.steps.filter((step) => !shown.includes(step));
  const sum = (count: 'done' | 'total'): number => rest.reduce((total, { units }) => total + units[count], 0);
  return {
    ...status,
    waitingFor: waitingFor.slice(0, LISTED),
    active: active.slice(0, LISTED),
    notes: notes.slice(-3),
    steps: status.steps.filter((step) => shown.includes(step)),
    omitted: rest.length > 0 ? { steps: rest.length, done: sum('done'), total: sum('total') } : undefined,
  };
}

/** Paragraphs, because the web UI runs a table's cells together, and a nested list's items too. */
function detailsOf({ phase, stalled, waitingFor, active, steps, notes }: PlanStatus): string {
  const reasons = waitingFor.slice(0, LISTED).map((reason) => {
    const until = reason.until === undefined ? '' : `, until ${formatInstant(reason.until)}`;
    const clear = reason.clear === undefined ? '' : `${LINE_BREAK}to clear: ${markdownLiteral(reason.clear)}`;
    return `${markdownLiteral(shorten(describeReason(reason), 1200))}${LINE_BREAK}since ${formatInstant(reason.since)}${until}${clear}`;
  });
  const sections: [string, string[]][] = [
    ['Waiting for', reasons],
    ['Running', active.slice(0, LISTED).map(({ unit, stage }) => `${markdownLiteral(unit)}: ${stage}`)],
    ['Notes', notes.slice(-LISTED).map(markdownLiteral)],
    ['Conditions', followedLines(steps)],
    [
      'Steps',
      steps.map(({ name, state, units }) => `${markdownLiteral(name)}: ${state}, ${units.done} of ${units.total} done`),
    ],
  ];
  const lists = sections
    .filter(([, lines]) => lines.length > 0)
    .map(([title, lines]) => `### ${title}\n\n${lines.join('\n\n')}`);
  const details = [`## ${phase}${stalled ? ' (stalled)' : ''}`, ...lists].join('\n\n');
  // Cut between lines: half a code span would let its text be read as markup.
  return details.length <= LONGEST_DETAILS ? details : details.slice(0, details.lastIndexOf('\n', LONGEST_DETAILS));
}

/** Those that need attention come first. */
function followedLines(steps: StepStatus[]): string[] {
  const isReady = ({ conditions }: StepStatus): number => Number(conditions?.at(-1)?.status === 'True');
  const followed = steps
    .filter(({ conditions, remark }) => conditions ?? remark)
    .sort((a, b) => isReady(a) - isReady(b));
  return followed.slice(0, STEPS_STORED).map(({ name, conditions = [], checksum, remark }) => {
    const facts = [...conditions.map(describeCondition), checksum && `checksum ${checksum}`, remark];
    return [name, ...facts].flatMap((fact) => (fact ? [markdownLiteral(fact)] : [])).join(LINE_BREAK);
  });
}
